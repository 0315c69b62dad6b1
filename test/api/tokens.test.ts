import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeAll, expect, test, vi } from 'vitest';
import { dashboardLink } from '../../src/api/dashboard/link.js';
import { issuePass, PAGE_PASS_MS } from '../../src/api/dashboard/passes.js';
import { findEndpoint } from '../../src/api/home-files.js';
import { ROUTES } from '../../src/api/route-table.js';
import { serveApi } from '../../src/api/server.js';
import { main } from '../../src/cli/main.js';
import { PATIENTLY, tempFolder } from '../support/daemon.js';
import { openEngine } from '../support/engine.js';

const home = tempFolder();
let engine: Awaited<ReturnType<typeof openEngine>>;
let url: string;
let own: string;
beforeAll(async () => {
  engine = await openEngine({ listen: [] });
  const api = await serveApi(engine, { home });
  url = api.url;
  own = readFileSync(join(home, 'api-token'), 'utf8').trim();
  return () => api.close().then(() => engine.close());
});
afterEach(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
});

function send(token: string, path: string, input?: object, headers = {}) {
  const options = { method: input ? 'POST' : 'GET', body: input && JSON.stringify(input) };
  return fetch(url + path, { ...options, headers: { authorization: `Bearer ${token}`, ...headers } });
}
const call = async (token: string, name: string, input = {}, headers = {}) =>
  (await send(token, `/v1/${name}`, input, headers)).json();
const statusOf = async (token: string, name: string, input = {}) => (await send(token, `/v1/${name}`, input)).status;
const create = (scope: string) => call(own, 'createToken', { scope });

async function open(token: string, path: string, input?: object) {
  const reader = (await send(token, `/v1/${path}`, input)).body.getReader();
  const first = JSON.parse(/^data: (.*)/.exec(Buffer.from((await reader.read()).value).toString())[1]);
  const drain = async () => {
    while (!(await reader.read()).done);
  };
  return { first, closed: drain().catch(() => {}) };
}

async function command(at: string, ...args: string[]) {
  const write = vi.spyOn(process.stdout, 'write').mockReturnValue(true);
  const code = await main(['--home', at, '--json', 'token', ...args]);
  const printed = write.mock.calls.map(([piece]) => piece).join('');
  write.mockRestore();
  expect(code).toBe(0);
  return JSON.parse(printed);
}

test("Prometheus's token reads the metrics, and is refused on every other route", async () => {
  const { token } = await create('metrics');
  expect((await send(token, '/metrics')).status).toBe(200);
  for (const { path, method } of ROUTES)
    expect([path, (await send(token, `/v1/${path}`, method ? undefined : {})).status]).toEqual([path, 403]);
});

test('a work token does steps and cannot approve them, and a read token can only look', async () => {
  const [reader, worker, full] = await Promise.all(['read', 'work', 'full'].map(create));
  const steps = [
    { step_id: 'build', description: 'd' },
    { step_id: 'ship', description: 'd', action: 'deploy', depends_on: ['build'] },
  ];
  const mission = await call(full.token, 'createMission', { goal: 'g', steps, approvalGates: ['deploy'] });
  await expect.poll(() => call(reader.token, 'listSteps'), PATIENTLY).toHaveLength(1);
  expect(await statusOf(reader.token, 'claimStep', { step_id: 'build' })).toBe(403);
  await call(worker.token, 'claimStep', { step_id: 'build' });
  expect(await statusOf(worker.token, 'submitStep', { step_id: 'build', memo: 'Built.' })).toBe(200);
  await expect.poll(() => call(reader.token, 'listApprovals'), PATIENTLY).toHaveLength(1);
  const [{ id }] = await call(reader.token, 'listApprovals');
  expect(await call(worker.token, 'approve', { id })).toEqual({
    error: {
      code: 'not_authorized',
      message: 'POST /v1/approve needs a token with the scope "full", and this one has "work".',
    },
  });
  const steering = 'deny summon cancelChain retryStep skipStep pauseMission handOver prune retractCard';
  for (const name of `${steering} getInvite createRoom joinRoom leaveRoom removeMember noSuchRoute`.split(' '))
    expect([name, await statusOf(worker.token, name)]).toEqual([name, 403]);
  expect(await statusOf(full.token, 'approve', { id })).toBe(200);
  await engine.call('completeMission', { id: mission.id });
});

test('a work token cannot join a room by naming it in a card', async () => {
  const { token } = await create('work');
  const card = { type: 'fact', title: 't', content: 'c' };
  expect(await statusOf(token, 'addCard', card)).toBe(200);
  expect(await statusOf(token, 'addCard', { ...card, room: 'elsewhere' })).toBe(404);
  expect(await engine.call('listRooms', {})).toHaveLength(1);
});

