/**
 * Follows up a commit that is not in this node's copy of its log. Only the log's leader resolves a fork, so any other
 * member keeps its own branch and shows that to the leader, until the rival branch has superseded it.
 */
import QuickLRU from 'quick-lru';
import type { Did } from '../../identity/did.js';
import {
  type Branch,
  type Commit,
  compareLeaders,
  follows,
  type Head,
  hasMoreResolutions,
  headOf,
} from '../../protocol/commit.js';
import { BOUNDS } from '../../protocol/limits.js';
import { sizeOf } from '../../protocol/signed.js';
import type { LedgerView } from '../log/ledger.js';
import type { Roster } from '../shared/roster.js';
import type { CommitFetcher } from './commit-fetcher.js';
import type { Loop } from './inputs.js';

/** How many neighbours the leader asks which branch they have. */
const MEMBERS_ASKED = 16;

const lastOf = (branch: readonly Commit[]): Commit => branch.at(-1) as Commit;
const bytesOf = (commits: readonly Commit[]): number => commits.reduce((sum, { signed }) => sum + sizeOf(signed), 0);

export class ForkFinder {
  /** By log and peer: the two heads that were last compared. Every sync meets a fork again until it is resolved. */
  readonly #compared = new QuickLRU<string, { own: string; rival: Head; isSettled: boolean }>({ maxSize: 1024 });
  readonly #tried = new QuickLRU<string, true>({ maxSize: 1024 });

  constructor(
    private readonly did: Did,
    private readonly ledger: LedgerView,
    private readonly roster: Roster,
    private readonly loop: Loop,
    private readonly fetcher: CommitFetcher,
  ) {}

