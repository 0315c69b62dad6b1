import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { beforeAll, expect, test } from 'vitest';
import { connect } from '../../src/api/connect.js';
import type { Chain } from '../../src/operations/shapes.js';
import { LIMITS } from '../../src/protocol/limits.js';
import { BIN, PATIENTLY, startDaemon, type TestDaemon, tempFolder } from '../support/daemon.js';

let daemon: TestDaemon;
beforeAll(async () => {
  daemon = await startDaemon();
});

const summon = (step_id: string, fields = {}) =>
  daemon.client.summon({ goal: 'g', steps: [{ step_id, description: 'd', ...fields }] });
const stepOf = async ({ chain_id }: Chain) => (await daemon.client.getChain(chain_id)).steps[0];

test('plain HTTP needs the token, which only its owner can read, and errors carry their codes', async () => {
  const tokenFile = join(daemon.home, 'api-token');
  const token = readFileSync(tokenFile, 'utf8').trim();
  const post = async (path: string, body?: RequestInit['body'], bearer = token) => {
    const headers = { authorization: `Bearer ${bearer}` };
    const response = await fetch(`${daemon.api}/v1/${path}`, { method: 'POST', headers, body });
    return [response.status, await response.json()];
  };
  const refusal = (status: number, code: string) => [status, { error: { code, message: expect.any(String) } }];

  expect(statSync(tokenFile).mode & 0o777).toBe(0o600);
  expect(daemon.api).toMatch(/^http:\/\/127\.0\.0\.1:/);
  expect(await post('getStatus')).toMatchObject([200, { did: daemon.did }]);
  expect(await post('getStatus', '{}', 'wrong')).toEqual(refusal(401, 'not_authorized'));
  expect((await fetch(`${daemon.api}/v1/events`)).status).toBe(401);
  expect(await post('summon', '{"goal":')).toEqual(refusal(400, 'invalid_input'));
  expect(await post('summon', '{"goal":"g","steps":[{}]}')).toEqual(refusal(400, 'invalid_plan'));
  expect(await post('summon', Buffer.from('{"goal":"café"}', 'latin1'))).toEqual(refusal(400, 'invalid_input'));
  const head = await fetch(`${daemon.api}/v1/events`, {
    method: 'HEAD',
    headers: { authorization: `Bearer ${token}` },
  });
  expect(head.status).toBe(200);
  expect(await post('constructor')).toEqual(refusal(404, 'not_found'));
});

test('a listener hears what the very next call causes, and closing ends the events but not the daemon', async () => {
  const client = await connect({ home: daemon.home });
  const events = client.events();
  const { chain_id } = await client.summon({ goal: 'g', steps: [{ step_id: 'heard', description: 'd' }] });
  expect((await events.next()).value).toMatchObject({ chain_id });
  await client.close();
  for await (const event of events) expect(event).toMatchObject({ chain_id });
  await expect(client.getStatus()).rejects.toMatchObject({ code: 'closed' });
  expect(await daemon.client.cancelChain(chain_id)).toMatchObject({ status: 'cancelled' });
});

test('a call that its client abandons claims nothing later', async () => {
  const waiting = daemon.client.getPendingSteps({ waitMs: 600_000, signal: AbortSignal.timeout(200) });
  await expect(waiting).rejects.toMatchObject({ code: 'aborted' });
  await daemon.client.getStatus();
  const chain = await summon('unclaimed');
  await expect(daemon.client.waitForChain(chain.chain_id, { timeoutMs: 200 })).rejects.toMatchObject({
    code: 'timeout',
  });
  expect(await stepOf(chain)).toMatchObject({ status: 'pending', attempts: 0 });
  await daemon.client.cancelChain(chain.chain_id);
});

test('a remote handler fails, asks for approval, and is aborted as a local one is', async () => {
  let abortedStep: string | undefined;
  const worker = daemon.client.work(async (step, { signal, requestApproval }) => {
    if (step.step_id === 'endless') {
      await once(signal, 'abort');
      abortedStep = step.step_id;
    }
    if (step.attempt === 1) throw new Error('not yet');
    const { by } = await requestApproval('publish', { to: 'blog' });
    return `${step.feedback} / ${by}`;
  });

  const asking = await summon('asking', { retry_delay_ms: 0 });
  await expect.poll(() => daemon.client.listApprovals(), PATIENTLY).toHaveLength(1);
  const [approval] = await daemon.client.listApprovals();
  expect(approval?.details).toContain('blog');
  await daemon.client.approve(approval?.id ?? '');
  const { steps } = await daemon.client.waitForChain(asking.chain_id);
  expect(steps[0]?.result?.memo).toMatch(new RegExp(`not yet.* / ${daemon.did}`));

  const endless = await summon('endless');
  await expect.poll(() => stepOf(endless), PATIENTLY).toMatchObject({ status: 'executing' });
  await daemon.client.cancelChain(endless.chain_id);
  await expect.poll(() => abortedStep, PATIENTLY).toBe('endless');
  await worker.stop();
});

