/** Reads one file from a model hub. No token is ever sent: the models are public, and the hub may be anyone's mirror. */
import { setTimeout as sleep } from 'node:timers/promises';
import { proxiedFetch, whyUnreachable } from '../../agents/proxy.js';
import { SocietyError } from '../../errors.js';
import type { LocalModel, ModelFile } from './catalogue.js';

const HUB = 'https://huggingface.co';
const MAX_REDIRECTS = 10;
const STALL_MS = 60_000;
/** In a row, with nothing new received. */
const MAX_FAILURES = 3;
const RETRY_DELAY_MS = 300;

/** Another try would get the same answer. */
class Refusal extends Error {}

/** No message quotes the variable, which may hold a password. */
export function urlOf({ repository, revision }: LocalModel, { path }: ModelFile): URL {
  const given = process.env.HF_ENDPOINT?.trim() || HUB;
  const hub = URL.canParse(given) ? new URL(given) : undefined;
  if (!hub || !/^https?:$/.test(hub.protocol) || hub.username || hub.password || hub.search) {
    throw new SocietyError('invalid_input', `HF_ENDPOINT must be a URL such as ${HUB}, with no password or query.`);
  }
  return new URL(`${hub.origin}${hub.pathname.replace(/\/+$/, '')}/${repository}/resolve/${revision}/${path}`);
}

/** The hub redirects large files to another host, which may need another proxy. */
async function request(first: URL, from: number, signal: AbortSignal): Promise<Response> {
  const headers = { 'accept-encoding': 'identity', ...(from > 0 && { range: `bytes=${from}-` }) };
  let url = first;
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const response = await proxiedFetch(url, { headers, signal }).catch((error: unknown) => {
      throw new Error(`${url.host} cannot be reached${whyUnreachable(url, error)}`);
    });
    if (response.ok) return response;
    await response.body?.cancel();
    const { status } = response;
    const location = response.headers.get('location');
    if (status >= 400 || !location || !URL.canParse(location, url.href)) {
      throw new (status === 429 || status >= 500 ? Error : Refusal)(`${url.host} answered with HTTP ${status}`);
    }
    url = new URL(location, url);
  }
  throw new Refusal(`${first.host} redirects without end`);
}

async function* chunksFrom(url: URL, from: number, outer: AbortSignal): AsyncGenerator<Uint8Array> {
  const stop = new AbortController();
  const stall = setTimeout(() => stop.abort(), STALL_MS);
  let response: Response | undefined;
  try {
    response = await request(url, from, AbortSignal.any([outer, stop.signal]));
    // A server that does not know ranges sends the file from its start.
    let toSkip = response.status === 206 ? 0 : from;
    for await (const chunk of response.body ?? []) {
      stall.refresh();
      if (chunk.length > toSkip) yield chunk.subarray(toSkip);
      toSkip = Math.max(0, toSkip - chunk.length);
    }
  } catch (error) {
    if (stop.signal.aborted) throw new Error(`${url.host} sent nothing for ${STALL_MS / 1000} s`);
    throw response ? new Error(`the connection to ${url.host} broke`) : error;
  } finally {
    clearTimeout(stall);
    stop.abort();
  }
}

/** The file's bytes in order. After a broken connection it goes on from where it was. */
export async function* download(url: URL, label: string, signal: AbortSignal): AsyncGenerator<Uint8Array> {
  let received = 0;
  for (let failures = 1; ; failures++) {
    try {
      for await (const chunk of chunksFrom(url, received, signal)) {
        received += chunk.length;
        failures = 1;
        yield chunk;
      }
      return;
    } catch (error) {
      signal.throwIfAborted();
      if (error instanceof Refusal || failures === MAX_FAILURES) {
        const remedy = 'Check the network, HTTPS_PROXY and HF_ENDPOINT, and try again.';
        throw new SocietyError('unavailable', `Cannot download ${label}: ${(error as Error).message}. ${remedy}`);
      }
      await sleep(RETRY_DELAY_MS * failures, undefined, { signal }).catch(() => signal.throwIfAborted());
    }
  }
}
