import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { type ConnectOptions, connect } from '../../src/api/connect.js';
import { cli, PATIENTLY, startDaemon, type TestDaemon } from '../support/daemon.js';

let daemon: TestDaemon;
beforeAll(async () => {
  daemon = await startDaemon();
});

async function newToken(scope: string, { home } = daemon): Promise<{ id: string; token: string }> {
  return JSON.parse((await cli(home, 'token', 'create', '--scope', scope, '--json')).stdout);
}

async function open(options: ConnectOptions) {
  const client = await connect({ log: () => {}, ...options });
  onTestFinished(() => client.close());
  return client;
}

const PLAN = { goal: 'g', steps: [{ step_id: 'a', description: 'd' }] };

test('a client with a URL and a work token does steps and no more, and outlasts a restart', async () => {
  const first = await startDaemon();
  const url = `${first.api}/`;
  const { token } = await newToken('work', first);
  const client = await open({ url, token: `${token}\n` });
  client.work(() => 'done');
  await expect(client.summon(PLAN)).rejects.toMatchObject({ code: 'not_authorized' });

  await first.stop();
  await expect(connect({ url, token })).rejects.toMatchObject({
    code: 'no_daemon',
    message: expect.stringContaining(`No daemon answers at ${first.api}. Start one`),
  });
  const second = await startDaemon(['--api-port', new URL(url).port], first.home);
  const { chain_id } = await second.client.summon(PLAN);
  expect(await client.waitForChain(chain_id)).toMatchObject({ steps: [{ result: { memo: 'done' } }] });
});

test("a program that takes a stopped daemon's port is not sent the token", async () => {
  const first = await startDaemon();
  const client = await open({ url: first.api, token: (await newToken('work', first)).token });
  const statuses: string[] = [];
  client.on('connection', ({ status }) => statuses.push(status));
  await first.stop();
  await expect.poll(() => statuses.at(-1), PATIENTLY).toBe('lost');

  const offered: (string | undefined)[] = [];
  const other = createServer((request, response) => {
    offered.push(request.headers.authorization);
    response.end(JSON.stringify({ run: '1', proof: 'none' }));
  });
  onTestFinished(() => void other.close());
  await once(other.listen(Number(new URL(first.api).port), '127.0.0.1'), 'listening');
  await expect.poll(() => offered.length, PATIENTLY).toBeGreaterThan(1);
  await expect(client.listChains()).rejects.toMatchObject({ code: 'no_daemon' });
  expect(offered.filter(Boolean)).toEqual([]);
});

test('a listener is told that its token has been revoked', async () => {
  const { id, token } = await newToken('read');
  const lines: string[] = [];
  (await open({ url: daemon.api, token, log: (line) => lines.push(line) })).on('chain', () => {});
  await cli(daemon.home, 'token', 'revoke', id);
  await expect.poll(() => lines.at(-1), PATIENTLY).toContain('revoked');
});

test('options that do not name one daemon on this machine are refused', async () => {
  const url = daemon.api;
  const cases: [ConnectOptions, string][] = [
    [{ url }, 'token: is required'],
    [{ url, token: 't', home: daemon.home }, 'not both'],
    [{ url, token: 'Bearer t' }, 'token: must be'],
    [{ url: new URL(url).host, token: 't' }, 'url: must be'],
    [{ url: `${url}/v1`, token: 't' }, 'url: must be'],
    [{ url: url.replace('http', 'https'), token: 't' }, 'url: must be'],
    [{ url: url.replace('127.0.0.1', '[::ffff:127.0.0.1]'), token: 't' }, 'url: must be'],
  ];
  for (const [options, message] of cases) {
    const refusal = { code: 'invalid_input', message: expect.stringContaining(message) };
    await expect(connect(options)).rejects.toMatchObject(refusal);
  }
});

test("with a home, a token takes the place of the home's own", async () => {
  const { home } = await startDaemon();
  const { token } = await newToken('read', { ...daemon, home });
  rmSync(join(home, 'api-token'));
  const client = await open({ home, token });
  expect(await client.listChains()).toEqual([]);
  await expect(client.summon(PLAN)).rejects.toMatchObject({ code: 'not_authorized' });
  await expect(connect({ home, token: 'wrong' })).rejects.toMatchObject({ code: 'not_authorized' });
});