test('a remote handler that waits for approval frees its slot, and what it returns after an abort is counted', async () => {
  const { client } = daemon;
  const steps = [{ step_id: 'spend', description: 'd' }];
  const other = await connect({ home: daemon.home });
  other.work(async ({ step_id }, { signal, requestApproval }) => {
    if (step_id === 'ask') await requestApproval('publish');
    if (step_id !== 'spend') return 'done';
    await once(signal, 'abort');
    return { memo: 'late', cost: 2 };
  });

  const asking = await summon('ask');
  await expect.poll(() => client.listApprovals(), PATIENTLY).toHaveLength(1);
  expect(await client.waitForChain((await summon('beside')).chain_id)).toMatchObject({ status: 'completed' });
  await client.approve((await client.listApprovals())[0]?.id ?? '');
  expect(await client.waitForChain(asking.chain_id)).toMatchObject({ status: 'completed' });

  const { id } = await client.createMission({ goal: 'g', steps, budget: { maxCost: 100 } });
  await expect.poll(async () => (await client.getStatus()).holding, PATIENTLY).toMatchObject([{ step_id: 'spend' }]);
  await expect.poll(async () => (await client.getChain(`${id}.1`)).steps[0]?.status, PATIENTLY).toBe('executing');
  await other.close();
  await expect.poll(async () => (await client.getMission(id)).spent.cost, PATIENTLY).toBe(2);
  await client.completeMission(id);
});

test('the largest memo goes to the daemon and on to a remote handler, and one byte more is refused', async () => {
  const { client } = daemon;
  const steps = [
    { step_id: 'large', description: 'd' },
    { step_id: 'measure', description: 'd', depends_on: ['large'] },
  ];
  const { chain_id } = await client.summon({ goal: 'g', steps });
  await client.claimStep('large');
  const memo = 'a"\nb'.repeat(LIMITS.contentBytes / 4);
  await expect(client.submitStep('large', { memo: `${memo}!` })).rejects.toMatchObject({ code: 'too_large' });
  await client.submitStep('large', { memo });
  const worker = client.work(({ inputs }) => `intact: ${inputs[0]?.memo === memo}`);
  expect((await client.waitForChain(chain_id)).steps[1]?.result?.memo).toBe('intact: true');
  await worker.stop();
});

test('talking to a daemon loads no libp2p, Yjs, LevelDB, YAML parser or SDK', async () => {
  const folder = tempFolder();
  const hooks = `import { writeSync } from 'node:fs';
    export const load = (url, context, next) => (writeSync(2, url + '\\n'), next(url, context));`;
  writeFileSync(join(folder, 'hooks.mjs'), hooks);
  writeFileSync(join(folder, 'trace.mjs'), `(await import('node:module')).register('./hooks.mjs', import.meta.url);`);
  const script = `
    import { connect } from ${JSON.stringify(new URL('../../dist/bundle/index.js', import.meta.url))};
    await (await connect()).getStatus();`;
  const bundle = new URL('../../dist/bundle/', import.meta.url);
  const libp2pChunks = readdirSync(bundle).filter(
    (name) => name.endsWith('.js') && readFileSync(new URL(name, bundle), 'utf8').includes('/multistream/1.0.0'),
  );
  expect(libp2pChunks).not.toEqual([]);

  for (const args of [
    [BIN, 'status'],
    [BIN, 'chain', 'list'],
    [BIN, 'summon', 'A goal', '--template', 'research_swarm'],
    ['--input-type=module', '--eval', script],
  ]) {
    const { stderr } = await promisify(execFile)(process.execPath, ['--import', join(folder, 'trace.mjs'), ...args], {
      env: { ...process.env, SOCIETY_HOME: daemon.home },
    });
    expect(stderr).toContain('dist/bundle/');
    expect(stderr).not.toMatch(/node_modules\/(@modelcontextprotocol|yjs|[\w-]*level|ai|undici|yaml)\b/);
    for (const chunk of libp2pChunks) expect(stderr).not.toContain(chunk);
  }
});

test('with no daemon, or one that was killed, the error gives the line to run', async () => {
  const noDaemon = (home: string) => ({
    code: 'no_daemon',
    message: expect.stringContaining(`society-node start --home ${home}`),
  });
  const empty = tempFolder();
  await expect(connect({ home: empty })).rejects.toMatchObject(noDaemon(empty));

  const client = await connect({ home: daemon.home, reconnectMs: 0 });
  const waiting = expect(client.waitForPeers(1)).rejects.toMatchObject(noDaemon(daemon.home));
  await daemon.stop('SIGKILL');
  await waiting;
  await expect(connect({ home: daemon.home })).rejects.toMatchObject(noDaemon(daemon.home));
});