test('no answer that a read token can get has a place for an invite or a token', async () => {
  const { token } = await create('read');
  const { paths, components } = await (await send(token, '/v1/openapi.json')).json();
  const readable = Object.values(paths)
    .flatMap(Object.values)
    .filter(({ security }) => security[0].token[0] === 'read');
  expect(readable.map(({ operationId }) => operationId)).toContain('getChain');
  // Each schema is expanded once, since a plan's refers to itself.
  const seen = new Set();
  const isNew = (ref) => seen.size < seen.add(ref).size;
  const expand = (_key, value) =>
    value?.$ref && isNew(value.$ref) ? components.schemas[value.$ref.split('/').at(-1)] : value;
  for (const { responses } of readable)
    expect(JSON.stringify(responses[200], expand)).not.toMatch(/"(invite|token|secret|ticket)":/);
});

test('revoking a token ends its passes, streams and waits, and releases its steps at no cost', async () => {
  const [{ id, token }, other] = await Promise.all(['work', 'read'].map(create));
  const { pass } = await call(token, 'createPass');
  expect(await statusOf(pass, 'approve')).toBe(403);
  const steps = ['a', 'b'].map((step_id) => ({ step_id, description: 'd' }));
  const { chain_id } = await engine.call('summon', { goal: 'g', steps });
  const stepsNow = async () => (await call(other.token, 'getChain', { chain_id })).steps;
  const waiting = call(token, 'waitForChain', { chain_id }).catch(() => 'cut off');
  const session = await open(token, 'sessions', {});
  await call(token, 'claimStep', { step_id: 'a' }, { 'society-session': session.first.session });
  const streams = [session, await open(token, 'workers', {}), await open(pass, 'events')];
  await expect.poll(async () => (await stepsNow())[1].assigned_to, PATIENTLY).toBe(engine.did);

  expect(await command(home, 'revoke', id)).toMatchObject({ id, scope: 'work' });
  await Promise.all(streams.map(({ closed }) => closed));
  expect(await waiting).toBe('cut off');
  expect([await statusOf(token, 'getStatus'), await statusOf(pass, 'getStatus')]).toEqual([401, 401]);
  const released = { status: 'pending', history: [{ outcome: 'released' }] };
  await expect.poll(stepsNow, PATIENTLY).toMatchObject([released, released]);
  await engine.call('cancelChain', { chain_id });
});

test('a pass that is traded every day still ends a week after its link was printed', async () => {
  vi.useFakeTimers({ toFake: ['Date'] });
  const end = Date.now() + PAGE_PASS_MS;
  let pass = (await dashboardLink(home)).split('#pass=')[1];
  for (let day = 0; day < 7; day++) {
    const traded = await call(pass, 'createPass');
    expect(traded.expiresAt).toBe(end);
    pass = traded.pass;
    vi.setSystemTime(Date.now() + PAGE_PASS_MS / 7);
  }
  expect(await statusOf(pass, 'createPass')).toBe(401);
});

test('a stream closes when its pass expires', async () => {
  vi.useFakeTimers({ toFake: ['Date'] });
  const expiresAt = Date.now() + 500;
  const issuer = { token: own, port: Number(new URL(url).port), run: (await findEndpoint(home)).run };
  const events = await open(issuePass(issuer, { expiresAt, renewableUntil: expiresAt, tokenId: 'home' }), 'events');
  expect(events.first.type).toBe('hello');
  await events.closed;
});

test("only the home's own token manages tokens", async () => {
  const { id, token } = await create('full');
  for (const bearer of [token, (await call(own, 'createPass')).pass]) {
    expect(await statusOf(bearer, 'createToken', { scope: 'read' })).toBe(403);
    expect(await statusOf(bearer, 'listTokens')).toBe(403);
    expect(await statusOf(bearer, 'revokeToken', { id })).toBe(403);
  }
  expect(await statusOf(`${token.slice(0, -4)}AAAA`, 'getStatus')).toBe(401);
  expect(await statusOf(own, 'revokeToken', { id: '../api-token' })).toBe(404);
});

test('tokens are managed with no daemon too, are stored only as hashes, and hold when one starts', async () => {
  const stopped = tempFolder();
  const kept = await command(stopped, 'create', '--scope', 'metrics', '--name', 'prometheus');
  const revoked = await command(stopped, 'create', '--scope', 'full');
  await command(stopped, 'revoke', revoked.token);
  const { token, ...listed } = kept;
  expect(await command(stopped, 'list')).toEqual([listed]);
  expect(readdirSync(join(stopped, 'tokens'))).toEqual([kept.id]);
  expect(readFileSync(join(stopped, 'tokens', kept.id), 'utf8')).not.toContain(token.slice(-43));

  const api = await serveApi(engine, { home: stopped });
  const scrape = async (one) =>
    (await fetch(`${api.url}/metrics`, { headers: { authorization: `Bearer ${one.token}` } })).status;
  expect([await scrape(kept), await scrape(revoked)]).toEqual([200, 401]);
  await api.close();
});
