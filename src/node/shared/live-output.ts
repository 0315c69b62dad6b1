/**
 * The output of this agent's attempts, for the members who ask for it. A follower asks for what comes after the offset
 * that it has reached, so nothing is queued for it, and one that is slow costs nothing.
 */
import type { Did } from '../../identity/did.js';
import { BOUNDS, OUTPUT_LIMITS } from '../../protocol/limits.js';
import type { AnswerTo, QueryOf } from '../../protocol/messages.js';
import { type AttemptName, type Excerpt, keyOfAttempt } from '../../protocol/output.js';
import type { Signer } from '../../protocol/signer.js';
import type { Cancel, Clock } from '../ports/index.js';
import { ByteBudget } from './byte-budget.js';
import { excerptOf, KeptOutput } from './kept-output.js';
import type { OutputBatch } from './output-pacer.js';
import { RateLimiter } from './rate-limiter.js';
import type { Watch } from './watch.js';

/** A follower may hear that an attempt has ended before it gets the transcript, so the output stays for a while. */
const ENDED_KEPT_MS = 60_000;
const ENDED_KEPT_BYTES = 16 * OUTPUT_LIMITS.keptBytes;
/** What an ended attempt or an answer counts as, at least. */
const MIN_CHARGE_BYTES = 1_024;
const DEBT_CHECK_MS = 100;

export interface OpenOutput {
  readonly kept: KeptOutput;
  add(batch: OutputBatch): void;
  end(): void;
}

export class LiveOutput {
  readonly #running = new Map<string, KeptOutput>();
  /** Oldest first. */
  readonly #ended = new Map<string, { kept: KeptOutput; cancelTimer: Cancel }>();
  #endedBytes = 0;
  readonly #openQueries = new ByteBudget(BOUNDS.openOutputQueries);
  readonly #sent: Record<'direct' | 'relayed', RateLimiter>;

  constructor(
    private readonly clock: Clock,
    private readonly watch: Watch,
    private readonly signer: Signer,
  ) {
    this.#sent = {
      direct: new RateLimiter(clock, BOUNDS.outputBytes),
      relayed: new RateLimiter(clock, BOUNDS.relayedOutputBytes),
    };
  }

  open(attempt: AttemptName): OpenOutput {
    const [key, kept] = [keyOfAttempt(attempt), new KeptOutput()];
    this.#running.set(key, kept);
    return {
      kept,
      add: (batch) => {
        kept.add(batch);
        this.watch.changed(key);
      },
      end: () => this.#end(key, kept),
    };
  }

  /** Undefined if the attempt has written nothing, or its output is no longer in memory. */
  async read(query: QueryOf<'output'>): Promise<Excerpt | undefined> {
    await this.#untilAnswerable(query);
    return this.#excerptFor(query);
  }

  /** `from` is authenticated only if `isDirect`, so all relayed queries share one account. Undefined if it is ignored. */
  async answer(query: QueryOf<'output'>, from: Did, isDirect: boolean): Promise<AnswerTo<'output'> | undefined> {
    const [sent, account] = isDirect ? [this.#sent.direct, from] : [this.#sent.relayed, 'relayed'];
    if (!this.#openQueries.hold(account, 1)) return undefined;
    const giveUpAt = this.clock.monotonic() + OUTPUT_LIMITS.waitMs;
    await this.#untilAnswerable(query);
    while (sent.isInDebt(account) && this.clock.monotonic() < giveUpAt) await this.watch.pause(DEBT_CHECK_MS);
    this.#openQueries.release(account, 1);
    if (sent.isInDebt(account)) return undefined;

    const excerpt = this.#excerptFor(query);
    sent.charge(account, Math.max(MIN_CHARGE_BYTES, excerpt?.bytes.length ?? 0));
    const { chain, step, grant, started_at } = query;
    const body = excerpt && { by: this.signer.did, chain, step, grant, started_at, ...excerpt };
    return body ? this.signer.sign('output', body) : null;
  }

  async #untilAnswerable(query: QueryOf<'output'>): Promise<void> {
    const key = keyOfAttempt(query);
    const isAnswerable = (): boolean =>
      query.until === 'end' ? !this.#running.has(key) : (this.#keptAt(key)?.written ?? 0) > query.from;
    const timeoutMs = Math.min(query.waitMs, OUTPUT_LIMITS.waitMs);
    await this.watch.until(key, () => isAnswerable() || timeoutMs === 0 || undefined, { timeoutMs });
  }

  #keptAt(key: string): KeptOutput | undefined {
    return this.#running.get(key) ?? this.#ended.get(key)?.kept;
  }

  /** A copy, since the kept bytes move as more come. */
  #excerptFor(query: QueryOf<'output'>): Excerpt | undefined {
    const kept = this.#keptAt(keyOfAttempt(query));
    const excerpt = kept && excerptOf(kept, query.from);
    return excerpt && { ...excerpt, bytes: new Uint8Array(excerpt.bytes) };
  }

  #end(key: string, kept: KeptOutput): void {
    this.#running.delete(key);
    this.#forget(key);
    this.#ended.set(key, { kept, cancelTimer: this.clock.after(ENDED_KEPT_MS, () => this.#forget(key)) });
    this.#endedBytes += MIN_CHARGE_BYTES + kept.memoryBytes;
    for (const oldest of this.#ended.keys()) {
      if (this.#endedBytes <= ENDED_KEPT_BYTES) break;
      this.#forget(oldest);
    }
    this.watch.changed(key);
  }

  #forget(key: string): void {
    const ended = this.#ended.get(key);
    if (!ended) return;
    ended.cancelTimer();
    this.#ended.delete(key);
    this.#endedBytes -= MIN_CHARGE_BYTES + ended.kept.memoryBytes;
  }
}
