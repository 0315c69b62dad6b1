/** One request to a model, tried again for as long as that could help, and no longer. */
import { setTimeout as sleep } from 'node:timers/promises';
import { APICallError, InvalidResponseDataError } from 'ai';
import { raceSignal } from 'race-signal';
import { messageOf, SocietyError } from '../../errors.js';
import { retryAfterMs } from '../retry-after.js';
import { ServerError, serverErrorIn } from './server-error.js';

const TRIES = 4;
/** Each of these takes the whole of the timeout. */
const TRIES_THAT_HANG = 2;
const FIRST_DELAY_MS = 500;
const LONGEST_WAIT_MS = 120_000;

function waitAskedFor({ responseHeaders: headers = {} }: APICallError): number | undefined {
  const exactMs = Number.parseFloat(headers['retry-after-ms'] ?? '');
  return exactMs >= 0 ? exactMs : retryAfterMs(headers['retry-after'], Date.now());
}

/** The error that the server reported with status 200, where the AI SDK saw only a reply that it could not use. */
function reportedIn(error: unknown): ServerError | undefined {
  if (InvalidResponseDataError.isInstance(error)) return serverErrorIn(error.data);
  if (!APICallError.isInstance(error)) return undefined;
  // For such a reply from the Responses API, the SDK gives status 400 and the body already parsed.
  const wasSuccess = error.statusCode === 200 || typeof error.responseBody === 'object';
  return wasSuccess ? serverErrorIn(error.responseBody) : undefined;
}

/** Such a request costs nothing, unlike one whose answer was lost or never came. */
export function wasRefused(error: unknown): boolean {
  return reportedIn(error) !== undefined || (APICallError.isInstance(error) && error.statusCode !== 200);
}

function mayPass(error: unknown): boolean {
  if (error instanceof ServerError) return error.isRetryable;
  // A success that cannot be read was cut short on its way.
  return APICallError.isInstance(error) && (error.isRetryable || error.statusCode === 200);
}

function faultOf(error: unknown): string {
  if (!APICallError.isInstance(error) || error.statusCode === undefined) return messageOf(error);
  const { statusCode, message, responseBody } = error;
  if (statusCode === 200) return `its server's answer cannot be read (${message})`;
  const remedy = { 401: ' Check the key.', 404: " Check the model's ID and the base URL." }[statusCode] ?? '';
  const body = typeof responseBody === 'string' ? responseBody : '';
  // With `data`, the SDK has found the server's own message in the body.
  return `HTTP ${statusCode}.${remedy} ${error.data ? message : `${message} ${body}`}`;
}

/** Settles on time even if the request ignores its signal. */
async function withinTime<T>(request: (signal: AbortSignal) => Promise<T>, ms: number, outer: AbortSignal): Promise<T> {
  outer.throwIfAborted();
  const stop = new AbortController();
  const abort = (): void => stop.abort(outer.reason);
  const timer = setTimeout(() => stop.abort(new SocietyError('timeout', `it gave no answer within ${ms} ms.`)), ms);
  outer.addEventListener('abort', abort);
  try {
    return await raceSignal(request(stop.signal), stop.signal);
  } finally {
    clearTimeout(timer);
    outer.removeEventListener('abort', abort);
  }
}

/** The message of what it throws quotes the server, and has yet to be redacted. */
export async function withRetries<T>(
  request: (signal: AbortSignal) => Promise<T>,
  timeoutMs: number,
  signal: AbortSignal,
): Promise<T> {
  let hangs = 0;
  for (let tries = 1; ; tries++) {
    try {
      return await withinTime(request, timeoutMs, signal);
    } catch (thrown) {
      signal.throwIfAborted();
      const error = reportedIn(thrown) ?? thrown;
      const hasHung = error instanceof SocietyError && error.code === 'timeout';
      const refusal = APICallError.isInstance(thrown) ? thrown : undefined;
      const isWorthRetrying = hasHung ? ++hangs < TRIES_THAT_HANG : mayPass(error);
      const waitMs = (refusal && waitAskedFor(refusal)) ?? FIRST_DELAY_MS * 2 ** (tries - 1) * (1 + Math.random() / 2);
      if (!isWorthRetrying || tries === TRIES || waitMs > LONGEST_WAIT_MS) {
        const wait = waitMs > LONGEST_WAIT_MS ? `, and asks for a wait of ${Math.ceil(waitMs / 1_000)} s` : '';
        const message = `failed${tries > 1 ? ` ${tries} times` : ''}${wait}: ${faultOf(error)}`;
        throw new SocietyError(hasHung ? 'timeout' : 'unavailable', message);
      }
      await sleep(waitMs, undefined, { signal }).catch(() => signal.throwIfAborted());
    }
  }
}
