/**
 * Brings back a pruned log that has gone on, as a failed chain does when it is retried. It comes back whole and in one
 * batch: with only its beginning, a node that once led it would lead it again, and a worker would redo its steps.
 */

import QuickLRU from 'quick-lru';
import type { Did } from '../../identity/did.js';
import { blobsOf, type Commit, follows, type Head, headOf, outranks } from '../../protocol/commit.js';
import { bytesIn } from '../../protocol/content.js';
import { endingIn, isFinal } from '../../protocol/ending.js';
import type { LogId } from '../../protocol/ids.js';
import { BOUNDS } from '../../protocol/limits.js';
import { sizeOf } from '../../protocol/signed.js';
import type { Signer } from '../../protocol/signer.js';
import { hasDeputies, mayLead } from '../../protocol/succession.js';
import type { PrunedLog } from '../../state/logs.js';
import type { LedgerView } from '../log/ledger.js';
import type { Time } from '../ports/index.js';
import { RateLimiter } from '../shared/rate-limiter.js';
import { SharedTasks } from '../shared/shared-tasks.js';
import type { BlobFetcher } from './blob-fetcher.js';
import type { Loop } from './inputs.js';

const FIRST_RETRY_MS = 1_000;
const LAST_RETRY_MS = 6 * 3_600_000;

export class PrunedLogFetcher {
  readonly #fetching = new SharedTasks<void>();
  /** Every sync brings the same reason to try, and a log that is too large or lacks a blob fails alike each time. */
  readonly #failures = new QuickLRU<string, { waitMs: number; until: number }>({ maxSize: 1024 });
  readonly #searches: RateLimiter;

  constructor(
    private readonly time: Time,
    private readonly signer: Signer,
    private readonly ledger: LedgerView,
    private readonly loop: Loop,
    private readonly blobs: BlobFetcher,
  ) {
    this.#searches = new RateLimiter(time, BOUNDS.searches);
  }

  /** Only a commit beyond the head that was kept, by someone who could write there, is a reason to fetch anything. */
  async consider(commits: readonly Commit[], peer: Did): Promise<void> {
    const { log } = commits[0] as Commit;
    const { head, voters } = this.ledger.logs.pruned(log) as PrunedLog;
    const writers = hasDeputies(voters) ? voters : [head.leader];
    if (!commits.some((commit) => writers.includes(commit.by) && outranks(headOf(commit), head))) return;

    const key = log + peer;
    const failure = this.#failures.get(key);
    if (failure && this.time.monotonic() < failure.until) return;
    await this.fetch(log, peer, { isNewer: true });
    const waitMs = failure ? Math.min(LAST_RETRY_MS, 2 * failure.waitMs) : FIRST_RETRY_MS;
    if (this.ledger.logs.pruned(log)) this.#failures.set(key, { waitMs, until: this.time.monotonic() + waitMs });
    else this.#failures.delete(key);
  }

  /** Takes the peer's copy if it is no older than the head that was kept, or with `isNewer` only if it is newer. */
  fetch(log: LogId, peer: Did, { isNewer }: { isNewer: boolean }): Promise<void> {
    return this.#fetching.run(log + peer, async () => {
      const { ledger, loop, signer } = this;
      const pruned = ledger.logs.pruned(log);
      if (!pruned || !this.#searches.take(peer)) return;
      const [first, ...rest] = await this.#download(pruned, peer);
      if (!first) return;
      const commits = [first, ...rest] as const;
      const tip = headOf(rest.at(-1) ?? first);
      if (isNewer ? !outranks(tip, pruned.head) : outranks(pruned.head, tip)) return;
      // Another branch, as a restored leader writes, must not reopen what has ended for good.
      const ending = pruned.ending && endingIn(signer, pruned.ending);
      if (ending && isFinal(ending) && commits[pruned.head.seq]?.hash !== pruned.head.hash) return;

      const holdsAll = mayLead(signer.did, tip.leader, pruned.voters);
      const wanted = commits.flatMap(blobsOf).filter(({ lazy }) => holdsAll || !lazy);
      const needed = [...new Map(wanted.map((blob) => [blob.cid, blob])).values()];
      const missing = needed.filter((blob) => !ledger.blobs.has(blob));
      const { by } = rest.at(-1) ?? first;
      const bytes = commits.reduce((sum, { signed }) => sum + sizeOf(signed), bytesIn(missing));
      if (!(await loop.submit('hasSpace', by, bytes))) return;
      await this.blobs.fetchAll(missing, [peer, by]);
      await loop.submit('charge', by, missing);
      await loop.submit('unprune', commits, needed, pruned.head.hash);
    });
  }

  /** The peer's commits, from the first and for as long as each follows the one before. */
  async #download({ head: { log }, voters }: PrunedLog, peer: Did): Promise<Commit[]> {
    const commits: Commit[] = [];
    let tip: Head | undefined;
    for (let bytes = 0; bytes <= BOUNDS.forkSearchBytes; ) {
      const page = await this.loop.ask(peer, { type: 'commits', wants: [{ log, from: commits.length }] });
      if (!page?.length) break;
      for (const signed of page) {
        const commit = this.signer.openCommit(signed);
        if (commit?.log !== log || !follows(commit, tip, voters)) return commits;
        commits.push(commit);
        tip = headOf(commit);
        bytes += sizeOf(signed);
      }
    }
    return commits;
  }
}
