/** Takes commits from other members into the ledger, one log at a time and in order, filling gaps and settling forks. */
import type { Did } from '../../identity/did.js';
import { blobsNeededBy, type Commit, follows, headOf, openCommit, outranks } from '../../protocol/commit.js';
import type { LogId } from '../../protocol/ids.js';
import type { Signed } from '../../protocol/signed.js';
import type { Ledger } from '../../state/ledger.js';
import type { Context } from '../context.js';
import type { Scribe } from '../leading/scribe.js';
import type { BlobExchange } from './blob-exchange.js';
import type { Channel } from './channel.js';

/** Beyond this, commits for a log that is busy catching up are dropped. The next sync brings them again. */
const MAX_BATCHES_WAITING = 1_000;

export interface ReplicatorParts {
  readonly ledger: Ledger;
  readonly channel: Pick<Channel, 'ask' | 'broadcast'>;
  readonly exchange: BlobExchange;
  readonly scribe: Pick<Scribe, 'betweenTurns'>;
  /** `loser` is the first commit of the branch that lost. */
  forked(loser: Commit): void;
  /** This node was on the losing branch, and has left it. */
  dropped(log: LogId, commits: Commit[]): void;
}

export class Replicator {
  readonly #queues = new Map<LogId, { last: Promise<void>; waiting: number }>();

  constructor(
    private readonly node: Pick<Context, 'identity' | 'events'>,
    private readonly parts: ReplicatorParts,
  ) {}

  /** Resolves once each commit has been taken or turned down. */
  async receive(signed: readonly Signed[], from: Did): Promise<void> {
    const byLog = new Map<LogId, Commit[]>();
    for (const commit of this.#open(signed)) {
      const commits = byLog.get(commit.log);
      if (commits) commits.push(commit);
      else byLog.set(commit.log, [commit]);
    }
    await Promise.all([...byLog].map(([log, commits]) => this.#inOrder(log, () => this.#takeAll(commits, from, true))));
  }

  #open(signed: readonly Signed[]): Commit[] {
    return signed.flatMap((item) => openCommit(item, this.parts.ledger.room) ?? []);
  }

  #inOrder(log: LogId, task: () => Promise<unknown>): Promise<void> {
    const queue = this.#queues.get(log) ?? { last: Promise.resolve(), waiting: 0 };
    if (queue.waiting >= MAX_BATCHES_WAITING) return queue.last;
    this.#queues.set(log, queue);
    queue.waiting++;
    queue.last = queue.last
      .then(task)
      .catch(this.node.events.report)
      .then(() => {
        if (--queue.waiting === 0) this.#queues.delete(log);
      });
    return queue.last;
  }

  async #takeAll(commits: readonly Commit[], from: Did, mayFillGaps: boolean): Promise<void> {
    const { ledger, exchange } = this.parts;
    for (const commit of commits) {
      const { log, seq } = commit;
      if (mayFillGaps) await this.#fillGapBefore(commit, from);
      const head = ledger.logs.head(log);
      if (ledger.setAside.has(log) || seq > (head?.seq ?? -1) + 1) return;

      if (follows(commit, head)) {
        const blobs = blobsNeededBy(commit);
        if (!exchange.hasAll(blobs) && !(await exchange.fetchAll(blobs, [from, commit.by]))) return;
        await this.#change(log, () => follows(commit, ledger.logs.head(log)) && ledger.accept(commit));
      } else if (commit.by === head?.leader && ledger.logs.hashAt(log, seq) !== commit.hash) {
        await this.#settleFork(commit, from);
      }
    }
  }

  /** A log that this node leads can also grow from outside, after a restore, but never in the middle of a turn. */
  #change(log: LogId, change: () => unknown): Promise<void> | undefined {
    if (this.parts.ledger.leaderOf(log) === this.node.identity.did) return this.parts.scribe.betweenTurns(change);
    change();
    return undefined;
  }

  async #pull(log: LogId, from: number, peer: Did): Promise<Commit[]> {
    const signed = await this.parts.channel.ask(peer, { type: 'commits', wants: [{ log, from }] });
    return this.#open(signed ?? []).filter((commit) => commit.log === log);
  }

  async #fillGapBefore({ log, seq, by }: Commit, from: Did): Promise<void> {
    const { logs, setAside } = this.parts.ledger;
    for (let head = logs.head(log); seq > (head?.seq ?? -1) + 1; head = logs.head(log)) {
      if (setAside.has(log) || (head && head.leader !== by)) return;
      await this.#takeAll(await this.#pull(log, (head?.seq ?? -1) + 1, from), from, false);
      if (logs.head(log)?.hash === head?.hash) return;
    }
  }

  #branchesOff({ log, seq, prev }: Commit): boolean {
    return prev === this.parts.ledger.logs.hashAt(log, seq - 1);
  }

  /** The peer's commits from where they part from ours up to `tip`, found by looking back twice as far each time. */
  async #branchUpTo(tip: Commit, peer: Did): Promise<Commit[] | undefined> {
    const { logs } = this.parts.ledger;
    let branch = [tip];
    for (let back = 1; !this.#branchesOff(branch[0] as Commit); back *= 2) {
      const end = (branch[0] as Commit).seq;
      const earlier: Commit[] = [];
      for (let seq = Math.max(0, end - back); seq < end; seq = (earlier.at(-1) as Commit).seq + 1) {
        const page = (await this.#pull(tip.log, seq, peer)).slice(0, end - seq);
        if (page.length === 0 || page.some((commit, at) => commit.seq !== seq + at)) return undefined;
        earlier.push(...page);
      }
      branch = [...earlier, ...branch];
    }
    const isLinked = branch.every((commit, at) => at === 0 || follows(commit, headOf(branch[at - 1] as Commit)));
    return isLinked ? branch.filter(({ log, seq, hash }) => logs.hashAt(log, seq) !== hash) : undefined;
  }

  /** `rival` was signed by the log's leader, and is not in our copy of the log. */
  async #settleFork(rival: Commit, from: Did): Promise<void> {
    const { ledger, exchange, channel } = this.parts;
    const { log } = rival;
    const wins = (): boolean => outranks(headOf(rival), ledger.logs.head(log));
    if (!wins()) {
      if (this.#branchesOff(rival) && ledger.logs.noteFork(rival)) this.parts.forked(rival);
      return;
    }

    const [first, ...rest] = (await this.#branchUpTo(rival, from)) ?? [];
    if (!first) return;
    const [parent] = first.seq === 0 ? [] : ledger.logs.commitsFrom(log, first.seq - 1);
    if (!follows(first, parent && headOf(parent))) return;
    if (!(await exchange.fetchAll([first, ...rest].flatMap(blobsNeededBy), [from, rival.by]))) return;

    await this.#change(log, () => {
      if (!wins()) return;
      const dropped = ledger.switchTo([first, ...rest]);
      const [loser] = dropped;
      if (loser && ledger.logs.noteFork(loser)) {
        this.parts.forked(loser);
        // Members who never saw the losing branch should know of the fork too.
        channel.broadcast({ type: 'commits', commits: [loser.signed] });
      }
      this.parts.dropped(log, dropped);
    });
  }
}
