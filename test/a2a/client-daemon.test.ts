/** `--a2a` on real daemons. */
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { bytesPart, dataPart, filesOf, textOf } from '../../src/a2a/parts.js';
import { cli, PATIENTLY, startCli, startDaemon, tempFolder } from '../support/daemon.js';
import { review, stepOf, task } from '../support/sim.js';
import { remoteAgent, serve } from './remote-agent.js';

const TOKEN = 'a2a-daemon-test-3Zk8Wm1Rt6';

test('a step that waits holds no slot, and a restart cancels its task and passes its answers to a new one', async () => {
  const picture = Uint8Array.of(0, 1, 2, 255);
  const remote = await remoteAgent(({ text, isAnswer, status, deliver }) => {
    if (text.includes('Your step: "other"')) deliver(`Meanwhile, with ${TOKEN}`);
    else if (text.includes('Your step: "use"')) deliver('Used');
    else if (text === 'large') deliver('Drawn', dataPart({ n: 1 }), bytesPart({ bytes: picture, name: 'a.png' }));
    else status('INPUT_REQUIRED', isAnswer || text.includes('teal') ? 'Which size?' : 'Which colour?');
  });
  const home = tempFolder();
  writeFileSync(join(home, 'config.yaml'), `a2a: ${remote.url}\n`);
  const first = await startDaemon([], home, { SOCIETY_A2A_TOKEN: TOKEN });
  async function questionAt({ client }: typeof first, question: string): Promise<string> {
    await expect.poll(() => client.listQuestions(), PATIENTLY).toMatchObject([{ question }]);
    return (await client.listQuestions())[0]?.id as string;
  }
  const { chain_id } = await first.client.summon({ goal: 'Draw', steps: [task('draw'), task('use', ['draw'])] });
  const colour = await questionAt(first, 'Which colour?');
  const other = await first.client.summon({ goal: 'Other', steps: [task('other')] });
  expect(stepOf(await first.client.waitForChain(other.chain_id), 'other').result?.memo).toBe(
    'Meanwhile, with [redacted]',
  );
  await first.client.answer(colour, 'teal');
  await questionAt(first, 'Which size?');
  await first.stop();
  expect(remote.cancelled).toEqual([remote.received[0]?.taskId]);

  const second = await startDaemon([], home);
  await expect.poll(() => remote.received, PATIENTLY).toHaveLength(4);
  expect(textOf(remote.received[3]?.parts ?? [])).toMatch(/Which colour\?.*teal/s);
  await second.client.answer(await questionAt(second, 'Which size?'), 'large');
  const chain = await second.client.waitForChain(chain_id);
  expect(chain.status).toBe('completed');
  expect(stepOf(chain, 'draw').result).toMatchObject({
    memo: 'Drawn',
    output: { n: 1 },
    artifacts: [{ name: 'a.png' }],
  });
  expect(filesOf(remote.received.at(-1)?.parts ?? [])).toMatchObject([{ name: 'draw/a.png', bytes: picture }]);
});

test("a task is cancelled with its chain, at its step's timeout, and after its daemon was killed", async () => {
  const remote = await remoteAgent(({ status }) => {
    status('WORKING');
    return new Promise(() => {});
  });
  const home = tempFolder();
  const { client, stop } = await startDaemon(['--a2a', remote.url], home);
  const records = () =>
    readdirSync(join(home, 'a2a-tasks'), { recursive: true, withFileTypes: true }).filter((one) => one.isFile());
  async function begin(count: number, more = {}) {
    const { chain_id } = await client.summon({ goal: 'Wait', steps: [task('work', [], more)] });
    await expect.poll(() => remote.received, PATIENTLY).toHaveLength(count);
    return chain_id;
  }
  const cancels = (count: number) => expect.poll(() => remote.cancelled, PATIENTLY).toHaveLength(count);

  await client.cancelChain(await begin(1));
  await cancels(1);
  await begin(2, { timeout_ms: 5_000, max_retries: 0 });
  await cancels(2);
  await expect.poll(records, PATIENTLY).toHaveLength(0);
  await begin(3);
  await expect.poll(records, PATIENTLY).toHaveLength(1);
  // It answers only after it has written the record.
  await client.getStatus();
  await stop('SIGKILL');
  await startDaemon(['--a2a', remote.url], home);
  await cancels(3);
  expect(remote.cancelled).toEqual(remote.received.slice(0, 3).map(({ taskId }) => taskId));
});

test('run has the agent do a task and its review', async () => {
  const remote = await remoteAgent(({ text, deliver }) =>
    deliver(text.includes('for you to review') ? dataPart({ decision: 'approve' }) : 'The remote draft'),
  );
  const plan = join(tempFolder(), 'plan.json');
  writeFileSync(plan, JSON.stringify({ goal: 'Write', steps: [task('draft'), review('check', ['draft'])] }));
  const args = ['run', plan, '--a2a', remote.url, '--agents=2'];
  const { code, stdout } = await startCli(tempFolder(), args, { SOCIETY_A2A_TOKEN: TOKEN }).finished;
  expect([code, stdout]).toEqual([0, expect.stringContaining('The remote draft')]);
  expect(remote.requests.at(-1)?.headers.authorization).toBe(`Bearer ${TOKEN}`);
});

test('a wrong URL or flag ends the start with its cause, quotes no password and leaves no home', async () => {
  const { url } = await serve((_request, response) => response.writeHead(404).end());
  const home = join(tempFolder(), 'home');
  for (const [cause, ...args] of [
    ['starts with https://', '--a2a=localhost:1'],
    ['no user name, password or query', `--a2a=${url.replace('//', '//ada:hunter2@')}`],
    ["no A2A agent's card", `--a2a=${url}`],
    ['applies to --a2a', `--a2a-files=${url}`],
    ['cannot be used with', `--a2a=${url}`, '--exec=cat'],
  ]) {
    const { code, stderr } = await cli(home, 'start', ...args);
    expect([code, stderr]).toEqual([2, expect.stringContaining(cause as string)]);
    expect(stderr).not.toContain('hunter2');
  }
  expect(existsSync(home)).toBe(false);
});

test('a daemon without --a2a loads none of it', async () => {
  const folder = tempFolder();
  const list = join(folder, 'loaded');
  const hooks = `import { appendFileSync } from 'node:fs';
    export const load = (url, context, next) => (appendFileSync(${JSON.stringify(list)}, url + '\\n'), next(url, context));`;
  writeFileSync(join(folder, 'hooks.mjs'), hooks);
  writeFileSync(join(folder, 'trace.mjs'), `(await import('node:module')).register('./hooks.mjs', import.meta.url);`);
  async function loadsA2a(args: string[]): Promise<boolean> {
    writeFileSync(list, '');
    const env = { NODE_OPTIONS: `--import=${pathToFileURL(join(folder, 'trace.mjs'))}` };
    await (await startDaemon(args, tempFolder(), env)).stop();
    const chunks = readFileSync(list, 'utf8').match(/^file:.*\/dist\/bundle\/.*\.js$/gm) ?? [];
    return chunks.some((chunk) => readFileSync(new URL(chunk), 'utf8').includes('TASK_STATE_WORKING'));
  }
  expect(await loadsA2a([])).toBe(false);
  expect(await loadsA2a(['--a2a', (await remoteAgent(() => {})).url])).toBe(true);
});
