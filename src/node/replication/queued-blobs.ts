/**
 * Fetches the blobs of acts that wait in agents' queues, so that this node can carry them to their leader. An agent's
 * commit does not wait for them, since they may have been pruned long ago with the chain that took the act.
 */
import type { Act } from '../../protocol/act.js';
import { bytesIn, isFileCid } from '../../protocol/content.js';
import { BOUNDS } from '../../protocol/limits.js';
import type { Signer } from '../../protocol/signer.js';
import { blobsOfAct, waitingActs } from '../../state/queued-acts.js';
import type { LedgerView } from '../log/ledger.js';
import { ByteBudget } from '../shared/byte-budget.js';
import type { Ready, Timer } from '../shared/ready.js';
import type { Roster } from '../shared/roster.js';
import type { BlobFetcher } from './blob-fetcher.js';
import type { Loop } from './inputs.js';

const FIRST_RETRY_MS = 2_000;
const LAST_RETRY_MS = 600_000;

export class QueuedBlobs {
  readonly #due: Timer;
  readonly #fetching = new Set<string>();
  readonly #budget = new ByteBudget(BOUNDS.fetchingBlobBytes);
  #retryMs = FIRST_RETRY_MS;

  constructor(
    ready: Ready,
    private readonly signer: Signer,
    private readonly ledger: LedgerView,
    private readonly roster: Roster,
    private readonly loop: Loop,
    private readonly blobs: BlobFetcher,
  ) {
    this.#due = ready.timer();
  }

  /** Call when a queue has changed, or a neighbour has come. */
  reconsider(): void {
    this.#retryMs = FIRST_RETRY_MS;
    this.#due.within(0);
  }

  /** Returns a task for each act that lacks blobs. It resolves to the act if they have all come. */
  tick(): Promise<Act | undefined>[] {
    if (!this.#due.fires()) return [];
    const lacking = waitingActs(this.ledger, this.signer).filter((act) => this.#missingFor(act).length > 0);
    if (lacking.length === 0) return [];
    this.#due.within(this.#retryMs);
    this.#retryMs = Math.min(LAST_RETRY_MS, 2 * this.#retryMs);
    return lacking
      .filter((act) => !this.#fetching.has(act.id) && !this.#isLeftToLeader(act))
      .map((act) => this.#fetch(act));
  }

  /** An act is also queued while its leader is still fetching a large file, which nobody else then needs. */
  #isLeftToLeader(act: Act): boolean {
    const leader = this.ledger.leaderOf(act.log);
    const isFetching = leader !== this.signer.did && this.roster.isLive(leader);
    return isFetching && this.#missingFor(act).some(({ cid }) => isFileCid(cid));
  }

  #missingFor(act: Act) {
    return blobsOfAct(act).filter((blob) => !this.ledger.blobs.has(blob));
  }

  async #fetch(act: Act): Promise<Act | undefined> {
    const missing = this.#missingFor(act);
    const bytes = bytesIn(missing);
    if (!this.#budget.hold(act.by, bytes)) return undefined;
    this.#fetching.add(act.id);
    const isWhole =
      (await this.loop.submit('hasSpace', act.by, bytes)) && (await this.blobs.fetchAll(missing, [act.by]));
    await this.loop.submit('charge', act.by, missing);
    this.#fetching.delete(act.id);
    this.#budget.release(act.by, bytes);
    return isWhole ? act : undefined;
  }
}
