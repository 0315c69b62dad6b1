/** The `fetch` that the provider packages are given. */
import { Agent, fetch as undiciFetch } from 'undici';
import { messageOf } from '../../errors.js';
import { NO_TIMEOUTS, proxiedFetch, proxyFor } from '../proxy.js';

type Fetch = typeof globalThis.fetch;

const dispatcher = new Agent(NO_TIMEOUTS);
const direct = ((url: URL, init?: object) => undiciFetch(url, { ...init, dispatcher })) as unknown as Fetch;

const rootCause = (error: unknown): unknown => (error instanceof Error && error.cause ? rootCause(error.cause) : error);

export const modelFetch: Fetch = async (target, init = {}) => {
  const url = new URL(String(target));
  if (proxyFor(url) === undefined) return proxiedFetch(url, init, direct);
  return proxiedFetch(url, init).catch((error: unknown) => {
    init.signal?.throwIfAborted();
    // The AI SDK retries an error of this form, and shows its cause.
    throw new TypeError('fetch failed', { cause: new Error(`through the proxy: ${messageOf(rootCause(error))}`) });
  });
};
