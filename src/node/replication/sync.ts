/**
 * Catches up on what gossip missed. Two members compare one root hash, then a digest for each bucket of logs, then the
 * heads in the buckets that differ, so the cost follows what is missing and not the size of the room.
 */

import type { Did } from '../../identity/did.js';
import type { LogId } from '../../protocol/ids.js';
import type { Signer } from '../../protocol/signer.js';
import { bucketOf } from '../../state/digests.js';
import type { LedgerView } from '../log/ledger.js';
import type { Entropy } from '../ports/index.js';
import { randomShare } from '../shared/random.js';
import type { Roster } from '../shared/roster.js';
import { SharedTasks } from '../shared/shared-tasks.js';
import { askForEndings } from './endings.js';
import type { Loop, SyncOutcome } from './inputs.js';
import type { LogPuller } from './log-puller.js';
import { SyncedBuckets } from './synced-buckets.js';

const CATCH_UP_PEERS = 3;

export class Sync {
  readonly #comparisons = new SharedTasks<void>();
  readonly #synced = new Map<Did, SyncedBuckets>();

  constructor(
    private readonly signer: Signer,
    private readonly ledger: LedgerView,
    private readonly roster: Roster,
    private readonly entropy: Entropy,
    private readonly loop: Loop,
    private readonly puller: LogPuller,
  ) {}

  get isIdle(): boolean {
    return this.#comparisons.running.size === 0;
  }

  async with(peer: Did): Promise<void> {
    let outcome: SyncOutcome = 'unanswered';
    await this.#comparisons.run(peer, async () => {
      outcome = await this.#compare(peer);
    });
    await this.loop.submit('synced', peer, outcome);
  }

  /** For a call that is about to say "there is none", when the news may simply be on its way. */
  async catchUp(): Promise<void> {
    await Promise.all(
      this.someNeighbours(CATCH_UP_PEERS).map(async (peer) => {
        await this.#comparisons.running.get(peer);
        await this.with(peer);
      }),
    );
  }

  /** It may come back with other logs under the same digests, restored from before it pruned them. */
  disconnected(peer: Did): void {
    this.#synced.delete(peer);
  }

  someNeighbours(count: number): Did[] {
    const all = [...this.roster.neighbours];
    const start = Math.floor(randomShare(this.entropy) * all.length);
    return [...all.slice(start), ...all.slice(0, start)].slice(0, count);
  }

  async #compare(peer: Did): Promise<SyncOutcome> {
    const { ledger, signer, loop } = this;
    const { digests } = ledger.logs;
    const isFirst = !this.#synced.has(peer);
    const synced = this.#synced.get(peer) ?? new SyncedBuckets();
    if (this.roster.neighbours.has(peer)) this.#synced.set(peer, synced);
    const theirs = await this.loop.ask(peer, { type: 'digests', root: synced.root ?? digests.root });
    if (!theirs) return 'unanswered';
    let isBehind = false;
    let buckets = theirs.flatMap((digest, bucket) =>
      digest !== '' && digest !== digests.buckets[bucket] && !synced.has(bucket, digest) ? bucket : [],
    );
    while (buckets.length > 0) {
      const answer = await this.loop.ask(peer, { type: 'heads', buckets });
      if (!answer || !(await this.puller.pull(peer, answer.heads, (log) => this.#compareAgain(log))))
        return 'unanswered';
      if (!(await askForEndings({ ledger, signer, loop }, peer, buckets.slice(0, answer.covered), answer.heads)))
        return 'unanswered';
      const ahead = answer.heads.filter((head) => this.puller.hasNews(head));
      isBehind ||= ahead.some(({ log, leader }) => [leader, this.ledger.leaderOf(log)].includes(this.signer.did));
      const unsynced = new Set(ahead.map(({ log }) => bucketOf(log)));
      for (const bucket of buckets.slice(0, answer.covered))
        if (!unsynced.has(bucket)) synced.add(bucket, theirs[bucket] as string);
      buckets = buckets.slice(answer.covered);
    }
    // Digests cover heads alone, so they do not show that a neighbour with the same head has been told of an ending.
    if (isFirst) await askForEndings({ ledger, signer, loop }, peer, [...digests.buckets.keys()], []);
    synced.conclude(theirs, digests.buckets);
    return isBehind ? 'behind' : 'caught up';
  }

  /** A neighbour that had nothing to give may have pruned the end of a log that this node has just learnt of. */
  #compareAgain(log: LogId): void {
    for (const synced of this.#synced.values()) synced.forget(bucketOf(log));
  }
}
