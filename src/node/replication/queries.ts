/** Answers members' queries, as far as each has not asked too many, has too many open, or has been sent too much. */

import type { Did } from '../../identity/did.js';
import { encode } from '../../protocol/codec.js';
import { blobsOf, type Head } from '../../protocol/commit.js';
import { isFileCid } from '../../protocol/content.js';
import { BOUNDS, LIMITS, type QueryBounds } from '../../protocol/limits.js';
import type { AnswerTo, Query, QueryOf } from '../../protocol/messages.js';
import { inFrames, type Signed } from '../../protocol/signed.js';
import type { Signer } from '../../protocol/signer.js';
import { type Consent, hasDeputies } from '../../protocol/succession.js';
import type { LedgerView } from '../log/ledger.js';
import type { Time } from '../ports/index.js';
import { ByteBudget } from '../shared/byte-budget.js';
import { RateLimiter } from '../shared/rate-limiter.js';
import type { Self } from '../shared/self.js';
import type { BlobFetcher } from './blob-fetcher.js';
import { endingsFor } from './endings.js';
import type { Loop } from './inputs.js';
import type { Replicator } from './replicator.js';
import type { Snapshots } from './snapshots.js';
import type { Sync } from './sync.js';

/** An answer stops at the end of the bucket in which it passes this many heads. */
const HEADS_PER_ANSWER = 2_000;

const limitersOf = (time: Time, { queries, answerBytes }: QueryBounds) => ({
  queries: new RateLimiter(time, queries),
  answerBytes: new RateLimiter(time, answerBytes),
});

export class QueryServer {
  readonly #direct: ReturnType<typeof limitersOf>;
  readonly #relayed: ReturnType<typeof limitersOf>;
  /** Queries that read a whole bucket or log. */
  readonly #openCostly = new ByteBudget(BOUNDS.openCostlyQueries);

  constructor(
    time: Time,
    private readonly self: Self,
    private readonly signer: Signer,
    private readonly ledger: LedgerView,
    private readonly loop: Loop,
    private readonly sync: Sync,
    private readonly replicator: Replicator,
    private readonly blobs: BlobFetcher,
    private readonly snapshots: Snapshots,
  ) {
    this.#direct = limitersOf(time, BOUNDS.neighbour);
    this.#relayed = limitersOf(time, BOUNDS.relayed);
  }

  /** `from` is authenticated only if `isDirect`, so all relayed queries share one account. */
  async answer(
    { id, query }: { id: string; query: Exclude<Query, { type: 'output' }> },
    from: Did,
    isDirect: boolean,
  ): Promise<void> {
    const [{ queries, answerBytes }, account] = isDirect ? [this.#direct, from] : [this.#relayed, 'relayed'];
    if (answerBytes.isInDebt(account) || !queries.take(account)) return;
    if (query.type === 'manifest' || (query.type === 'chunk' && isFileCid(query.cid))) {
      // Charged before the disk is read, so that a flood of queries cannot have more than that in memory.
      answerBytes.charge(account, LIMITS.blobChunkBytes);
      const { answer, repair } = await this.blobs.files.serve(query);
      await Promise.all([this.loop.submit('send', from, { type: 'answer', id, answer }), repair]);
      return;
    }
    let answer: unknown;
    if (query.type === 'heads' || query.type === 'hold' || query.type === 'snapshot') {
      if (!this.#openCostly.hold(account, 1)) return;
      if (query.type === 'snapshot') answer = await this.snapshots.answer(query, account);
      else
        answer = await (query.type === 'heads' ? this.#headsIn(query.buckets) : this.#consent(query, from, isDirect));
      this.#openCostly.release(account, 1);
    } else {
      answer = this.#read(query);
    }
    answerBytes.charge(account, encode({ answer }).length);
    await this.loop.submit('send', from, { type: 'answer', id, answer });
    if (query.type === 'fork') await this.replicator.complete(this.signer.openCommits([query.head]), from);
  }

  #read(query: QueryOf<'digests' | 'commits' | 'chunk' | 'endings' | 'fork'>): AnswerTo<Query['type']> {
    const { logs, blobs } = this.ledger;
    if (query.type === 'digests') return query.root === logs.digests.root ? [] : [...logs.digests.buckets];
    if (query.type === 'fork') return null;
    if (query.type === 'endings') return endingsFor(this.ledger, query);
    if (query.type === 'chunk')
      return blobs.chunk(query.cid, query.index) ?? logs.snapshots.data.chunk(query.cid, query.index) ?? null;
    return inFrames(this.#commitsFor(query)).next().value ?? [];
  }

  *#commitsFor({ wants }: QueryOf<'commits'>): Generator<Signed> {
    for (const { log, from } of wants) yield* this.ledger.logs.signedFrom(log, from);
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

  /** The successor's side of a handover: it catches up, fetches every blob, syncs its disk and signs for having done so. */
  async #consent({ log, seq }: QueryOf<'hold'>, from: Did, isDirect: boolean): Promise<AnswerTo<'hold'>> {
    const { self, ledger } = this;
    if ((ledger.logs.head(log)?.seq ?? -1) < seq) await (isDirect ? this.sync.with(from) : this.sync.catchUp());
    if (ledger.stateOf(log) === 'pruned') return { objection: 'it has pruned the log' };
    if (ledger.isHeld) return { objection: 'another copy of it is running' };
    if (ledger.stateOf(log) === 'unsupported') return { objection: 'it lacks a feature that the log requires' };
    const head = ledger.logs.head(log);
    if (!head || head.seq < seq) return {};
    if (!self.trusts(head.leader)) return { objection: 'it does not trust the leader' };
    const voters = ledger.logs.voters(log);
    if (hasDeputies(voters) && !self.trusts(voters[0] as Did)) return { objection: 'it does not trust the creator' };
    if (!(await this.blobs.fetchAll([...ledger.logs.bodiesFrom(log, ledger.logs.start(log))].flatMap(blobsOf), [from])))
      return {};
    await this.loop.submit('flush');
    const consent: Consent = { by: self.did, log, seq: head.seq, handover: head.handovers + 1 };
    return { consent: this.signer.sign('consent', consent), hash: head.hash };
  }
}
