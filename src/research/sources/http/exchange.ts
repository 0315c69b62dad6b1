/** One request and its reply, bounded in time and in size. */
import { proxiedFetch, whyUnreachable } from '../../../agents/proxy.js';
import { systemClock } from '../../../node/adapters/clock.js';

export const MAX_REPLY_BYTES = 32 * 2 ** 20;
const MAX_REDIRECTS = 3;

export interface Reply {
  readonly status: number;
  readonly headers: Headers;
  readonly text: string;
}

/** Asking again would give the same. `invalid_input` blames the request, and `unavailable` the service or the key. */
export class Refused extends Error {
  constructor(
    message: string,
    readonly code: 'invalid_input' | 'unavailable' = 'unavailable',
  ) {
    super(message);
  }
}

async function textOf({ body }: Response): Promise<string> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of body ?? []) {
    bytes += chunk.length;
    if (bytes > MAX_REPLY_BYTES) throw new Refused(`its reply is over ${MAX_REPLY_BYTES / 2 ** 20} MiB`);
    chunks.push(chunk);
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}

/** Follows a redirect only within the service, so that a key never goes anywhere else. */
async function send(url: URL, init: RequestInit, redirects = 0): Promise<Reply> {
  const response = await proxiedFetch(url, init);
  const { status, headers } = response;
  const text = await textOf(response);
  const location = status >= 300 && status < 400 ? headers.get('location') : null;
  if (location === null) return { status, headers, text };
  const next = new URL(location, url);
  if (next.origin !== url.origin) throw new Refused(`it redirects to ${next.origin}, which is not its base URL`);
  if (redirects >= MAX_REDIRECTS) throw new Refused('it redirects too often');
  return send(next, init, redirects + 1);
}

export async function exchange(url: URL, init: RequestInit, timeoutMs: number, signal?: AbortSignal): Promise<Reply> {
  const ending = new AbortController();
  const abort = (): void => ending.abort(signal?.reason);
  const cancel = systemClock.after(timeoutMs, () => ending.abort(new Error(`no reply within ${timeoutMs} ms`)));
  signal?.addEventListener('abort', abort, { once: true });
  try {
    return await send(url, { ...init, signal: ending.signal });
  } catch (error) {
    ending.signal.throwIfAborted();
    if (error instanceof Refused) throw error;
    throw new Error(`it cannot be reached${whyUnreachable(url, error)}`);
  } finally {
    cancel();
    signal?.removeEventListener('abort', abort);
  }
}
