/** Gets what a commit lacks before it can be appended: the commits before it, or its blobs. */
import type { Did } from '../../identity/did.js';
import { type Commit, follows, hasMoreResolutions, headOf } from '../../protocol/commit.js';
import { bytesIn } from '../../protocol/content.js';
import type { LogId } from '../../protocol/ids.js';
import { BOUNDS } from '../../protocol/limits.js';
import { sizeOf } from '../../protocol/signed.js';
import type { LedgerView } from '../log/ledger.js';
import { ByteBudget } from '../shared/byte-budget.js';
import { accountOf, type CommitFetcher } from './commit-fetcher.js';
import type { ForkFinder } from './fork-finder.js';
import type { Loop } from './inputs.js';
import type { PrunedLogFetcher } from './pruned-log-fetcher.js';

/** A gap that stays open is tried again at every sync, which must not read a long log each time. */
const ORPHANS_PER_PAGE = 64;

/** How far ahead of a log's next commit blobs are fetched, so that a long log does not take a round trip for each. */
const COMMITS_AHEAD = 63;
const BLOB_BYTES_AHEAD = 512 * 1024;

const weightOf = ({ signed }: Commit): number => Math.max(BOUNDS.minCommitBytes, sizeOf(signed));

export class Replicator {
  readonly #queues = new Map<string, Promise<void>>();
  readonly #waiting = new ByteBudget(BOUNDS.waitingCommitBytes);

  constructor(
    private readonly ledger: LedgerView,
    private readonly loop: Loop,
    private readonly fetcher: CommitFetcher,
    private readonly forks: ForkFinder,
    private readonly prunedLogs: PrunedLogFetcher,
  ) {}

  /** For commits that the loop could not append. Resolves once each has been taken or given up on. */
  async complete(commits: readonly Commit[], from: Did): Promise<void> {
    const byLog = new Map<LogId, Commit[]>();
    for (const commit of commits) {
      if (!this.#waiting.hold(accountOf(commit, from), weightOf(commit))) continue;
      const ofLog = byLog.get(commit.log);
      if (ofLog) ofLog.push(commit);
      else byLog.set(commit.log, [commit]);
    }
    await Promise.all([...byLog].map(([log, ofLog]) => this.#inOrder(log + from, ofLog, from)));
  }

  /** Puts back the orphans whose gap has been filled. `peer` is asked for any blobs that they lack. */
  async adoptOrphans(peer: Did): Promise<void> {
    const { gaps, logs } = this.ledger;
    for (const { log, missing } of gaps.all) {
      const next = (logs.head(log)?.seq ?? -1) + 1;
      if (!missing.some(({ seq, isOrphan }) => isOrphan && seq <= next)) continue;
      let page: Commit[] = [];
      for (const orphan of gaps.orphans(log)) {
        if (page.push(orphan) < ORPHANS_PER_PAGE) continue;
        await this.#takeAll(page, peer, false);
        page = [];
        if (logs.hashAt(log, orphan.seq) !== orphan.hash) break;
      }
      await this.#takeAll(page, peer, false);
    }
  }

  /** Each neighbour has its own queue for a log, so one that will not answer holds up only what it brought. */
  #inOrder(key: string, commits: readonly Commit[], from: Did): Promise<void> {
    const done: Promise<void> = (this.#queues.get(key) ?? Promise.resolve())
      .then(() => this.#takeAll(commits, from, true))
      .finally(() => {
        for (const commit of commits) this.#waiting.release(accountOf(commit, from), weightOf(commit));
        if (this.#queues.get(key) === done) this.#queues.delete(key);
      });
    this.#queues.set(key, done);
    return done;
  }

  async #takeAll(commits: readonly Commit[], from: Did, mayFillGaps: boolean): Promise<void> {
    const { ledger } = this;
    for (let rest = commits, ahead = 0; rest[0]; ) {
      const [commit] = rest as [Commit];
      const { log, seq } = commit;
      if (mayFillGaps) await this.#fillGapBefore(commit, from);
      const state = ledger.stateOf(log);
      if (state === 'pruned') return this.prunedLogs.consider(commits, from);
      if (state === 'quarantined' || seq > (ledger.logs.head(log)?.seq ?? -1) + 1) return;

      if (ledger.isNext(commit)) {
        const run = [commit, ...this.#following(commit, rest.slice(1, 1 + ahead))];
        const [hasBlobs] = await Promise.all(run.map((one) => this.fetcher.blobsOf(one, from)));
        if (!hasBlobs) return;
        // It grows only while blobs come, so commits that name ones which nobody has draw few queries.
        ahead = Math.min(2 * ahead + 1, COMMITS_AHEAD);
        rest = await this.loop.submit('append', rest);
        // Pruning may have taken one of its blobs meanwhile.
        if (rest[0] === commit && ledger.isNext(commit)) return;
      } else if (this.#isStray(commit)) {
        await this.forks.meet(commit, from);
        // Those that follow on from it are of the same branch.
        const end = rest.findIndex(({ prev }, at) => at > 0 && prev !== rest[at - 1]?.hash);
        rest = end < 0 ? [] : rest.slice(end);
      } else rest = rest.slice(1);
    }
  }

  /** The first of `later`, as far as each may follow the one before and their missing blobs are small. */
  *#following(first: Commit, later: readonly Commit[]): Generator<Commit> {
    const { ledger } = this;
    let [last, bytes] = [first, 0];
    for (const commit of later) {
      if (!follows(commit, headOf(last), ledger.logs.voters(commit.log)) || ledger.cuts.excludes(commit)) return;
      bytes += bytesIn(ledger.blobsMissingFor(commit));
      if (bytes > BLOB_BYTES_AHEAD) return;
      yield commit;
      last = commit;
    }
  }

  /** Whether a commit is known not to be in this node's copy of its log. */
  #isStray(commit: Commit): boolean {
    const { logs } = this.ledger;
    const { log, seq, hash } = commit;
    const head = logs.head(log);
    if (!head) return false;
    return seq < logs.start(log) ? hasMoreResolutions(commit, head) : logs.hashAt(log, seq) !== hash;
  }

  async #fillGapBefore(commit: Commit, from: Did): Promise<void> {
    const { log, seq } = commit;
    const { ledger } = this;
    for (let head = ledger.logs.head(log); seq > (head?.seq ?? -1) + 1; head = ledger.logs.head(log)) {
      if (['quarantined', 'pruned'].includes(ledger.stateOf(log))) return;
      await this.#takeAll(await this.fetcher.pull(commit, (head?.seq ?? -1) + 1, from), from, false);
      if (ledger.logs.head(log)?.hash === head?.hash) return;
    }
  }
}