  /** `stray` counts only if a chain of valid commits leads to it. */
  async meet(stray: Commit, peer: Did, { isFromPeer } = { isFromPeer: true }): Promise<void> {
    const { ledger, loop } = this;
    const { log } = stray;
    const own = ledger.logs.head(log)?.hash as string;
    const before = this.#compared.get(log + peer);
    if (before?.own === own && (await this.#endsAt(before.rival, stray, peer)))
      return before.isSettled ? undefined : this.#showLeader(before.rival);

    const branch = (await this.#branchThrough(stray, peer)) ?? (await this.#wholeLogWith(stray, peer));
    if (!branch) return;
    const rival = headOf(lastOf(branch));
    const isSettled = ledger.hasSuperseded(lastOf(branch));
    if (!isSettled) {
      if (this.#leaderOver(rival) === this.did) return this.#resolve(branch, peer, isFromPeer);
      // Only a resolution can make this node take the branch. Otherwise it keeps the first commit as evidence, which the
      // leader can merge only with its blobs.
      if (!(await this.#fetchBlobs(rival.resolutions ? branch : [branch[0]], peer))) return;
      if (await loop.submit('meetBranch', branch)) return;
      await this.#showLeader(rival);
    }
    this.#compared.set(log + peer, { own, rival, isSettled });
  }

  /** A rival commit may be on no member's branch, since its leader was restored. Then only the evidence can bring it back. */
  async offerEvidence(peer: Did): Promise<void> {
    for (const rival of await this.ledger.logs.forks()) {
      const leader = this.#leaderOver(headOf(rival));
      if (leader === peer) await this.loop.ask(peer, { type: 'fork', head: rival.signed });
      else if (leader === this.did) await this.meet(rival, peer, { isFromPeer: false });
    }
  }

  /** Who resolves a fork between this node's copy and the rival. */
  #leaderOver(rival: Head): Did | undefined {
    const own = this.ledger.logs.tip(rival.log);
    return own && (compareLeaders(rival, own) > 0 ? rival : own).leader;
  }

  async #showLeader(rival: Head): Promise<void> {
    const { logs } = this.ledger;
    const leader = this.#leaderOver(rival);
    const [head] = logs.signedFrom(rival.log, logs.head(rival.log)?.seq ?? 0);
    if (!head || !leader || leader === this.did || !this.roster.isLive(leader)) return;
    await this.loop.ask(leader, { type: 'fork', head });
  }

  /** Another member may have more of the rival branch than the one that brought it, or may have this node's own. */
  async #resolve(found: Branch, peer: Did, isFromPeer: boolean): Promise<void> {
    const { ledger, loop } = this;
    const [first] = found;
    const { log, seq } = first;
    // A branch that could not be merged is met at every sync, and must not stop the log each time.
    if (!this.#tried.has(lastOf(found).hash)) await loop.submit('holdLog', log, true);
    this.#tried.set(lastOf(found).hash, true);
    // The peer is asked too, since it may have brought only evidence.
    const others = [...new Set([peer, ...this.roster.neighbours])].slice(0, MEMBERS_ASKED);
    const theirs = await Promise.all(others.map((member) => this.fetcher.pull(first, seq, member)));
    const holders = (hash: string | undefined): Did[] =>
      others.filter((_, at) => hash && theirs[at]?.[0]?.hash === hash);

    let branch = found;
    for (const member of holders(first.hash)) branch = await this.#extended(branch, member);
    const sides = {
      own: holders(ledger.logs.hashAt(log, seq)),
      rival: [...(isFromPeer ? [peer] : []), ...holders(first.hash)],
    };
    if (await this.#fetchBlobs(branch, peer)) await loop.submit('resolveFork', branch, sides);
    await loop.submit('holdLog', log, false);
  }

  async #endsAt({ seq, hash }: Head, cause: Commit, peer: Did): Promise<boolean> {
    return (await this.fetcher.pull(cause, seq, peer)).at(-1)?.hash === hash;
  }

  async #fetchBlobs(branch: Branch, peer: Did): Promise<boolean> {
    for (const commit of branch) if (!(await this.fetcher.blobsOf(commit, peer))) return false;
    return true;
  }

  /** The peer's commits from where they part from ours. It looks back twice as far each time. */
  async #branchThrough(stray: Commit, peer: Did): Promise<Branch | undefined> {
    const { logs } = this.ledger;
    let commits = [stray];
    for (let back = 1; !this.ledger.branches.branchesOff(commits[0] as Commit); back *= 2) {
      const end = (commits[0] as Commit).seq;
      const start = logs.start(stray.log);
      if (end <= start) return undefined;
      const earlier: Commit[] = [];
      for (let seq = Math.max(start, end - back); seq < end; seq = lastOf(earlier).seq + 1) {
        const page = (await this.fetcher.pull(stray, seq, peer)).slice(0, end - seq);
        // The peer may have pruned that far back.
        if (page.length === 0 && earlier.length === 0 && back > 1) break;
        if (page.length === 0 || page.some((commit, at) => commit.seq !== seq + at)) return undefined;
        earlier.push(...page);
        if (bytesOf(commits) + bytesOf(earlier) > BOUNDS.forkSearchBytes) return undefined;
      }
      commits = [...earlier, ...commits];
      if (earlier.length === 0) back /= 4;
    }
    if (this.#linked(commits).length < commits.length) return undefined;
    const [first, ...rest] = commits.filter(({ log, seq, hash }) => logs.hashAt(log, seq) !== hash);
    return first && this.#extended([first, ...rest], peer);
  }

  /** For a fork that has been resolved, and that began in commits which this node has pruned. */
  async #wholeLogWith(stray: Commit, peer: Did): Promise<Branch | undefined> {
    const { logs } = this.ledger;
    const own = logs.head(stray.log);
    if (!own || logs.start(stray.log) === 0) return undefined;
    if (![own.leader, ...logs.voters(stray.log)].includes(stray.by)) return undefined;
    if (!hasMoreResolutions(lastOf(await this.#extended([stray], peer)), own)) return undefined;
    const [first] = await this.fetcher.pull(stray, 0, peer);
    const whole = first && follows(first, undefined, []) ? await this.#extended([first], peer) : undefined;
    return whole?.[stray.seq]?.hash === stray.hash ? whole : undefined;
  }

  /** With as many of the peer's commits, and of this node's orphans, as follow on from it. */
  async #extended(branch: Branch, peer: Did): Promise<Branch> {
    for (let whole = branch; ; ) {
      const last = lastOf(whole);
      const theirs = this.#linked([last, ...(await this.fetcher.pull(last, last.seq + 1, peer))]).slice(1);
      const more =
        theirs.length > 0 ? theirs : this.#linked([last, ...this.ledger.gaps.orphans(last.log, last.seq + 1)]).slice(1);
      if (more.length === 0 || bytesOf(whole) > BOUNDS.forkSearchBytes) return whole;
      whole = [...whole, ...more];
    }
  }

  /** The first commit, and as many of the rest as follow on from it. */
  #linked(commits: readonly Commit[]): Commit[] {
    const voters = this.ledger.logs.voters((commits[0] as Commit).log);
    const end = commits.findIndex(
      (commit, at) => at > 0 && !follows(commit, headOf(commits[at - 1] as Commit), voters),
    );
    return commits.slice(0, end < 0 ? undefined : end);
  }
}
