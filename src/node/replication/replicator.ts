/** Takes commits from other members into the ledger, one log at a time and in order, filling gaps and settling forks. */

import type { Did } from '../../identity/did.js';
import { blobsOf, type Commit, follows, headOf, openCommit, outranks } from '../../protocol/commit.js';
import type { BlobRef } from '../../protocol/content.js';
import type { LogId } from '../../protocol/ids.js';
import { BOUNDS } from '../../protocol/limits.js';
import { type Signed, sizeOf } from '../../protocol/signed.js';
import { mayLead } from '../../protocol/succession.js';
import type { Context } from '../context.js';
import type { CommitWriter } from '../leader/commit-writer.js';
import type { Ledger } from '../log/ledger.js';
import type { Channel } from '../membership/channel.js';
import { bytesIn, type Quotas } from '../projections/quotas.js';
import { ByteBudget } from '../shared/byte-budget.js';
import { RateLimiter } from '../shared/rate-limiter.js';
import type { BlobFetcher } from './blob-fetcher.js';
import type { PrunedLogFetcher } from './pruned-log-fetcher.js';

const weightOf = ({ signed }: Commit): number => Math.max(BOUNDS.minCommitBytes, sizeOf(signed));

/** A neighbour answers for nothing that it passes on, and a signer for nothing that another neighbour replays. */
const accountOf = ({ by }: Commit, from: Did): string => by + from;

export interface ReplicatorParts {
  readonly ledger: Ledger;
  readonly channel: Pick<Channel, 'ask' | 'broadcast'>;
  readonly exchange: BlobFetcher;
  readonly writer: Pick<CommitWriter, 'betweenTurns'>;
  readonly quotas: Quotas;
  readonly revival: Pick<PrunedLogFetcher, 'consider'>;
  /** `loser` is the first commit of the branch that lost. */
  forked(loser: Commit): void;
  /** This node was on the losing branch, and has left it. */
  dropped(log: LogId, commits: Commit[]): void;
}

export class Replicator {
  readonly #queues = new Map<string, Promise<void>>();
  readonly #waiting = new ByteBudget(BOUNDS.waitingCommitBytes);
  readonly #fetching = new ByteBudget(BOUNDS.fetchingBlobBytes);
  readonly #searches: RateLimiter;

  constructor(
    private readonly node: Pick<Context, 'identity' | 'events' | 'clock'>,
    private readonly parts: ReplicatorParts,
  ) {
    this.#searches = new RateLimiter(node.clock, BOUNDS.searches);
  }

