/** Webhooks sent to a real daemon on loopback. */
import { createHmac } from 'node:crypto';
import { rmSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { beforeAll, expect, test, vi } from 'vitest';
import { cli, PATIENTLY, startDaemon, type TestDaemon, tempFolder } from '../support/daemon.js';
import { folderWith, fromGitHub, PLAN, SECRET } from './support.js';

const KEY = Buffer.from('twenty-four bytes of key');
const folder = folderWith({
  'plans/plan.yaml': PLAN,
  'standard.secret': `whsec_${KEY.toString('base64')}\n`,
  'config.yaml': `trigger-port: 0
triggers:
  triage:
    webhook: github
    secret-env: HOOK
    when: event.type == 'issues'
    summon: plans/plan.yaml
    args: { title: event.body.title }
  by-id: { webhook: standard, secret-file: standard.secret, signal: ci, chain: event.body.chain, data: event.body.ok }
  by-args:
    webhook: github
    secret-env: HOOK
    signal: ci
    match: { title: event.body.title }
    data: { ok: event.body.ok }
  run: { webhook: github, secret-env: HOOK, run-mission: release, args: { title: event.body.title } }
  to-mission: { webhook: github, secret-env: HOOK, signal: ci, mission: release }
`,
});
const home = tempFolder();
let daemon: TestDaemon;
let hooks: string;

async function start(): Promise<void> {
  daemon = await startDaemon(['--config', join(folder, 'config.yaml')], home, { HOOK: SECRET });
  await vi.waitFor(() => expect(daemon.log()).toContain('trigger to-mission: listening at'), PATIENTLY);
  hooks = /listening at (http:\S+)\/triggers/.exec(daemon.log())?.[1] ?? '';
}
beforeAll(start);

/** With no body, only the headers are sent. */
function post(url: string, headers: Record<string, string>, body?: string) {
  return new Promise<{ code?: number; status?: string; ids: string[]; error?: { message: string } }>(
    (resolve, reject) => {
      const sent = request(url, { method: 'POST', headers, agent: false }, async (response) => {
        resolve({ code: response.statusCode, ...JSON.parse(await text(response)) });
        sent.destroy();
      }).on('error', reject);
      if (body === undefined) sent.flushHeaders();
      else sent.end(body);
    },
  );
}

function github(name: string, payload: object, type?: string) {
  const body = JSON.stringify(payload);
  return post(`${hooks}/triggers/${name}`, fromGitHub(body, type), body);
}

function standard(id: string, payload: object, ageS = 0) {
  const [body, timestamp] = [JSON.stringify(payload), String(Math.round(Date.now() / 1000) - ageS)];
  const signature = `v1,${createHmac('sha256', KEY).update(`${id}.${timestamp}.${body}`).digest('base64')}`;
  const headers = { 'webhook-id': id, 'webhook-timestamp': timestamp, 'webhook-signature': signature };
  return post(`${hooks}/triggers/by-id`, headers, body);
}

const summoned = async (title: string): Promise<string> => (await github('triage', { title })).ids[0] ?? '';
const count = async (): Promise<number> => (await daemon.client.listChains()).length;
const outputOf = async (id: string) => (await daemon.client.waitForChain(id)).steps[0]?.result?.output;

test('an event reaches the plan as data, with secrets masked', async () => {
  const title = `'); $(id) {{ event }} é ${SECRET}`;
  const chain = await daemon.client.getChain(await summoned(title));
  expect(chain).toMatchObject({ goal: 'Look at it', args: { title: title.replace(SECRET, '[redacted]') } });
  await expect.poll(daemon.log, PATIENTLY).toMatch(/trigger triage: issues [\w-]+: summoned chain_\w{8}/);
});

test('copies start one chain: at once, under new delivery IDs, after a crash and after pruning', async () => {
  const before = await count();
  const answers = await Promise.all([1, 2, 3, 4].map(() => github('triage', { title: 'once' })));
  expect(answers.map(({ status }) => status).sort()).toEqual(['duplicate', 'duplicate', 'duplicate', 'fired']);
  const [id = ''] = answers[0]?.ids ?? [];
  await daemon.stop('SIGKILL');
  await start();
  expect(await github('triage', { title: 'once' })).toEqual({ code: 200, status: 'duplicate', ids: [id] });
  expect(await count()).toBe(before + 1);
  await daemon.client.cancelChain(id);
  await daemon.client.prune({ id });
  expect(await github('triage', { title: 'once' })).toMatchObject({ status: 'duplicate' });

  // As after a crash between acting and recording it.
  const kept = await summoned('kept');
  await daemon.stop();
  rmSync(join(home, 'trigger-store'), { recursive: true });
  await start();
  expect(await github('triage', { title: 'once' })).toMatchObject({ status: 'duplicate', ids: [id] });
  expect(await github('triage', { title: 'kept' })).toMatchObject({ status: 'duplicate', ids: [kept] });
  expect(await count()).toBe(before + 1);
});

test('a form is the same event as its JSON', async () => {
  const form = new URLSearchParams({ payload: JSON.stringify({ title: 'a+b & é' }) }).toString();
  const { ids } = await post(`${hooks}/triggers/triage`, fromGitHub(form), form);
  expect((await daemon.client.getChain(ids[0] ?? '')).args).toEqual({ title: 'a+b & é' });
  expect(await github('triage', { title: 'a+b & é' })).toMatchObject({ status: 'duplicate', ids });
});

test('what is unsigned, too large, filtered out or faulty starts nothing, and is logged', async () => {
  const [before, url, body] = [await count(), `${hooks}/triggers/triage`, '{"title":"no"}'];
  expect(await post(url, {}, body)).toMatchObject({ code: 401 });
  expect(await post(url, fromGitHub(body, 'issues', 'another secret'), body)).toMatchObject({ code: 401 });
  expect(await standard('old', {}, 400)).toMatchObject({ code: 401 });
  expect(await post(url, { ...fromGitHub(body), 'content-length': '30000000' })).toMatchObject({ code: 413 });
  const chunked = { ...fromGitHub(body), 'transfer-encoding': 'chunked', connection: 'keep-alive' };
  expect(await post(url, chunked, ' '.repeat(27e6))).toMatchObject({ code: 413 });
  expect(await github('run', { zen: 'Hello' }, 'ping')).toMatchObject({ code: 200, status: 'ignored' });
  expect(await github('triage', { title: 'a label' }, 'label')).toMatchObject({ code: 200, status: 'ignored' });
  expect(await github('triage', { title: 'a label' }, 'issues')).toMatchObject({ code: 403 });
  expect((await github('triage', { titel: 'x' })).error?.message).toContain('args.title: event.body.title');
  expect(await github('triage', { title: 7 })).toMatchObject({ code: 400 });
  expect(await count()).toBe(before);
  await expect
    .poll(daemon.log, PATIENTLY)
    .toMatch(/signature is wrong.*limited to 25 MiB.*a ping.*failed: params.title/s);
});

test('a foreign Host reaches webhooks alone, and their own port has no API', async () => {
  const [body, host] = ['{"title":"proxied"}', 'hooks.example.org'];
  const headers = { ...fromGitHub(body), host };
  expect(await post(`${daemon.api}/triggers/triage`, headers, body)).toMatchObject({ code: 200, status: 'fired' });
  expect(await post(`${daemon.api}/v1/listChains`, headers, body)).toMatchObject({ code: 403 });
  for (const path of ['/', '/health', '/v1/openapi.json']) expect((await fetch(hooks + path)).status).toBe(404);
  expect(await post(`${hooks}/v1/listChains`, {}, '{}')).toMatchObject({ code: 404 });
});

test('a signal goes to the chain that the event names in full', async () => {
  const chain = await summoned('by ID');
  expect(await standard('m1', { chain: chain.slice(0, 12), ok: true })).toMatchObject({ code: 404 });
  expect(await standard('m1', { chain, ok: true })).toEqual({ code: 200, status: 'fired', ids: [chain] });
  expect(await outputOf(chain)).toBe(true);
  expect(await standard('m1', { chain, ok: true }, 60)).toMatchObject({ status: 'duplicate' });
});

test('a signal goes to the chains whose arguments match, and a redelivery can make up for an early one', async () => {
  expect(await github('by-args', { title: 'abc', ok: false })).toMatchObject({ status: 'ignored' });
  const [chain] = [await summoned('abc'), await summoned('def')];
  expect(await github('by-args', { title: 'abc', ok: false })).toMatchObject({ status: 'fired', ids: [chain] });
  expect(await outputOf(chain)).toEqual({ ok: false });
});

test('a mission runs once for each event, and a redelivered signal does not reach its next cycle', async () => {
  const { client } = daemon;
  expect(await github('run', { title: 'v1' })).toMatchObject({ code: 404 });
  const { id } = await client.createMission({
    name: 'release',
    goal: 'Release',
    cadence: 'manual',
    params: { title: { type: 'string', default: '' } },
    steps: [{ step_id: 'hold', wait_for: 'ci' }],
  });
  const argsOf = (cycle: number) => client.getChain(`${id}.${cycle}`).then(({ args }) => args, String);
  expect(await github('run', { title: 'v1' })).toMatchObject({ status: 'fired', ids: [id] });
  await expect.poll(() => argsOf(1), PATIENTLY).toEqual({ title: 'v1' });
  expect(await github('to-mission', { run: 1 })).toMatchObject({ status: 'fired', ids: [`${id}.1`] });
  await client.waitForChain(`${id}.1`);
  expect(await github('run', { title: 'v1' })).toMatchObject({ status: 'duplicate' });
  await github('run', { title: 'v2' });
  await expect.poll(() => argsOf(2), PATIENTLY).toEqual({ title: 'v2' });
  expect(await github('to-mission', { run: 1 })).toMatchObject({ status: 'duplicate', ids: [`${id}.1`] });
  expect((await client.getChain(`${id}.2`)).ended_at).toBeUndefined();
});

test('a room that is not joined stops the start', async () => {
  const trigger = '{ folder: in, summon: plan.yaml, room: lobbby, args: { title: event.name } }';
  const other = folderWith({ 'config.yaml': `triggers:\n  t: ${trigger}`, 'plan.yaml': PLAN, 'in/': '' });
  expect(await cli(other, 'start')).toMatchObject({ code: 2, stderr: expect.stringContaining('triggers.t.room') });
});

test('a flood of refused requests leaves few lines in the log', async () => {
  for (let at = 0; at < 100; at++) await post(`${hooks}/triggers/flood-${at}`, {}, '{}');
  expect(await post(`${hooks}/triggers/to-mission`, {}, '{}')).toMatchObject({ code: 401 });
  await expect.poll(daemon.log, PATIENTLY).toContain('trigger to-mission: refused');
  expect(daemon.log().match(/trigger flood-/g)?.length).toBeLessThan(40);
});
