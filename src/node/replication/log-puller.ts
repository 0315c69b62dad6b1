/** Pulls from a neighbour the logs in which it is ahead. It asks for the next logs while it takes in the last answer. */
import type { Did } from '../../identity/did.js';
import { type Commit, type Head, outranks } from '../../protocol/commit.js';
import { kindOf, type LogId } from '../../protocol/ids.js';
import { LOGS_PER_PULL } from '../../protocol/messages.js';
import type { Signed } from '../../protocol/signed.js';
import type { LedgerView } from '../log/ledger.js';
import type { CommitOpener } from './commit-opener.js';
import type { Loop } from './inputs.js';
import type { Replicator } from './replicator.js';
import type { Snapshots } from './snapshots.js';

/** One query for commits, and its answer if it had one. */
interface Page {
  readonly heads: readonly Head[];
  /** Where this node's copies of those logs ended when it asked. */
  readonly before: string;
  /** The logs that were asked for from their first commit. */
  readonly fromStart: readonly LogId[];
  readonly commits: readonly Signed[] | undefined;
}

export class LogPuller {
  /** The logs that some neighbour has been asked for, and whose answer is not yet taken in. */
  readonly #asked = new Set<LogId>();

  constructor(
    private readonly ledger: LedgerView,
    private readonly loop: Loop,
    private readonly opener: CommitOpener,
    private readonly replicator: Replicator,
    private readonly snapshots: Snapshots,
    private readonly quotas: { isWorthPulling(head: Head): boolean },
  ) {}

  hasNews(head: Head): boolean {
    return outranks(head, this.ledger.logs.lastKnown(head.log)) || this.ledger.branches.isRival(head);
  }

  /** Returns whether the peer answered every query. `pulledFromStart` hears of each log that is asked for whole. */
  async pull(peer: Did, heads: readonly Head[], pulledFromStart: (log: LogId) => void): Promise<boolean> {
    const queue = new Set(heads);
    for (let page: Page | undefined; page || queue.size > 0; ) {
      const [left, next] = await Promise.all([
        page ? this.#take(page, peer) : [],
        this.#ask(peer, this.#nextOf(queue)),
      ]);
      page?.fromStart.forEach(pulledFromStart);
      if (next && !next.commits) return false;
      for (const head of left) queue.add(head);
      page = next;
    }
    return true;
  }

  /**
   * Takes the next heads off the queue. Logs that another neighbour is sending come last, so that neighbours share the
   * work of a new member's catch-up, and yet one that never answers holds nothing up.
   */
  #nextOf(queue: Set<Head>): Head[] {
    const [free, asked]: [Head[], Head[]] = [[], []];
    for (const head of queue) {
      if (free.length === LOGS_PER_PULL) break;
      if (this.#isWanted(head)) (this.#asked.has(head.log) ? asked : free).push(head);
      else queue.delete(head);
    }
    const heads = free.length > 0 ? free : asked.slice(0, LOGS_PER_PULL);
    for (const head of heads) queue.delete(head);
    return heads;
  }

  #isWanted(head: Head): boolean {
    return !this.ledger.quarantined.has(head.log) && this.hasNews(head) && this.quotas.isWorthPulling(head);
  }

  async #ask(peer: Did, heads: readonly Head[]): Promise<Page | undefined> {
    if (heads.length === 0) return undefined;
    const { logs } = this.ledger;
    const before = this.#endsOf(heads);
    // A head that is no further than ours is on another branch, and its own commit is what shows that.
    const wants = heads.map(({ log, seq }) => ({ log, from: Math.min(seq, (logs.lastKnown(log)?.seq ?? -1) + 1) }));
    for (const { log } of heads) this.#asked.add(log);
    const commits = await this.loop.ask(peer, { type: 'commits', wants });
    if (!commits) for (const { log } of heads) this.#asked.delete(log);
    return { heads, before, fromStart: wants.flatMap(({ log, from }) => (from === 0 ? log : [])), commits };
  }

  /** Returns the heads that may be worth asking for again. */
  async #take({ heads, before, commits = [] }: Page, peer: Did): Promise<readonly Head[]> {
    const incomplete: Commit[] = [];
    await this.opener.open(commits, async (slice) => incomplete.push(...(await this.loop.submit('append', slice))));
    await this.replicator.complete(incomplete, peer);
    for (const { log } of heads) this.#asked.delete(log);
    if (this.#endsOf(heads) !== before) return heads;

    // A log that will not move, for want of a blob perhaps, must not hold up those behind it.
    const stuck = heads.slice(0, commits.length === 0 ? heads.length : 1);
    const left = heads.slice(stuck.length);
    for (const head of stuck)
      if (kindOf(head.log) !== 'chain' && (await this.snapshots.catchUp(head.log, peer))) left.push(head);
    return left;
  }

  #endsOf(heads: readonly Head[]): string {
    return heads.map(({ log }) => this.ledger.logs.head(log)?.hash).join();
  }
}
