/**
 * Requests to models, sources and webhooks, through the proxy that the environment names. Undici's EnvHttpProxyAgent is
 * not used: it prints a warning on stderr, proxies loopback, and applies NO_PROXY to neither subdomains nor ranges.
 */
import { BlockList, isIP } from 'node:net';
import type { Dispatcher } from 'undici';
import { SocietyError } from '../errors.js';

/** Callers set their own deadlines. Undici's would end a request after five minutes of silence. */
export const NO_TIMEOUTS = { headersTimeout: 0, bodyTimeout: 0 };

/** A server that listens on every interface is often named by that address, as in OLLAMA_HOST=0.0.0.0. */
const THIS_MACHINE = ['localhost', '127.0.0.0/8', '::1', '0.0.0.0', '::'];

const unbracketed = (host: string): string => host.replace(/^\[(.*)\]$/, '$1');
const familyOf = (address: string): 'ipv4' | 'ipv6' => (isIP(address) === 6 ? 'ipv6' : 'ipv4');

function isInRange(host: string, address: string, prefix: string | undefined): boolean {
  const allBits = isIP(address) === 6 ? 128 : 32;
  const bits = Number(prefix ?? allBits);
  if (!isIP(host) || bits > allBits) return false;
  const range = new BlockList();
  range.addSubnet(address, bits, familyOf(address));
  return range.check(host, familyOf(host));
}

/** An entry of NO_PROXY is `*`, a domain with its subdomains, an address or a CIDR range, perhaps with a port. */
function covers(entry: string, url: URL): boolean {
  const [, name = entry, port] = /^([^:]+|\[.*\]):(\d+)$/.exec(entry) ?? [];
  if (port && port !== (url.port || (url.protocol === 'https:' ? '443' : '80'))) return false;
  const host = unbracketed(url.hostname);
  const [, address = '', prefix] = /^(.*?)(?:\/(\d+))?$/.exec(unbracketed(name)) ?? [];
  if (isIP(address)) return isInRange(host, address, prefix);
  return name === '*' || `.${host}`.endsWith(`.${name.replace(/^\*?\./, '')}`);
}

/** The URL of the proxy for a request, if it is to use one. No message quotes it, since it may hold a password. */
export function proxyFor(url: URL, env: NodeJS.ProcessEnv = process.env): string | undefined {
  const firstSet = (...names: string[]) => names.find((name) => env[name]?.trim());
  const variable = firstSet(
    ...(url.protocol === 'https:' ? ['https_proxy', 'HTTPS_PROXY'] : []),
    'http_proxy',
    'HTTP_PROXY',
  );
  const exceptions = (env.no_proxy || env.NO_PROXY || '').toLowerCase().match(/[^\s,]+/g) ?? [];
  if (!variable || [...THIS_MACHINE, ...exceptions].some((entry) => covers(entry, url))) return undefined;
  const value = env[variable]?.trim() ?? '';
  const proxy = value.includes('://') ? value : `http://${value}`;
  if (/^https?:/i.test(proxy) && URL.canParse(proxy)) return proxy;
  throw new SocietyError('invalid_input', `${variable} must name an HTTP proxy, as in http://proxy.example.org:3128.`);
}

const dispatchers = new Map<string, Dispatcher>();

/** `direct` makes the requests that use no proxy. No redirect is followed, since it could carry a key elsewhere. */
export async function proxiedFetch(url: URL, options: RequestInit, direct = globalThis.fetch): Promise<Response> {
  const init = { ...options, redirect: 'manual' } as const;
  const uri = proxyFor(url);
  if (uri === undefined) return direct(url, init);
  const { fetch, Pool, ProxyAgent } = await import('undici');
  const dispatcher =
    dispatchers.get(uri) ??
    new ProxyAgent({
      uri,
      // Plain HTTP is forwarded, since proxies commonly allow CONNECT to port 443 only.
      proxyTunnel: false,
      factory: (origin, settings) => new Pool(origin, { ...settings, ...NO_TIMEOUTS }),
    });
  dispatchers.set(uri, dispatcher);
  return fetch(url, { ...(init as object), dispatcher }) as unknown as Promise<Response>;
}

/** Why `proxiedFetch` failed, to follow "cannot be reached". The error's own message may quote a key or the URL. */
export function whyUnreachable(url: URL, error: unknown): string {
  if (error instanceof SocietyError) return ` (${error.message.replace(/\.$/, '')})`;
  const code = (error as { cause?: { code?: unknown } }).cause?.code;
  return `${proxyFor(url) ? ' through the proxy' : ''}${code ? ` (${String(code)})` : ''}`;
}
