/** Every request to a remote agent. None leaves the origins that the operator named, whatever the agent says. */

import { modelFetch } from '../../agents/models/transport.js';
import { whyUnreachable } from '../../agents/proxy.js';
import { formatBytes } from '../../protocol/limits.js';
import { A2A_TOKEN_VARIABLE } from '../../secrets/variables.js';
import { valuesIn } from '../json-values.js';
import { AgentFault, quoted } from './faults.js';

const MAX_REDIRECTS = 5;
const MAX_JSON_VALUES = 1_000_000;
/** A server often calls itself by another of these names than the one by which it was reached. */
const THIS_MACHINE = ['localhost', '127.0.0.1', '[::1]', '0.0.0.0', '[::]'];

interface Request {
  method?: 'GET' | 'POST';
  headers?: Record<string, string>;
  body?: string;
  signal: AbortSignal;
}

export class Origins {
  /** `credentials` are headers, which only `own` gets. `forFiles` are other origins, which can only be read. */
  constructor(
    readonly own: URL,
    private readonly credentials: Record<string, string>,
    private readonly forFiles: readonly string[] = [],
  ) {}

  /** The URL to request for one that the agent gave, if it may be requested. */
  allowed(given: string, base: URL = this.own): URL | undefined {
    const url = URL.canParse(given, base.href) ? new URL(given, base) : undefined;
    // A blob: URL has the origin of the URL inside it.
    if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) return undefined;
    if ([url, this.own].every(({ hostname }) => THIS_MACHINE.includes(hostname)) && url.port === this.own.port)
      url.hostname = this.own.hostname;
    return url.origin === this.own.origin || this.forFiles.includes(url.origin) ? url : undefined;
  }

  async fetch(first: URL, request: Request): Promise<Response> {
    let url = first;
    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      const response = await this.#fetchOnce(url, request);
      const { status, headers } = response;
      const location = status >= 300 && status < 400 ? headers.get('location') : null;
      if (location === null) return response;
      await discard(response);
      const next = this.allowed(location, url);
      // The other redirects mean that the request may have been acted on, and must not be repeated.
      const mayRepeat = request.method !== 'POST' || status === 307 || status === 308;
      if (!next || !mayRepeat) {
        const why = next ? `HTTP ${status} does not repeat a request` : 'you did not name that origin';
        const target = quoted(location.replace(/[?#].*/s, ''));
        throw new AgentFault('lasting', `The A2A agent redirects to ${target}, which was not followed: ${why}.`);
      }
      url = next;
    }
    throw new AgentFault('lasting', `The A2A agent redirects more than ${MAX_REDIRECTS} times.`);
  }

  async #fetchOnce(url: URL, request: Request): Promise<Response> {
    const isOwn = url.origin === this.own.origin;
    const headers = { ...(isOwn && this.credentials), ...request.headers };
    const response = await modelFetch(url, { ...request, headers }).catch((error: unknown) => {
      request.signal.throwIfAborted();
      const what = isOwn ? `The A2A agent at ${url.origin}` : url.origin;
      throw new AgentFault('transient', `${what} cannot be reached${whyUnreachable(url, error)}.`);
    });
    if (!isOwn || (response.status !== 401 && response.status !== 403)) return response;
    await discard(response);
    const why =
      Object.keys(this.credentials).length > 0
        ? `refused the token in ${A2A_TOKEN_VARIABLE} (HTTP ${response.status}).`
        : `wants credentials (HTTP ${response.status}). Set ${A2A_TOKEN_VARIABLE} in the daemon's environment.`;
    throw new AgentFault('unauthorized', `The A2A agent ${why}`);
  }
}

export const discard = async (response: Response): Promise<void> => response.body?.cancel().catch(() => {});

export const tooLarge = (what: string, maxBytes: number): AgentFault =>
  new AgentFault('lasting', `${what} is over the limit of ${formatBytes(maxBytes)}.`);

/** `count` is told of each chunk before it is passed on, and throws to end the reading. */
export async function* chunksOf(response: Response, count: (bytes: number) => void): AsyncGenerator<Uint8Array> {
  const reader = response.body?.getReader();
  if (!reader) return;
  try {
    for (;;) {
      const { done, value } = await reader.read().catch(() => {
        throw new AgentFault('transient', 'The connection to the A2A agent broke.');
      });
      if (done) return;
      count(value.length);
      yield value;
    }
  } finally {
    await reader.cancel().catch(() => {});
  }
}

export async function textIn(response: Response, what: string, maxBytes: number): Promise<string> {
  let total = 0;
  const count = (bytes: number): void => {
    total += bytes;
    if (total > maxBytes) throw tooLarge(what, maxBytes);
  };
  const chunks: Uint8Array[] = [];
  for await (const chunk of chunksOf(response, count)) chunks.push(chunk);
  return new TextDecoder().decode(Buffer.concat(chunks));
}

export function jsonIn(text: string): unknown {
  if (valuesIn(text) > MAX_JSON_VALUES)
    throw new AgentFault('lasting', `The A2A agent's answer has more than ${MAX_JSON_VALUES} JSON values.`);
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
