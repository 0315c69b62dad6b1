/** Gets what a commit lacks before it can be appended: the commits before it, its blobs, or the rest of its branch. */
import type { Did } from '../../identity/did.js';
import { type Commit, follows, headOf } from '../../protocol/commit.js';
import { bytesIn } from '../../protocol/content.js';
import type { LogId } from '../../protocol/ids.js';
import { BOUNDS } from '../../protocol/limits.js';
import { sizeOf } from '../../protocol/signed.js';
import type { Signer } from '../../protocol/signer.js';
import type { LedgerView } from '../log/ledger.js';
import type { Time } from '../ports/index.js';
import { ByteBudget } from '../shared/byte-budget.js';
import { RateLimiter } from '../shared/rate-limiter.js';
import type { BlobFetcher } from './blob-fetcher.js';
import type { Loop } from './inputs.js';
import type { PrunedLogFetcher } from './pruned-log-fetcher.js';

const weightOf = ({ signed }: Commit): number => Math.max(BOUNDS.minCommitBytes, sizeOf(signed));

/** A neighbour answers for nothing that it passes on, and a signer for nothing that another neighbour replays. */
const accountOf = ({ by }: Commit, from: Did): string => by + from;

export class Replicator {
  readonly #queues = new Map<string, Promise<void>>();
  readonly #waiting = new ByteBudget(BOUNDS.waitingCommitBytes);
  readonly #fetching = new ByteBudget(BOUNDS.fetchingBlobBytes);
  readonly #searches: RateLimiter;

  constructor(
    time: Time,
    private readonly signer: Signer,
    private readonly ledger: LedgerView,
    private readonly loop: Loop,
    private readonly blobs: BlobFetcher,
    private readonly prunedLogs: PrunedLogFetcher,
  ) {
    this.#searches = new RateLimiter(time, BOUNDS.searches);
  }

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
    for (let rest = commits; rest[0]; ) {
      const [commit] = rest as [Commit];
      const { log, seq } = commit;
      if (mayFillGaps) await this.#fillGapBefore(commit, from);
      const state = ledger.stateOf(log);
      if (state === 'pruned') return this.prunedLogs.consider(commits, from);
      if (state === 'quarantined' || seq > (ledger.logs.head(log)?.seq ?? -1) + 1) return;

      if (ledger.isNext(commit)) {
        if (!(await this.#fetchBlobs(commit, from))) return;
        rest = await this.loop.submit('append', rest);
        // Pruning may have taken one of its blobs meanwhile.
        if (rest[0] === commit && ledger.isNext(commit)) return;
      } else if (ledger.logs.head(log) && ledger.logs.hashAt(log, seq) !== commit.hash) {
        // All of the branch is taken at once, since a node that leads it would otherwise write on its first part.
        const run = this.#linkedStartOf(rest);
        await this.#settleFork(run, from);
        rest = rest.slice(run.length);
      } else rest = rest.slice(1);
    }
  }

  async #fetchBlobs(commit: Commit, from: Did): Promise<boolean> {
    const missing = this.ledger.blobsMissingFor(commit);
    if (missing.length === 0) return true;
    const account = accountOf(commit, from);
    const bytes = Math.max(BOUNDS.minCommitBytes, bytesIn(missing));
    if (!(await this.loop.submit('admit', commit, missing)) || !this.#fetching.hold(account, bytes)) return false;
    const isFetched = await this.blobs.fetchAll(missing, [from, commit.by]);
    this.#fetching.release(account, bytes);
    // Those that came are stored, even if the commit never is.
    await this.loop.submit('charge', commit.by, missing);
    return isFetched;
  }

  /** Asks for the log of `cause`, whose signer pays for the search. */
  async #pull(cause: Commit, from: number, peer: Did): Promise<Commit[]> {
    if (!this.#searches.take(accountOf(cause, peer))) return [];
    const { log } = cause;
    const signed = await this.loop.ask(peer, { type: 'commits', wants: [{ log, from }] });
    return this.signer.openCommits(signed ?? []).filter((commit) => commit.log === log);
  }

  async #fillGapBefore(commit: Commit, from: Did): Promise<void> {
    const { log, seq } = commit;
    const { ledger } = this;
    for (let head = ledger.logs.head(log); seq > (head?.seq ?? -1) + 1; head = ledger.logs.head(log)) {
      if (['quarantined', 'pruned'].includes(ledger.stateOf(log))) return;
      await this.#takeAll(await this.#pull(commit, (head?.seq ?? -1) + 1, from), from, false);
      if (ledger.logs.head(log)?.hash === head?.hash) return;
    }
  }

  /** The first commit, and as many of the rest as follow on from it. */
  #linkedStartOf(commits: readonly Commit[]): Commit[] {
    const voters = this.ledger.logs.voters((commits[0] as Commit).log);
    const end = commits.findIndex(
      (commit, at) => at > 0 && !follows(commit, headOf(commits[at - 1] as Commit), voters),
    );
    return commits.slice(0, end < 0 ? undefined : end);
  }

  /** The peer's commits from where they part from ours to the end of `run`. It looks back twice as far each time. */
  async #branchUpTo(run: readonly Commit[], peer: Did): Promise<Commit[]> {
    const { logs } = this.ledger;
    const tip = run.at(-1) as Commit;
    let branch = run;
    let bytes = 0;
    for (let back = 1; !this.ledger.branchesOff(branch[0] as Commit); back *= 2) {
      const end = (branch[0] as Commit).seq;
      if (end === 0) return [];
      const earlier: Commit[] = [];
      for (let seq = Math.max(0, end - back); seq < end; seq = (earlier.at(-1) as Commit).seq + 1) {
        const page = (await this.#pull(tip, seq, peer)).slice(0, end - seq);
        bytes += page.reduce((sum, { signed }) => sum + sizeOf(signed), 0);
        if (page.length === 0 || page.some((commit, at) => commit.seq !== seq + at)) return [];
        if (bytes > BOUNDS.forkSearchBytes) return [];
        earlier.push(...page);
      }
      branch = [...earlier, ...branch];
    }
    const isLinked = this.#linkedStartOf(branch).length === branch.length;
    return isLinked ? branch.filter(({ log, seq, hash }) => logs.hashAt(log, seq) !== hash) : [];
  }

  /** `run` is not in our copy of the log. It counts only if a chain of valid commits leads to it. */
  async #settleFork(run: readonly Commit[], from: Did): Promise<void> {
    const tip = run.at(-1) as Commit;
    if (!this.ledger.wouldWin(tip)) return this.loop.submit('noteFork', run[0] as Commit);
    // Changing branch reads the whole log again, even when there is nothing to ask for.
    if (!this.#searches.take(accountOf(tip, from))) return;
    const [first, ...rest] = await this.#branchUpTo(run, from);
    if (!first) return;
    for (const commit of [first, ...rest]) if (!(await this.#fetchBlobs(commit, from))) return;
    await this.loop.submit('switchBranch', [first, ...rest]);
  }
}
