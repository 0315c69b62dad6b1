/** One request to a model, with a timeout, and with retries for the failures that may be temporary. */
import { setTimeout as sleep } from 'node:timers/promises';
import { APICallError, InvalidResponseDataError } from 'ai';
import pRetry, { type RetryContext } from 'p-retry';
import { raceSignal } from 'race-signal';
import { messageOf, SocietyError } from '../../errors.js';
import { retryAfterMs } from '../retry-after.js';
import { ServerError, serverErrorIn } from './server-error.js';

const TRIES = 4;
/** Fewer, because each try that times out takes the whole timeout. */
const MAX_TIMEOUTS = 2;
const FIRST_DELAY_MS = 500;
const LONGEST_WAIT_MS = 120_000;

const REMEDIES: Record<number, string> = { 401: ' Check the key.', 404: " Check the model's ID and the base URL." };
/** As llama.cpp, vLLM, OpenAI and Anthropic word it. */
const PROMPT_TOO_LONG = /exceeds the (?:available )?context|maximum context length|prompt is too long/i;
const SHORTEN = ' Give the server a longer context, or lower --max-input-chars to about twice its tokens.';

function waitAskedFor(error: unknown): number | undefined {
  const headers = (APICallError.isInstance(error) && error.responseHeaders) || {};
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

/** A refused request costs nothing, unlike one whose answer was lost or never came. */
export function wasRefused(error: unknown): boolean {
  return reportedIn(error) !== undefined || (APICallError.isInstance(error) && error.statusCode !== 200);
}

const isTimeout = (error: unknown): boolean => error instanceof SocietyError && error.code === 'timeout';

function isTemporary(error: unknown): boolean {
  if (error instanceof ServerError) return error.isRetryable;
  // A success that cannot be read was cut short on its way.
  return APICallError.isInstance(error) && (error.isRetryable || error.statusCode === 200);
}

function faultOf(error: unknown): string {
  if (!APICallError.isInstance(error) || error.statusCode === undefined) return messageOf(error);
  const { statusCode, message, responseBody } = error;
  if (statusCode === 200) return `its server's answer cannot be read (${message})`;
  const remedy = PROMPT_TOO_LONG.test(message) ? SHORTEN : (REMEDIES[statusCode] ?? '');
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
  let tries = 0;
  let timeouts = 0;
  async function shouldRetry({ error }: RetryContext): Promise<boolean> {
    const askedMs = waitAskedFor(error) ?? 0;
    const mayHelp = isTimeout(error) ? ++timeouts < MAX_TIMEOUTS : isTemporary(reportedIn(error) ?? error);
    if (!mayHelp || tries === TRIES || askedMs > LONGEST_WAIT_MS) return false;
    await sleep(askedMs, undefined, { signal });
    return true;
  }
  try {
    return await pRetry(
      (attemptNumber) => {
        tries = attemptNumber;
        return withinTime(request, timeoutMs, signal);
      },
      {
        retries: TRIES - 1,
        minTimeout: FIRST_DELAY_MS,
        randomize: true,
        signal,
        shouldRetry,
        // A wait that the server asks for replaces the backoff, which p-retry skips for a retry that it does not count.
        shouldConsumeRetry: ({ error }) => waitAskedFor(error) === undefined,
      },
    );
  } catch (error) {
    signal.throwIfAborted();
    const askedMs = waitAskedFor(error) ?? 0;
    const wait = askedMs > LONGEST_WAIT_MS ? `, and asks for a wait of ${Math.ceil(askedMs / 1_000)} s` : '';
    const message = `failed${tries > 1 ? ` ${tries} times` : ''}${wait}: ${faultOf(reportedIn(error) ?? error)}`;
    throw new SocietyError(isTimeout(error) ? 'timeout' : 'unavailable', message);
  }
}
