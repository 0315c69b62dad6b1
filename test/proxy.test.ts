/** Every host here is made up, and only this file's proxy answers for it. */
import { once } from 'node:events';
import { createServer, request } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect, onTestFinished, test, vi } from 'vitest';
import { proxyFor } from '../src/agents/proxy.js';
import { webhook } from '../src/cli/notify/hooks.js';
import type { Notification } from '../src/cli/notify/notification.js';
import { createSource } from '../src/index.js';
import { attempt, serveModel } from './models/server.js';

const PROXY = 'http://proxy.test:3128';
const notify = (url: string) => webhook(new URL(url)).send({ id: 'n' } as Notification, new AbortController().signal);

/** Forwards what is for model.invalid to `modelUrl`, answers other requests itself, and refuses tunnels. */
async function serveProxy(modelUrl = '') {
  const seen: string[] = [];
  const credentials = new Set<string | undefined>();
  const server = createServer((incoming, response) => {
    const { method, headers } = incoming;
    const { origin, pathname } = new URL(incoming.url ?? '');
    seen.push(`${method} ${origin}${pathname}`);
    credentials.add(headers['proxy-authorization']);
    if (origin !== 'http://model.invalid') return void response.end('{"total": 0, "data": []}');
    const forwarded = request(modelUrl + pathname, { method, headers }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode ?? 502, reply.headers)),
    );
    incoming.pipe(forwarded);
  }).on('connect', ({ url }, socket) => {
    seen.push(`CONNECT ${url}`);
    socket.on('error', () => {}).end('HTTP/1.1 403 Forbidden\r\n\r\n');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    vi.unstubAllEnvs();
    server.close().closeAllConnections();
  });
  const url = `http://me:s3cret@127.0.0.1:${(server.address() as AddressInfo).port}`;
  const env = { HTTP_PROXY: url, https_proxy: url, http_proxy: '', HTTPS_PROXY: '', NO_PROXY: '', no_proxy: '' };
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  return { seen, credentials };
}

test('models, sources and webhooks go through the proxy, and a local model does not', async () => {
  const { seen, credentials } = await serveProxy((await serveModel(['Done.'])).url);
  vi.stubEnv('ANTHROPIC_BASE_URL', 'http://model.invalid');
  for (const model of ['http://model.invalid#m', 'anthropic:m', 'ollama:m']) {
    expect(await attempt({ model })).toMatchObject({ memo: 'Done.' });
  }
  expect(await createSource('semantic-scholar', { baseUrl: 'http://papers.invalid' }).search({ query: 'q' })).toEqual(
    [],
  );
  await notify('http://hooks.invalid/in');
  expect(seen).toEqual([
    'POST http://model.invalid/v1/chat/completions',
    'POST http://model.invalid/v1/messages',
    'GET http://papers.invalid/paper/search',
    'POST http://hooks.invalid/in',
  ]);
  expect([...credentials]).toEqual([`Basic ${btoa('me:s3cret')}`]);
});

test('HTTPS is tunnelled, and a refusal names the proxy but not its password', async () => {
  const { seen } = await serveProxy();
  const source = createSource('semantic-scholar', { baseUrl: 'https://papers.invalid', retries: 0 });
  const faults = await Promise.all([
    attempt({ model: 'https://model.invalid#m' }).then(JSON.stringify),
    source.search({ query: 'q' }).catch(String),
    notify('https://hooks.invalid/in').catch(String),
  ]);
  expect(faults).toEqual(
    [/through the proxy.*403/, /through the proxy/, /through the proxy/].map((why) => expect.stringMatching(why)),
  );
  expect(faults.join()).not.toContain('s3cret');
  expect(new Set(seen)).toEqual(new Set(['model', 'papers', 'hooks'].map((name) => `CONNECT ${name}.invalid:443`)));
});

test.each([
  ['https://a.test', { https_proxy: PROXY, HTTPS_PROXY: 'http://other.test' }, PROXY],
  ['https://a.test', { HTTP_PROXY: 'proxy.test:3128' }, PROXY],
  ['http://a.test', { HTTPS_PROXY: PROXY }, undefined],
  ['http://0.0.0.0:11434', { HTTP_PROXY: PROXY }, undefined],
  ['http://[::1]:11434', { HTTP_PROXY: PROXY }, undefined],
  ['http://localhost', { HTTP_PROXY: PROXY }, undefined],
])('the proxy for %s with %j is %s', (url, env, proxy) => expect(proxyFor(new URL(url), env)).toBe(proxy));

test.each([
  ['*', 'a.test', undefined],
  ['b.test, A.test', 'api.a.test', 'data.test'],
  ['.a.test', 'a.test', 'a.test.example'],
  ['*.a.test', 'api.a.test', 'b.test'],
  ['a.test:443', 'a.test', 'a.test:8443'],
  ['192.0.2.0/25,192.0.2.0/99', '192.0.2.7', '192.0.2.200'],
  ['2001:db8::/32', '[2001:db8::1]', '192.0.2.7'],
  ['[2001:db8::1]:443', '[2001:db8::1]', '[2001:db8::2]'],
])('NO_PROXY=%s exempts %s and not %s', (list, exempt, other) => {
  for (const name of ['NO_PROXY', 'no_proxy']) {
    const env = { HTTPS_PROXY: PROXY, [name]: list };
    expect(proxyFor(new URL(`https://${exempt}`), env)).toBeUndefined();
    if (other) expect(proxyFor(new URL(`https://${other}`), env)).toBe(PROXY);
  }
});

test('a proxy that cannot be used is an error, and is not bypassed or quoted', async () => {
  await serveProxy();
  vi.stubEnv('HTTP_PROXY', 'socks5://me:s3cret@127.0.0.1:1');
  const why = 'HTTP_PROXY must name an HTTP proxy, as in http://proxy.example.org:3128';
  expect(await attempt({ model: 'http://model.invalid#m' })).toMatchObject({ memo: `The model m failed: ${why}.` });
  await expect(notify('http://hooks.invalid')).rejects.toThrow(`The server could not be reached (${why}).`);
});
