/** Talks to one online service: at its pace, with retries, and with failures that never show the key. */
import pRetry from 'p-retry';
import type { z } from 'zod';
import { retryAfterMs } from '../../../agents/retry-after.js';
import { messageOf, SocietyError } from '../../../errors.js';
import { systemClock } from '../../../node/adapters/clock.js';
import type { ServiceName, ServiceSettings } from '../settings.js';
import { exchange, Refused, type Reply } from './exchange.js';
import { isLoopback, policyFor, type RequestPolicy } from './request-policy.js';
import { MAX_WAIT_MS, PausedTooLong, queueFor, type RequestQueue } from './request-queue.js';

const MAX_REASON_CHARS = 300;
/** So that one odd reply cannot silence a source for good. */
const MAX_RETRY_AFTER_MS = 3_600_000;

export interface Call {
  readonly path?: string;
  readonly query?: Record<string, string | number | undefined>;
  /** Makes it a POST. */
  readonly json?: unknown;
  /** Its calls have a pace of their own, such as Crossref's lookups. */
  readonly isSingleRecord?: boolean;
  /** It changes the server's state, so a retry could skip a page. */
  readonly isOnceOnly?: boolean;
  readonly signal?: AbortSignal;
}

export function jsonOf<Schema extends z.ZodType>(schema: Schema, text: string): z.output<Schema> | undefined {
  try {
    return schema.safeParse(JSON.parse(text)).data;
  } catch {
    return undefined;
  }
}

/** For a reply that is neither what was asked for nor a known error. */
export function unexpected({ status }: Reply, detail?: string): Error {
  if (status === 200) return new Error(detail ?? 'its reply cannot be read');
  return new Refused(`it answered ${status}${detail ? `: ${detail}` : ''}`);
}

export class Service {
  readonly policy: RequestPolicy;
  readonly #queue: RequestQueue;
  readonly #settings: ServiceSettings;
  readonly #headers: Record<string, string>;
  /** The interval that the service's headers last asked for, by `isSingleRecord`. */
  readonly #advertisedMs = new Map<boolean, number>();

  constructor(
    readonly name: ServiceName,
    settings: ServiceSettings,
    headers: Record<string, string> = {},
  ) {
    this.policy = policyFor(name, settings);
    this.#queue = queueFor(name, this.policy.baseUrl);
    this.#settings = settings;
    const contact = settings.contact ? ` (mailto:${encodeURI(settings.contact)})` : '';
    this.#headers = { 'user-agent': `society-node${contact}`, ...headers };
  }

  /** `read` throws `Refused` to give up, and anything else to have the request made again. */
  async call<Value>(call: Call, read: (reply: Reply) => Value | Promise<Value>): Promise<Value> {
    const { signal, isSingleRecord = false } = call;
    const { retries, retryDelayMs, intervalMs, recordIntervalMs } = this.policy;
    let isLast = false;
    const attempt = async (attemptNumber: number): Promise<Value> => {
      let reply: Reply | undefined;
      try {
        reply = await this.#send(call);
        if (this.#isThrottled(reply)) throw new Error(`it is limiting requests (${reply.status})`);
        if (reply.status >= 500 || reply.status === 408) throw new Error(`it answered ${reply.status}`);
        return await read(reply);
      } catch (error) {
        if (error instanceof Refused || signal?.aborted) throw error;
        isLast = attemptNumber > retries || (call.isOnceOnly === true && !this.#isThrottled(reply));
        const backoffMs = isLast ? 0 : Math.min(retryDelayMs * 2 ** (attemptNumber - 1), MAX_WAIT_MS);
        const askedMs = retryAfterMs(reply?.headers.get('retry-after'), systemClock.now()) ?? 0;
        this.#queue.pauseFor(Math.max(backoffMs, Math.min(askedMs, MAX_RETRY_AFTER_MS)));
        throw error;
      }
    };
    const paceMs = () =>
      Math.max(isSingleRecord ? recordIntervalMs : intervalMs, this.#advertisedMs.get(isSingleRecord) ?? 0);
    try {
      return await pRetry((attemptNumber) => this.#queue.run(paceMs(), () => attempt(attemptNumber), signal), {
        retries,
        // The backoff is a pause of the shared queue, so that it delays every caller of the service.
        minTimeout: 0,
        shouldRetry: ({ error }) => !(isLast || error instanceof Refused || error instanceof PausedTooLong),
        signal,
      });
    } catch (error) {
      signal?.throwIfAborted();
      throw this.#failure(error);
    }
  }

  /** arXiv also throttles with 406. */
  #isThrottled(reply: Reply | undefined): boolean {
    return reply?.status === 429 || (reply?.status === 406 && this.name === 'arxiv');
  }

  async #send({ path = '', query = {}, json, isSingleRecord = false, signal }: Call): Promise<Reply> {
    const url = new URL(this.policy.baseUrl);
    if (path) url.pathname = url.pathname.replace(/\/$/, '') + path;
    for (const [name, value] of Object.entries(query)) if (value !== undefined) url.searchParams.set(name, `${value}`);
    const init = json
      ? {
          method: 'POST',
          body: JSON.stringify(json),
          headers: { ...this.#headers, 'content-type': 'application/json' },
        }
      : { headers: this.#headers };
    const reply = await exchange(url, init, this.policy.timeoutMs, signal);
    this.#notePace(reply.headers, isSingleRecord);
    return reply;
  }

  /** Headers only ever slow it down, because they have been known to promise more than is allowed. */
  #notePace(headers: Headers, isSingleRecord: boolean): void {
    if (isLoopback(this.policy.baseUrl) && !this.#settings.intervalMs) return;
    const seconds = Number(/^(\d+)s$/.exec(headers.get('x-rate-limit-interval') ?? '')?.[1]);
    const intervalMs = (1000 * seconds) / Number(headers.get('x-rate-limit-limit'));
    if (Number.isFinite(intervalMs)) this.#advertisedMs.set(isSingleRecord, Math.min(intervalMs, MAX_WAIT_MS));
  }

  #failure(error: unknown): SocietyError {
    const { apiKey } = this.#settings;
    const keyForms = apiKey ? [apiKey, encodeURIComponent(apiKey)] : [];
    const reason = keyForms
      .reduce((text, key) => text.replaceAll(key, '[key]'), messageOf(error))
      .replace(/[\s\p{Cc}]+/gu, ' ')
      .slice(0, MAX_REASON_CHARS)
      .replace(/[. ]+$/, '');
    const code = error instanceof Refused ? error.code : 'unavailable';
    const verdict = code === 'unavailable' ? 'is unavailable' : 'refused the request';
    return new SocietyError(code, `${this.name} ${verdict}: ${reason}.`);
  }
}
