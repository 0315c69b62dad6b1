/** Brings other leaders' commits and blobs to this node, and this node's to them. */

import type { Did } from '../../identity/did.js';
import type { Head } from '../../protocol/commit.js';
import type { Signer } from '../../protocol/signer.js';
import type { LedgerView } from '../log/ledger.js';
import type { Entropy, Ports } from '../ports/index.js';
import { randomShare } from '../shared/random.js';
import type { Ready, Timer } from '../shared/ready.js';
import type { Roster } from '../shared/roster.js';
import type { Self } from '../shared/self.js';
import { BlobFetcher } from './blob-fetcher.js';
import { CommitBroadcaster } from './commit-broadcaster.js';
import { CommitFetcher } from './commit-fetcher.js';
import { CommitForwarder } from './commit-forwarder.js';
import { CommitOpener } from './commit-opener.js';
import { ForkFinder } from './fork-finder.js';
import type { Loop } from './inputs.js';
import { LogPuller } from './log-puller.js';
import { PrunedLogFetcher } from './pruned-log-fetcher.js';
import { QueryServer } from './queries.js';
import { QueuedBlobs } from './queued-blobs.js';
import { Replicator } from './replicator.js';
import { Snapshots } from './snapshots.js';
import type { StoredFiles } from './stored-files.js';
import { Sync } from './sync.js';

const SYNC_INTERVAL_MS = 2_000;
const HUB_NEIGHBOURS = 16;
/** How long a returning node waits for a member to sync with, before it writes to its logs all the same. */
const RECOVERY_WAIT_MS = 2_000;
/** And how long for that sync to end, so that a slow member cannot keep it from leading. */
const RECOVERY_LIMIT_MS = 10_000;

export class Replication {
  readonly broadcaster: CommitBroadcaster;
  readonly forwarder: CommitForwarder;
  readonly blobs: BlobFetcher;
  readonly prunedLogs: PrunedLogFetcher;
  readonly forks: ForkFinder;
  readonly replicator: Replicator;
  readonly snapshots: Snapshots;
  readonly queuedBlobs: QueuedBlobs;
  readonly sync: Sync;
  readonly queries: QueryServer;
  readonly #opener: CommitOpener;
  readonly #entropy: Entropy;
  readonly #nextSync: Timer;
  readonly #recoveryWait: Timer;
  readonly #recoveryLimit: Timer;

  constructor(
    ready: Ready,
    self: Self,
    signer: Signer,
    ledger: LedgerView,
    private readonly roster: Roster,
    { entropy, checkSignature }: Pick<Ports, 'entropy' | 'checkSignature'>,
    loop: Loop,
    quotas: { isWorthPulling(head: Head): boolean },
    files: StoredFiles,
  ) {
    this.#entropy = entropy;
    this.forwarder = new CommitForwarder(ready, ledger, roster);
    this.broadcaster = new CommitBroadcaster(ready, self.did, ledger, roster, this.forwarder);
    this.blobs = new BlobFetcher(self.did, ledger.blobs, roster, loop, files);
    this.prunedLogs = new PrunedLogFetcher(ready.time, signer, ledger, loop, this.blobs);
    this.#opener = new CommitOpener(signer, checkSignature);
    const fetcher = new CommitFetcher(ready.time, this.#opener, ledger, loop, this.blobs);
    this.forks = new ForkFinder(self.did, ledger, roster, loop, fetcher);
    this.replicator = new Replicator(ledger, loop, fetcher, this.forks, this.prunedLogs);
    this.snapshots = new Snapshots(ready, signer, ledger, roster, loop, this.blobs, this.replicator);
    this.queuedBlobs = new QueuedBlobs(ready, signer, ledger, roster, loop, this.blobs);
    const puller = new LogPuller(ledger, loop, this.#opener, this.replicator, this.snapshots, quotas);
    this.sync = new Sync(signer, ledger, roster, entropy, loop, puller);
    this.queries = new QueryServer(
      ready.time,
      self,
      signer,
      ledger,
      loop,
      this.sync,
      this.replicator,
      this.blobs,
      this.snapshots,
    );
    this.#nextSync = ready.timer();
    this.#recoveryWait = ready.timer();
    this.#recoveryLimit = ready.timer();
  }

  /** Only a room that has had other members can hold commits of this node's that it has lost. */
  start({ hasHadMembers }: { hasHadMembers: boolean }): void {
    if (hasHadMembers) this.#recoveryWait.within(RECOVERY_WAIT_MS);
    this.#recoveryLimit.within(RECOVERY_LIMIT_MS);
  }

  synced(): void {
    this.#recoveryWait.clear();
  }

  /** Returns the neighbours to sync with now, and whether recovery has just ended. */
  tick(): { syncWith: Did[]; isRecovered: boolean } {
    this.broadcaster.tick();
    this.forwarder.tick();
    if (this.sync.isIdle) this.#opener.forgetVerdicts();
    const syncWith = this.#nextSync.fires() ? this.#nextToSyncWith() : [];
    if (this.roster.neighbours.size > 0 && !this.#nextSync.isSet) this.#nextSync.within(SYNC_INTERVAL_MS);

    const hasWaited = this.#recoveryWait.fires() || !this.#recoveryWait.isSet;
    const isRecovered = this.#recoveryLimit.isSet && (this.#recoveryLimit.fires() || (hasWaited && this.sync.isIdle));
    if (isRecovered) this.#recoveryLimit.clear();
    return { syncWith, isRecovered };
  }

  /** A member that the whole room has dialled is asked no more often than one with `HUB_NEIGHBOURS` neighbours. */
  #nextToSyncWith(): Did[] {
    const drawn = this.sync.someNeighbours(2);
    const count = (drawn[0] && this.roster.neighbourCountOf(drawn[0])) ?? 0;
    const isSpared = count > HUB_NEIGHBOURS && randomShare(this.#entropy) > HUB_NEIGHBOURS / count;
    return isSpared ? drawn.slice(-1) : drawn.slice(0, 1);
  }
}