  /** Resolves once each commit has been taken or turned down. */
  async receive(signed: readonly Signed[], from: Did): Promise<void> {
    const byLog = new Map<LogId, Commit[]>();
    for (const commit of this.#open(signed)) {
      if (!byLog.has(commit.log) && !this.#queues.has(commit.log + from) && this.#takeAtOnce(commit)) continue;
      if (!this.#waiting.hold(accountOf(commit, from), weightOf(commit))) continue;
      const commits = byLog.get(commit.log);
      if (commits) commits.push(commit);
      else byLog.set(commit.log, [commit]);
    }
    await Promise.all([...byLog].map(([log, commits]) => this.#inOrder(log + from, commits, from)));
  }

  /** Nearly every commit is simply the next of its log, and needs no queue. Returns whether this one was dealt with. */
  #takeAtOnce(commit: Commit): boolean {
    const voters = commit.charter?.voters ?? this.parts.ledger.logs.voters(commit.log);
    if (this.#mayBeWriting(commit.log) || this.#blobsMissingFor(commit, voters).length > 0) return false;
    return this.#takeIfNext(commit, voters);
  }

  #takeIfNext(commit: Commit, voters: readonly Did[]): boolean {
    const { ledger, quotas } = this.parts;
    if (ledger.setAside.has(commit.log) || !follows(commit, ledger.logs.head(commit.log), voters)) return false;
    if (commit.seq === 0 && ledger.logs.pruned(commit.log)) return false;
    if (quotas.admits(commit, []) && !ledger.accept(commit)) quotas.countSetAside(commit.by);
    return true;
  }

  #open(signed: readonly Signed[]): Commit[] {
    return signed.flatMap((item) => openCommit(item, this.parts.ledger.room) ?? []);
  }

  /** Each neighbour has its own queue for a log, so one that will not answer holds up only what it brought. */
  #inOrder(key: string, commits: readonly Commit[], from: Did): Promise<void> {
    const done: Promise<void> = (this.#queues.get(key) ?? Promise.resolve())
      .then(() => this.#takeAll(commits, from, true))
      .catch(this.node.events.report)
      .then(() => {
        for (const commit of commits) this.#waiting.release(accountOf(commit, from), weightOf(commit));
        if (this.#queues.get(key) === done) this.#queues.delete(key);
      });
    this.#queues.set(key, done);
    return done;
  }

  async #takeAll(commits: readonly Commit[], from: Did, mayFillGaps: boolean): Promise<void> {
    const { ledger } = this.parts;
    for (const commit of commits) {
      const { log, seq } = commit;
      if (mayFillGaps) await this.#fillGapBefore(commit, from);
      const head = ledger.logs.head(log);
      const pruned = !head && ledger.logs.pruned(log);
      if (pruned) return this.parts.revival.consider(commits, pruned, from);
      if (ledger.setAside.has(log) || seq > (head?.seq ?? -1) + 1) return;

      const voters = commit.charter?.voters ?? ledger.logs.voters(log);
      if (follows(commit, head, voters)) {
        const missing = this.#blobsMissingFor(commit, voters);
        if (missing.length > 0) {
          if (!(await this.#fetch(commit, missing, from))) return;
          // Pruning may have taken a blob that was here meanwhile.
          if (this.#blobsMissingFor(commit, voters).length > 0) return;
        }
        await this.#change(log, () => this.#takeIfNext(commit, voters));
      } else if (head && ledger.logs.hashAt(log, seq) !== commit.hash) {
        await this.#settleFork(commit, from);
      }
    }
  }

  async #fetch(commit: Commit, blobs: readonly BlobRef[], from: Did): Promise<boolean> {
    const { exchange, quotas } = this.parts;
    const account = accountOf(commit, from);
    const bytes = Math.max(BOUNDS.minCommitBytes, bytesIn(blobs));
    if (!quotas.admits(commit, blobs) || !this.#fetching.hold(account, bytes)) return false;
    try {
      return await exchange.fetchAll(blobs, [from, commit.by]);
    } finally {
      this.#fetching.release(account, bytes);
      // Those that came are stored, even if the commit never is.
      quotas.charge(commit.by, blobs);
    }
  }

  #blobsMissingFor(commit: Commit, voters: readonly Did[]): BlobRef[] {
    const holdsAll = mayLead(this.node.identity.did, commit.successor, voters);
    return blobsOf(commit).filter((blob) => (holdsAll || !blob.lazy) && !this.parts.ledger.blobs.has(blob));
  }

  /** A log that this node leads can also grow from outside, after a restore, but never in the middle of a batch. */
  #change(log: LogId, change: () => unknown): Promise<void> | undefined {
    if (this.#mayBeWriting(log)) return this.parts.writer.betweenTurns(change);
    change();
    return undefined;
  }

  #mayBeWriting(log: LogId): boolean {
    const { ledger } = this.parts;
    return ledger.leaderOf(log) === this.node.identity.did || ledger.logs.tails.of(log).length > 0;
  }

  /** Asks for the log of `cause`, whose signer pays for the search. */
  async #pull(cause: Commit, from: number, peer: Did): Promise<Commit[]> {
    if (!this.#searches.take(accountOf(cause, peer))) return [];
    const { log } = cause;
    const signed = await this.parts.channel.ask(peer, { type: 'commits', wants: [{ log, from }] });
    return this.#open(signed ?? []).filter((commit) => commit.log === log);
  }

  async #fillGapBefore(commit: Commit, from: Did): Promise<void> {
    const { log, seq } = commit;
    const { logs, setAside } = this.parts.ledger;
    for (let head = logs.head(log); seq > (head?.seq ?? -1) + 1; head = logs.head(log)) {
      if (setAside.has(log) || (!head && logs.pruned(log))) return;
      await this.#takeAll(await this.#pull(commit, (head?.seq ?? -1) + 1, from), from, false);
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
    let bytes = 0;
    for (let back = 1; !this.#branchesOff(branch[0] as Commit); back *= 2) {
      const end = (branch[0] as Commit).seq;
      if (end === 0) return undefined;
      const earlier: Commit[] = [];
      for (let seq = Math.max(0, end - back); seq < end; seq = (earlier.at(-1) as Commit).seq + 1) {
        const page = (await this.#pull(tip, seq, peer)).slice(0, end - seq);
        if (page.length === 0 || page.some((commit, at) => commit.seq !== seq + at)) return undefined;
        bytes += page.reduce((sum, { signed }) => sum + sizeOf(signed), 0);
        if (bytes > BOUNDS.forkSearchBytes) return undefined;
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
    const { ledger, quotas, channel } = this.parts;
    const { log } = rival;
    const wins = (): boolean => outranks(headOf(rival), ledger.logs.head(log));
    if (!wins()) {
      if (this.#branchesOff(rival) && quotas.noteFork(rival)) this.parts.forked(rival);
      return;
    }

    // Changing branch reads the whole log again, even when there is nothing to ask for.
    if (!this.#searches.take(accountOf(rival, from))) return;
    const [first, ...rest] = (await this.#branchUpTo(rival, from)) ?? [];
    if (!first || !this.#branchesOff(first)) return;
    for (const commit of [first, ...rest]) {
      if (!(await this.#fetch(commit, this.#blobsMissingFor(commit, ledger.logs.voters(log)), from))) return;
    }

    await this.#change(log, () => {
      // Another neighbour's queue may have moved the log meanwhile.
      if (!wins() || !this.#branchesOff(first)) return;
      const dropped = ledger.switchTo([first, ...rest]);
      const [loser] = dropped;
      if (loser && quotas.noteFork(loser)) {
        this.parts.forked(loser);
        // Members who never saw the losing branch should know of the fork too.
        channel.broadcast({ type: 'commits', commits: [loser.signed] });
      }
      this.parts.dropped(log, dropped);
    });
  }
}
