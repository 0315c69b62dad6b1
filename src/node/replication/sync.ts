/**
 * Catches up on what gossip missed. Two members compare one root hash, then a digest for each bucket of logs, then the
 * heads in the buckets that differ, so the cost follows what is missing and not the size of the room.
 */
import type { Did } from '../../identity/did.js';
import { type Head, outranks } from '../../protocol/commit.js';
import { type AnswerTo, LOGS_PER_PULL, type Query, type QueryOf } from '../../protocol/messages.js';
import { inFrames, type Signed } from '../../protocol/signed.js';
import { bucketOf } from '../../state/digests.js';
import { type Context, randomShare } from '../context.js';
import type { Ledger } from '../log/ledger.js';
import type { Channel } from '../membership/channel.js';
import type { Quotas } from '../projections/quotas.js';
import { Alarm, atMost } from '../shared/timers.js';
import type { Replicator } from './replicator.js';
import { SyncedBuckets } from './synced-buckets.js';

const SYNC_INTERVAL_MS = 2_000;
const CATCH_UP_WAIT_MS = 1_000;
const CATCH_UP_PEERS = 3;
/** An answer stops at the end of the bucket in which it passes this many heads. */
const HEADS_PER_ANSWER = 2_000;

export class Sync {
  readonly #comparing = new Map<Did, Promise<boolean>>();
  readonly #exhausted = new Map<Did, SyncedBuckets>();
  readonly #alarm: Alarm;

  constructor(
    private readonly node: Pick<Context, 'clock' | 'entropy' | 'events'>,
    private readonly ledger: Ledger,
    private readonly channel: Pick<Channel, 'ask' | 'neighbours'>,
    private readonly replicator: Replicator,
    private readonly quotas: Pick<Quotas, 'isWorthPulling'>,
  ) {
    this.#alarm = new Alarm(node.clock, () => {
      for (const peer of this.#someNeighbours(1)) this.with(peer);
    });
  }

  /** Resolves to whether the peer answered throughout. It never rejects. */
  with(peer: Did): Promise<boolean> {
    this.#alarm.within(SYNC_INTERVAL_MS);
    const comparing =
      this.#comparing.get(peer) ??
      this.#compare(peer)
        .catch((error) => Boolean(this.node.events.report(error)))
        .finally(() => this.#comparing.delete(peer));
    this.#comparing.set(peer, comparing);
    return comparing;
  }

  /** For a call that is about to say "there is none", when the news may simply be on its way. */
  catchUp(): Promise<void> {
    const afresh = async (peer: Did): Promise<unknown> => {
      await this.#comparing.get(peer);
      return this.with(peer);
    };
    return atMost(this.node.clock, CATCH_UP_WAIT_MS, Promise.all(this.#someNeighbours(CATCH_UP_PEERS).map(afresh)));
  }

  /** It may come back with other logs under the same digests, restored from before it pruned them. */
  part(peer: Did): void {
    this.#exhausted.delete(peer);
  }

  /** Resolves once the comparisons now under way have ended. */
  async settled(): Promise<void> {
    await Promise.all(this.#comparing.values());
  }

  answer(
    query: QueryOf<'digests' | 'heads' | 'commits' | 'chunk'>,
  ): Promise<AnswerTo<'heads'>> | AnswerTo<Query['type']> {
    const { logs, blobs } = this.ledger;
    switch (query.type) {
      case 'digests':
        return query.root === logs.digests.root ? [] : logs.digests.buckets;
      case 'heads':
        return this.#headsIn(query.buckets);
      case 'commits':
        return inFrames(this.#commitsFor(query)).next().value ?? [];
      case 'chunk':
        return blobs.chunk(query.cid, query.index) ?? null;
    }
  }

  async #headsIn(buckets: readonly number[]): Promise<AnswerTo<'heads'>> {
    const heads: Head[] = [];
    let covered = 0;
    for (const bucket of buckets) {
      if (heads.length >= HEADS_PER_ANSWER) break;
      heads.push(...(await this.ledger.logs.headsIn(bucket)));
      covered++;
    }
    return { covered, heads };
  }

  *#commitsFor({ wants }: QueryOf<'commits'>): Generator<Signed> {
    for (const { log, from } of wants) yield* this.ledger.logs.signedFrom(log, from);
  }

  #someNeighbours(count: number): Did[] {
    const all = [...this.channel.neighbours];
    const start = Math.floor(randomShare(this.node.entropy) * all.length);
    return [...all.slice(start), ...all.slice(0, start)].slice(0, count);
  }

  async #compare(peer: Did): Promise<boolean> {
    const { logs } = this.ledger;
    const { digests } = logs;
    const exhausted = this.#exhausted.get(peer) ?? new SyncedBuckets();
    if (this.channel.neighbours.has(peer)) this.#exhausted.set(peer, exhausted);
    const theirs = await this.channel.ask(peer, { type: 'digests', root: exhausted.root ?? digests.root });
    if (!theirs) return false;
    let buckets = theirs.flatMap((digest, bucket) =>
      digest !== '' && digest !== digests.buckets[bucket] && !exhausted.has(bucket, digest) ? bucket : [],
    );
    while (buckets.length > 0) {
      const answer = await this.channel.ask(peer, { type: 'heads', buckets });
      if (!answer || !(await this.#pull(peer, answer.heads))) return false;
      const ahead = answer.heads.filter((head) => outranks(head, logs.lastKnown(head.log)));
      const unspent = new Set(ahead.map(({ log }) => bucketOf(log)));
      for (const bucket of buckets.slice(0, answer.covered))
        if (!unspent.has(bucket)) exhausted.add(bucket, theirs[bucket] as string);
      buckets = buckets.slice(answer.covered);
    }
    exhausted.conclude(theirs, digests.buckets);
    return true;
  }

  async #pull(peer: Did, heads: readonly Head[]): Promise<boolean> {
    const { logs, setAside } = this.ledger;
    const isWanted = (head: Head): boolean =>
      !setAside.has(head.log) && outranks(head, logs.lastKnown(head.log)) && this.quotas.isWorthPulling(head);
    const tips = (batch: Head[]): string => batch.map(({ log }) => logs.head(log)?.hash).join();

    for (let wanted = heads.filter(isWanted); wanted.length > 0; wanted = wanted.filter(isWanted)) {
      const batch = wanted.slice(0, LOGS_PER_PULL);
      const before = tips(batch);
      // A head that wins without being longer is on another branch, and its own commit is what shows that.
      const wants = batch.map(({ log, seq }) => ({ log, from: Math.min(seq, (logs.lastKnown(log)?.seq ?? -1) + 1) }));
      const commits = await this.channel.ask(peer, { type: 'commits', wants });
      if (!commits) return false;
      await this.replicator.receive(commits, peer);
      // A log that will not move, for want of a blob perhaps, must not hold up those behind it.
      if (tips(batch) === before) wanted = wanted.slice(commits.length === 0 ? batch.length : 1);
    }
    return true;
  }
}
