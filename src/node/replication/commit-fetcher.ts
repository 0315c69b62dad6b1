/** Fetches commits and their blobs on account of a commit that a member sent, within the bounds of whoever caused it. */
import type { Did } from '../../identity/did.js';
import type { Commit } from '../../protocol/commit.js';
import { bytesIn } from '../../protocol/content.js';
import { BOUNDS } from '../../protocol/limits.js';
import type { LedgerView } from '../log/ledger.js';
import type { Time } from '../ports/index.js';
import { ByteBudget } from '../shared/byte-budget.js';
import { RateLimiter } from '../shared/rate-limiter.js';
import type { BlobFetcher } from './blob-fetcher.js';
import type { CommitOpener } from './commit-opener.js';
import type { Loop } from './inputs.js';

/** A neighbour answers for nothing that it passes on, and a signer for nothing that another neighbour replays. */
export const accountOf = ({ by }: Commit, from: Did): string => by + from;

export class CommitFetcher {
  readonly #fetching = new ByteBudget(BOUNDS.fetchingBlobBytes);
  readonly #searches: RateLimiter;

  constructor(
    time: Time,
    private readonly opener: CommitOpener,
    private readonly ledger: LedgerView,
    private readonly loop: Loop,
    private readonly blobs: BlobFetcher,
  ) {
    this.#searches = new RateLimiter(time, BOUNDS.searches);
  }

  /** Resolves to whether the commit now has all the blobs that it needs. */
  async blobsOf(commit: Commit, from: Did): Promise<boolean> {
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
  async pull(cause: Commit, from: number, peer: Did): Promise<Commit[]> {
    if (!this.#searches.take(accountOf(cause, peer))) return [];
    const { log } = cause;
    const signed = await this.loop.ask(peer, { type: 'commits', wants: [{ log, from }] });
    const commits: Commit[] = [];
    await this.opener.open(signed ?? [], (slice) => commits.push(...slice));
    return commits.filter((commit) => commit.log === log);
  }
}
