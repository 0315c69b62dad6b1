/** Takes commits from other members into the ledger, one log at a time and in order, filling gaps and settling forks. */

import type { Did } from '../../identity/did.js';
import { blobsOf, type Commit, follows, headOf, openCommit, outranks } from '../../protocol/commit.js';
import type { BlobRef } from '../../protocol/content.js';
import type { LogId } from '../../protocol/ids.js';
import type { Signed } from '../../protocol/signed.js';
import { hasDeputies } from '../../protocol/succession.js';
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

      const voters = commit.charter?.voters ?? ledger.logs.voters(log);
      if (follows(commit, head, voters)) {
        const blobs = this.#blobsNeededBy(commit, voters);
        if (!exchange.hasAll(blobs) && !(await exchange.fetchAll(blobs, [from, commit.by]))) return;
        await this.#change(log, () => follows(commit, ledger.logs.head(log), voters) && ledger.accept(commit));
      } else if (head && ledger.logs.hashAt(log, seq) !== commit.hash) {
        await this.#settleFork(commit, from);
      }
    }
  }

  /** Whoever may come to lead a log holds all its blobs. */
  #blobsNeededBy(commit: Commit, voters: readonly Did[]): BlobRef[] {
    const { did } = this.node.identity;
    const mayLead = commit.successor === did || (hasDeputies(voters) && voters.includes(did));
    return blobsOf(commit).filter(({ lazy }) => mayLead || !lazy);
  }

  /** A log that this node leads can also grow from outside, after a restore, but never in the middle of a turn. */
  #change(log: LogId, change: () => unknown): Promise<void> | undefined {
    const { ledger } = this.parts;
    if (ledger.leaderOf(log) === this.node.identity.did || ledger.logs.tails.of(log).length > 0)
      return this.parts.scribe.betweenTurns(change);
    change();
    return undefined;
  }

  async #pull(log: LogId, from: number, peer: Did): Promise<Commit[]> {
    const signed = await this.parts.channel.ask(peer, { type: 'commits', wants: [{ log, from }] });
    return this.#open(signed ?? []).filter((commit) => commit.log === log);
  }

  async #fillGapBefore({ log, seq }: Commit, from: Did): Promise<void> {
    const { logs, setAside } = this.parts.ledger;
    for (let head = logs.head(log); seq > (head?.seq ?? -1) + 1; head = logs.head(log)) {
      if (setAside.has(log)) return;
      await this.#takeAll(await this.#pull(log, (head?.seq ?? -1) + 1, from), from, false);
      if (logs.head(log)?.hash === head?.hash) return;
    }
  }

  /** Whether a commit could have come next at its place in our copy of the log. */
  #branchesOff(commit: Commit): boolean {
    const { logs } = this.parts.ledger;
    return follows(commit, logs.storedAt(commit.log, commit.seq - 1), logs.voters(commit.log));
  }

  /** The peer's commits from where they part from ours up to `tip`, found by looking back twice as far each time. */
  async #branchUpTo(tip: Commit, peer: Did): Promise<Commit[] | undefined> {
    const { logs } = this.parts.ledger;
    let branch = [tip];
    for (let back = 1; !this.#branchesOff(branch[0] as Commit); back *= 2) {
      const end = (branch[0] as Commit).seq;
      if (end === 0) return undefined;
      const earlier: Commit[] = [];
      for (let seq = Math.max(0, end - back); seq < end; seq = (earlier.at(-1) as Commit).seq + 1) {
        const page = (await this.#pull(tip.log, seq, peer)).slice(0, end - seq);
        if (page.length === 0 || page.some((commit, at) => commit.seq !== seq + at)) return undefined;
        earlier.push(...page);
      }
      branch = [...earlier, ...branch];
    }
    const isLinked = branch.every(
      (commit, at) => at === 0 || follows(commit, headOf(branch[at - 1] as Commit), logs.voters(tip.log)),
    );
    return isLinked ? branch.filter(({ log, seq, hash }) => logs.hashAt(log, seq) !== hash) : undefined;
  }

  /** `rival` is not in our copy of the log. It counts only if a line of rightful commits leads to it. */
  async #settleFork(rival: Commit, from: Did): Promise<void> {
    const { ledger, exchange, channel } = this.parts;
    const { log } = rival;
    const wins = (): boolean => outranks(headOf(rival), ledger.logs.head(log));
    if (!wins()) {
      if (this.#branchesOff(rival) && ledger.logs.noteFork(rival)) this.parts.forked(rival);
      return;
    }

    const [first, ...rest] = (await this.#branchUpTo(rival, from)) ?? [];
    if (!first || !this.#branchesOff(first)) return;
    if (
      !(await exchange.fetchAll(
        [first, ...rest].flatMap((commit) => this.#blobsNeededBy(commit, ledger.logs.voters(log))),
        [from, rival.by],
      ))
    )
      return;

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
