/** Holds spans until the collector takes them. It has one request open at a time, and never makes its caller wait. */
import type { Clock } from '../node/ports/clock.js';
import { Alarm, atMost } from '../node/shared/timers.js';
import { NOT_EXPORTED } from './settings.js';
import type { Collector, Span } from './span.js';

export const QUEUED_SPANS = 8_192;
export const FLUSH_MS = 2_000;
const BATCH_SPANS = 512;
const GATHER_MS = 500;
const FIRST_RETRY_MS = 1_000;
const LONGEST_RETRY_MS = 30_000;
/** A collector that keeps failing and recovering gives a warning at most this often. */
const QUIET_MS = 3_600_000;

export class SpanQueue {
  /** Oldest first, with those of the open request. */
  readonly #spans: Span[] = [];
  readonly #alarm: Alarm;
  #request: Promise<void> | undefined;
  /** 0 while the collector works. */
  #retryMs = 0;
  #warnedAt: number | undefined;
  #isClosing = false;

  constructor(
    private readonly collector: Collector,
    private readonly clock: Clock,
    private readonly warn: (message: string) => void,
  ) {
    this.#alarm = new Alarm(clock, () => void this.#send());
  }

  add(span: Span): void {
    if (this.#spans.length < QUEUED_SPANS) this.#spans.push(span);
    else this.#warnOnce('the collector is too slow, so some spans were dropped');
    if (this.#retryMs === 0) this.#schedule();
  }

  async close(): Promise<void> {
    this.#isClosing = true;
    this.#alarm.clear();
    await atMost(this.clock, FLUSH_MS, this.#flush());
    if (this.#spans.splice(0).length > 0) this.#warnOnce('the collector did not answer before the node stopped');
    this.collector.close();
  }

  async #flush(): Promise<void> {
    await this.#request;
    while (this.#spans.length > 0) {
      await this.#send();
      if (this.#retryMs > 0) return;
    }
  }

  #schedule(): void {
    if (this.#request || this.#isClosing || this.#spans.length === 0) return;
    this.#alarm.within(this.#retryMs || (this.#spans.length < BATCH_SPANS ? GATHER_MS : 0));
  }

  #send(): Promise<void> {
    const batch = this.#spans.slice(0, BATCH_SPANS);
    this.#request = this.collector.send(batch).then((failure) => {
      this.#request = undefined;
      if (failure) this.#warnOnce(failure.reason);
      else if (this.clock.monotonic() - (this.#warnedAt ?? 0) > QUIET_MS) this.#warnedAt = undefined;
      if (failure?.isRetryable) {
        this.#retryMs = Math.min(2 * this.#retryMs || FIRST_RETRY_MS, LONGEST_RETRY_MS);
      } else {
        this.#retryMs = 0;
        this.#spans.splice(0, batch.length);
      }
      this.#schedule();
    });
    return this.#request;
  }

  #warnOnce(reason: string): void {
    if (this.#warnedAt !== undefined) return;
    this.#warnedAt = this.clock.monotonic();
    this.warn(`${NOT_EXPORTED}${reason}. Steps are not affected.`);
  }
}
