/** `start --serve-a2a`, with the official JavaScript SDK as the caller. */
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { ListTasksRequest, type StreamResponse, type Task, TaskState } from '@a2a-js/sdk';
import type { Client } from '@a2a-js/sdk/client';
import { beforeAll, expect, test, vi } from 'vitest';
import { textOf } from '../../src/a2a/parts.js';
import { withFileStep } from '../../src/a2a/server/file-step.js';
import { SERVER_LIMITS } from '../../src/a2a/server/limits.js';
import { PERMISSION_CHOICES } from '../../src/agents/acp/permissions.js';
import { servePlanOf } from '../../src/cli/serve-flags.js';
import { planOf } from '../../src/input/plan.js';
import type { WorkHandler } from '../../src/operations/engine.js';
import { checkPlan } from '../../src/rules/chain/check-plan.js';
import { allSteps } from '../../src/rules/flow/forms.js';
import { GENERAL_TEMPLATES } from '../../src/rules/templates.js';
import { cli, PATIENTLY, startCli, startDaemon, tempFolder } from '../support/daemon.js';
import { callerOf, fetchWith, requestOf, type ServedRoom, send, serveRoom } from './served-room.js';

const { TASK_STATE_COMPLETED: COMPLETED, TASK_STATE_WORKING: WORKING, TASK_STATE_CANCELED: CANCELED } = TaskState;
const { TASK_STATE_INPUT_REQUIRED: INPUT_REQUIRED, TASK_STATE_FAILED: FAILED } = TaskState;
const LARGE = randomBytes(SERVER_LIMITS.inlineBytes + 1);
const LONG_MEMO = 'long '.repeat(20_000).trim();

const folder = tempFolder();
const step = (step_id: string, rest: object = {}) => ({ step_id, description: 'Do it.', ...rest });
const PLANS = {
  job: { goal: 'Any job', steps: [step('work', { max_retries: 0 })] },
  greet: {
    goal: 'Greet someone',
    params: { who: { type: 'string' }, tone: { type: 'string' } },
    args: { tone: 'warm' },
    steps: [step('work')],
  },
  gated: { goal: 'Publish', steps: [step('work', { action: 'publish' })] },
  budgeted: { goal: 'Two steps', budget: { maxSteps: 1 }, steps: [step('one'), step('two', { depends_on: ['one'] })] },
  escalating: { goal: 'Try', on_max_retries: 'escalate', steps: [step('work', { max_retries: 0 })] },
  branches: {
    goal: 'Read files',
    steps: [
      step('first'),
      step('never', { when: 'false', depends_on: ['first'] }),
      step('after_never', { depends_on: ['never'] }),
      { step_id: 'group', depends_on: ['first'], steps: [step('a'), step('b', { depends_on: ['a'] })] },
    ],
  },
};
const planFlags = Object.entries(PLANS).flatMap(([name, plan]) => {
  writeFileSync(join(folder, `${name}.json`), JSON.stringify(plan));
  return ['--serve-plan', join(folder, `${name}.json`)];
});

let room: ServedRoom;
let caller: Client;
const inputsSeen = new Map<string, string[]>();

const handler: WorkHandler = async ({ goal, params, inputs, step_id, chain_id }, { ask, log, requestApproval }) => {
  if (goal === 'ask') {
    // Output and questions travel apart, and the tests need them in order.
    const say = (text: string) => {
      log(text);
      const written = () => room.client.readStepOutput(step_id, { chain_id });
      return vi.waitUntil(async () => (await written()).output.some((one) => one.text.includes(text)), PATIENTLY);
    };
    await say('Thinking\n');
    const colour = await ask('Which colour?', { choices: ['Red', 'Blue'] });
    await say('Chosen\n');
    return `${colour} ${await ask('Which size?')}`;
  }
  if (goal === 'permission') return ask('Run rm?', { choices: PERMISSION_CHOICES });
  if (goal === 'approval') await requestApproval('deploy');
  if (goal === 'fail') throw new Error('It broke');
  if (goal === 'chat') return { artifacts: [{ artifact_type: 'message', content: 'Hello' }] };
  if (goal === 'files') {
    inputsSeen.set(step_id, inputs.map((input) => input.step_id).sort());
    const sent = inputs.find((input) => input.step_id === 'a2a_files')?.artifacts ?? [];
    for (const { cid, name } of sent) await room.client.saveArtifact(cid, join(folder, `got-${name}`));
    return sent.map(({ name }) => name).join();
  }
  if (goal === 'results') {
    mkdirSync(join(folder, 'site/empty'), { recursive: true });
    writeFileSync(join(folder, 'site/index.html'), 'the page');
    const artifacts = [
      { artifact_type: 'file', name: 'small.bin', content: Uint8Array.of(0, 255) },
      { artifact_type: 'file', name: 'large.bin', content: LARGE },
      { artifact_type: 'folder', path: join(folder, 'site') },
    ];
    return { memo: LONG_MEMO, output: { count: 1 }, artifacts };
  }
  return `Did ${goal}${params ? ` for ${params.who}, ${params.tone}` : ''}`;
};

beforeAll(async () => {
  room = await serveRoom(planFlags);
  room.client.work(handler, { concurrency: 4 });
  caller = await callerOf(room);
});

const stateOf = (task: Task) => task.status?.state;
const statusText = (task: Task) => textOf(task.status?.message?.parts ?? []);
const resultOf = (task: Task) => textOf(task.artifacts.flatMap(({ parts }) => parts));
const get = (id: string, from = caller) => from.getTask({ id, tenant: '' });
const cancel = (id: string, from = caller) => from.cancelTask({ id, tenant: '', metadata: undefined });
const list = (from: Client, filter: object = {}) => from.listTasks(ListTasksRequest.fromJSON(filter));
const refusal = (name: string, message = /./) => ({
  name: expect.stringContaining(name),
  message: expect.stringMatching(message),
});

function lineOf({ payload }: StreamResponse): string {
  if (payload?.$case === 'artifactUpdate') return `artifact ${textOf(payload.value.artifact?.parts ?? [])}`;
  if (!payload || payload.$case === 'message') return 'message';
  const { state = 0, message } = payload.value.status ?? {};
  return `${payload.$case} ${TaskState[state].replace('TASK_STATE_', '')} ${textOf(message?.parts ?? [])}`.trim();
}

async function linesOf(events: AsyncIterable<StreamResponse>): Promise<string[]> {
  const lines: string[] = [];
  for await (const event of events) lines.push(lineOf(event));
  return lines;
}

function post(token: string, body: string, headers: object = {}): Promise<{ status?: number; code?: number }> {
  const all = { authorization: `Bearer ${token}`, 'content-type': 'application/json', ...headers };
  return new Promise((resolve, reject) => {
    const sent = request(room.url, { method: 'POST', headers: all, agent: false }, async (response) => {
      const { error } = JSON.parse(Buffer.concat(await response.toArray()).toString());
      resolve({ status: response.statusCode, code: error?.code });
    });
    sent.on('error', reject).end(body);
  });
}
const rpc = (method: string, params: object) => JSON.stringify({ jsonrpc: '2.0', id: 1, method, params });

test('the skills are what the operator lists, and nothing else can be started', async () => {
  const { skills } = await caller.getAgentCard();
  expect(skills.map(({ id }) => id)).toEqual(Object.keys(PLANS));
  expect(skills[1]?.description).toContain('{"who":{"type":"string"}}');
  for (const skill of ['simple_task', join(folder, 'job.json')])
    await expect(send(caller, 'x', { skill })).rejects.toMatchObject(refusal('Malformed', /no such skill/));
});

test('the text is the goal, and the data are the parameters that the operator has left open', async () => {
  const greet = (data: object) => send(caller, [{ text: 'a greeting' }, { data }], { skill: 'greet' });
  const task = await greet({ who: 'Ada' });
  expect([stateOf(task), resultOf(task)]).toEqual([COMPLETED, 'Did a greeting for Ada, warm']);
  expect(await room.client.getChain(task.id)).toMatchObject({ goal: 'a greeting', status: 'completed' });
  await expect(greet({ who: 'Ada', tone: 'rude' })).rejects.toMatchObject(refusal('Malformed', /not a parameter/));
  await expect(greet({ who: 7 })).rejects.toMatchObject(refusal('Malformed', /params\.who/));
  await expect(cancel(task.id)).rejects.toMatchObject(refusal('TaskNotCancelable'));
});

test('a failed chain is a failed task, and a lone message is a direct reply', async () => {
  const failed = await send(caller, 'fail');
  expect([stateOf(failed), statusText(failed)]).toEqual([FAILED, expect.stringContaining('It broke')]);
  expect(await send(caller, 'chat')).toMatchObject({ parts: [{ content: { value: 'Hello' } }] });
});

test('a stream gives output, questions and results, and a resent reply answers only its own question', async () => {
  const own = await callerOf(room);
  expect(await linesOf(own.sendMessageStream(requestOf('ask')))).toEqual([
    'task WORKING',
    'statusUpdate WORKING Thinking',
    'statusUpdate INPUT_REQUIRED Which colour?',
  ]);
  const taskId = (await list(own)).tasks[0]?.id as string;
  const watching = own.resubscribeTask({ id: taskId, tenant: '' });
  expect(lineOf((await watching.next()).value as StreamResponse)).toBe('task INPUT_REQUIRED Which colour?');

  await expect(send(own, 'green', { taskId })).rejects.toMatchObject(refusal('Malformed', /"Red", "Blue"/));
  const reply = requestOf('blue', { taskId });
  expect(await linesOf(own.sendMessageStream(reply))).toEqual([
    'task WORKING',
    'statusUpdate WORKING Chosen',
    'statusUpdate INPUT_REQUIRED Which size?',
  ]);
  expect(statusText((await own.sendMessage(reply)) as Task)).toBe('Which size?');
  const done = await send(own, 'large', { taskId });
  expect(done.history.map(({ parts }) => textOf(parts))).toEqual([
    'ask',
    'Which colour?',
    'blue',
    'Which size?',
    'large',
  ]);
  expect((await linesOf(watching)).slice(-2)).toEqual(['artifact Blue large', 'statusUpdate COMPLETED']);
});

test('a reply does not go to a question that the caller has not seen', async () => {
  const { id: taskId } = await send(caller, 'ask');
  const open = async () => (await room.client.listQuestions()).find(({ chain_id }) => chain_id === taskId);
  await room.client.answer((await open())?.id as string, 'Red');
  await expect.poll(async () => (await open())?.question, PATIENTLY).toBe('Which size?');
  await expect(send(caller, 'Blue', { taskId })).rejects.toMatchObject(refusal('Unsupported', /no longer open/));
  expect(stateOf(await cancel(taskId))).toBe(CANCELED);
  expect((await room.client.getChain(taskId)).status).toBe('cancelled');
});

test.for([
  ['a gated step', 'x', 'gated'],
  ["a handler's request", 'approval', 'job'],
  ['a budget', 'x', 'budgeted'],
  ['a retry', 'fail', 'escalating'],
  ["a coding agent's permission", 'permission', 'job'],
] as const)('a caller cannot approve %s', async ([, goal, skill]) => {
  const { id: taskId } = await send(caller, goal, { skill, returnImmediately: true });
  await expect.poll(async () => statusText(await get(taskId)), PATIENTLY).toMatch(/waits for approval/);
  const waits = async () =>
    (await room.client.getChain(taskId)).steps.map(({ waiting, attempts }) => [waiting?.reason, attempts]);
  const before = await waits();
  expect(before.at(-1)?.[0]).toMatch(/approval|budget|escalated|question/);
  for (const text of ['allow', 'approve'])
    await expect(send(caller, text, { taskId })).rejects.toMatchObject(refusal('Unsupported', /waits for approval/));
  expect(stateOf(await get(taskId))).toBe(WORKING);
  expect(await waits()).toEqual(before);
  await cancel(taskId);
});

test("the operator's denial is told to the caller", async () => {
  const { id } = await send(caller, 'x', { skill: 'gated', returnImmediately: true });
  const asked = async () => (await room.client.listApprovals()).find(({ chain_id }) => chain_id === id)?.id;
  await room.client.deny(await vi.waitUntil(asked, PATIENTLY), 'No');
  await room.client.waitForChain(id);
  expect(statusText(await get(id))).toMatch(/denied/);
});

test("a caller's files reach the steps under safe names, and a branch that is not taken stays so", async () => {
  const bytes = randomBytes(300_000);
  const parts = [{ text: 'files' }, { raw: bytes.toString('base64'), filename: '../../in.bin' }, { data: [1] }];
  const task = await send(caller, parts, { skill: 'branches' });
  expect([stateOf(task), resultOf(task)]).toEqual([COMPLETED, 'in.bin,data.json']);
  expect(readFileSync(join(folder, 'got-in.bin')).equals(bytes)).toBe(true);
  expect(Object.fromEntries(inputsSeen)).toEqual({
    first: ['a2a_files'],
    'group/a': ['a2a_files', 'first'],
    'group/b': ['a2a_files', 'group/a'],
  });
  expect(readdirSync(join(room.home, 'a2a-served')).filter((name) => name.endsWith('.files'))).toEqual([]);
  await expect(send(caller, [{ url: `${room.url}/x` }])).rejects.toMatchObject(
    refusal('ContentType', /fetches no URL/),
  );
});

test('the step for files changes no review in any template or fan-out', () => {
  const fanOut = [step('each', { for_each: [1, 2] }), step('check', { kind: 'review', depends_on: ['each'] })];
  const plans = [...GENERAL_TEMPLATES.map(({ steps }) => steps), fanOut].map((steps) => planOf({ goal: 'x', steps }));
  const reviewsOf = ({ steps = [] }: (typeof plans)[number]) =>
    allSteps(checkPlan(steps)).flatMap(({ step_id, reviews }) => (reviews ? { step_id, reviews } : []));
  for (const plan of plans) expect(reviewsOf(withFileStep(plan, room.did))).toEqual(reviewsOf(plan));
});

test('results are artifacts, and large ones are URLs that only their owner can read', async () => {
  const token = room.token();
  const task = await send(await callerOf(room, token), 'results');
  const [memo, output, small, large, site] = task.artifacts.map(({ parts }) => parts[0]?.content?.value);
  expect([memo === LONG_MEMO, output, [...small]]).toEqual([true, { count: 1 }, [0, 255]]);
  const download = async (url: string) => Buffer.from(await (await fetchWith(token)(url)).arrayBuffer());
  expect((await download(large)).equals(LARGE)).toBe(true);
  expect((await download(site)).toString('latin1')).toMatch(/^PK.*index\.htmlthe page/s);
  expect((await fetchWith(room.token())(large)).status).toBe(404);
  expect((await fetch(large)).status).toBe(401);
  const other = await send(await callerOf(room, token), 'x');
  expect((await fetchWith(token)(large.replace(task.id, other.id))).status).toBe(404);
});

test("a token finds neither another's tasks nor the room's other chains", async () => {
  const stranger = await callerOf(room);
  const sent = requestOf('ask');
  const task = (await caller.sendMessage(sent)) as Task;
  const { chain_id } = await room.client.summon({ goal: 'ask' });
  for (const id of [task.id, chain_id]) {
    const calls = [
      () => get(id, stranger),
      () => cancel(id, stranger),
      () => send(stranger, 'Red', { taskId: id }),
      () => stranger.resubscribeTask({ id, tenant: '' }).next(),
    ];
    for (const call of calls) await expect(call()).rejects.toMatchObject(refusal('TaskNotFound'));
  }
  expect((await list(stranger)).tasks).toEqual([]);
  expect(((await stranger.sendMessage(sent)) as Task).id).not.toBe(task.id);
  expect(stateOf(await get(task.id))).toBe(INPUT_REQUIRED);
});

test('only a token with the scope is let in, and it opens nothing of the API', async () => {
  const [token, body] = [room.token(), rpc('ListTasks', {})];
  expect(await post(token, body)).toEqual({ status: 200 });
  expect(await post('', body)).toMatchObject({ status: 401 });
  expect(await post(room.token('work'), body)).toMatchObject({ status: 403 });
  expect(await post(token, body, { host: 'example.org' })).toMatchObject({ status: 403 });
  expect(await post(token, body, { origin: 'http://example.org' })).toMatchObject({ status: 403 });
  for (const [method, path] of [
    ['POST', 'v1/listChains'],
    ['POST', 'v1/approve'],
    ['GET', 'metrics'],
  ])
    expect((await fetchWith(token)(`${room.api}/${path}`, { method })).status, path).toBe(403);
});

test('behind a proxy, the card gives its URL, and its name is the only other host', async () => {
  const { url } = await serveRoom(['--serve-url', 'https://agents.example.org/room']);
  const cardFor = async (host: string) => {
    const [response] = await once(
      request(`${url}/.well-known/agent-card.json`, { headers: { host } }).end(),
      'response',
    );
    return JSON.parse(Buffer.concat(await response.toArray()).toString());
  };
  expect((await cardFor('agents.example.org')).supportedInterfaces[0].url).toBe('https://agents.example.org/room/');
  expect((await cardFor('example.org')).error.message).toMatch(/Host header/);
});

test('revoking a token ends its streams', async () => {
  const token = room.token();
  const own = await callerOf(room, token);
  const events = own.resubscribeTask({ id: (await send(own, 'ask')).id, tenant: '' });
  await events.next();
  const ended = expect(events.next()).rejects.toThrow();
  await cli(room.home, 'token', 'revoke', token);
  await ended;
});

test('bad requests get the codes of JSON-RPC and A2A', async () => {
  const token = room.token();
  const withPart = (part: object) =>
    rpc('SendMessage', { message: { messageId: 'm', role: 'ROLE_USER', parts: [part] } });
  const cases: [string, number, object?][] = [
    ['{', -32700],
    ['[]', -32600],
    [withPart({ data: Array(SERVER_LIMITS.requestValues).fill(0) }), -32600],
    [rpc('constructor', {}), -32601],
    [rpc('SendMessage', {}), -32602],
    [withPart({ text: {} }), -32602],
    [withPart({ text: ' ' }), -32602],
    [withPart({ raw: 'not base64!' }), -32602],
    [rpc('ListTasks', { page_size: 0 }), -32602],
    [rpc('CreateTaskPushNotificationConfig', {}), -32003],
    [rpc('ListTasks', {}), -32005, { 'content-type': 'text/plain' }],
    [rpc('ListTasks', {}), -32009, { 'a2a-version': '0.3' }],
    [rpc('message/send', {}), -32009],
  ];
  for (const [body, code, headers] of cases)
    expect(await post(token, body, headers), body.slice(0, 200)).toEqual({ status: 200, code });
  expect(await post(token, ' '.repeat(SERVER_LIMITS.requestBytes + 1))).toMatchObject({ status: 413 });
});

test('open tasks are bounded, and the list of them has pages and filters', async () => {
  const own = await callerOf(room);
  const start = () => send(own, 'x', { skill: 'gated', returnImmediately: true, contextId: 'batch' });
  const tried = await Promise.allSettled(Array.from({ length: SERVER_LIMITS.openTasks + 1 }, start));
  const ids = tried.flatMap((one) => (one.status === 'fulfilled' ? one.value.id : []));
  expect(ids).toHaveLength(SERVER_LIMITS.openTasks);

  const first = await list(own, { pageSize: 20, contextId: 'batch' });
  const second = await list(own, { pageSize: 20, pageToken: first.nextPageToken });
  expect([...first.tasks, ...second.tasks].map(({ id }) => id).sort()).toEqual(ids.toSorted());
  expect([second.nextPageToken, second.totalSize]).toEqual(['', ids.length]);
  await cancel(ids[0] as string, own);
  expect((await list(own, { status: 'TASK_STATE_CANCELED' })).tasks).toMatchObject([{ id: ids[0] }]);
  expect(stateOf(await start())).toBe(WORKING);
});

test('with no list there is one plain skill, whose tasks outlast a crash and start only once', async () => {
  const before = await serveRoom();
  const token = before.token();
  const first = await callerOf(before, token);
  expect((await first.getAgentCard()).skills.map(({ id }) => id)).toEqual(['simple_task']);
  const sent = requestOf([{ text: 'Echo' }, { text: 'a note', filename: 'note.txt' }], { returnImmediately: true });
  const [task, twin] = (await Promise.all([first.sendMessage(sent), first.sendMessage(sent)])) as [Task, Task];
  expect(twin.id).toBe(task.id);
  const stepStatus = async () => (await before.client.getChain(task.id)).steps[0]?.status;
  await expect.poll(stepStatus, PATIENTLY).toBe('completed');
  await before.stop('SIGKILL');

  const after = await serveRoom([], before.home);
  const second = await callerOf(after, token);
  expect((await list(second)).tasks).toMatchObject([{ id: task.id, contextId: task.contextId }]);
  const [held] = await after.client.getPendingSteps({ waitMs: PATIENTLY.timeout });
  await after.client.submitStep('do_task', { memo: held?.inputs[0]?.artifacts[0]?.content });
  const resent = (await second.sendMessage({ ...sent, configuration: undefined })) as Task;
  expect([resent.id, resultOf(resent)]).toEqual([task.id, 'a note']);
  expect(await after.client.listChains()).toHaveLength(1);
});

test('after a restart, a reply still does not go to a question that the caller has not seen', async () => {
  const before = await serveRoom();
  const token = before.token();
  before.client.work(({ answers = [] }) => ({ status: 'needs_input', question: `Question ${answers.length}?` }));
  const { id: taskId } = await send(await callerOf(before, token), 'Ask');
  const open = async () => (await before.client.listQuestions())[0];
  await before.client.answer((await open())?.id as string, 'From the operator');
  await expect.poll(async () => (await open())?.question, PATIENTLY).toBe('Question 1?');
  await before.stop('SIGKILL');

  const second = await callerOf(await serveRoom([], before.home), token);
  await expect(send(second, 'For the first', { taskId })).rejects.toMatchObject(
    refusal('Unsupported', /no longer open/),
  );
});

test('a wrong flag stops the start with its cause', async () => {
  const faultOf = async (...args: string[]) => (await startCli(tempFolder(), ['start', ...args]).finished).stderr;
  await expect(servePlanOf({ serveTemplate: ['bug_fix'] })).rejects.toThrow('--serve-template applies to --serve-a2a');
  await expect(servePlanOf({ serveA2a: 0, serveTemplate: ['nope'] })).rejects.toThrow('"nope" is unknown');
  await expect(servePlanOf({ serveA2a: 0, serveTemplate: ['bug_fix', 'bug_fix'] })).rejects.toThrow('Two skills');
  expect(await faultOf('--serve-a2a', new URL(room.url).port)).toMatch(/A2A server cannot listen.*in use/);
});

test("another member's command reads the caller's file, and its output is streamed", async () => {
  const served = await serveRoom(['--room', 'lab']);
  const command = 'echo Reading >&2; cat "$SOCIETY_INPUT_DIR/a2a_files/note.txt"';
  await startDaemon(['--room', 'lab', '--trust', served.did, '--exec', command, ...served.peerArgs]);
  const sent = requestOf([{ text: 'Copy it' }, { raw: btoa('A note.'), filename: 'note.txt' }]);
  const lines = await linesOf((await callerOf(served)).sendMessageStream(sent));
  expect(lines.join('\n')).toContain('Reading');
  expect(lines.slice(-2)).toEqual(['artifact A note.', 'statusUpdate COMPLETED']);
});

test('a node in another room can use this one as its agent', async () => {
  const served = await serveRoom();
  served.client.work(async (_, { ask }) => `Painted ${await ask('Which colour?', { choices: ['Red', 'Blue'] })}`);
  const { client } = await startDaemon(['--a2a', served.url], tempFolder(), { SOCIETY_A2A_TOKEN: served.token() });
  const { chain_id } = await client.summon({ goal: 'Paint', steps: [step('paint')] });
  const question = await vi.waitUntil(async () => (await client.listQuestions())[0], PATIENTLY);
  expect(question.choices).toEqual(['Red', 'Blue']);
  await client.answer(question.id, 'Blue');
  expect((await client.waitForChain(chain_id)).steps[0]?.result?.memo).toBe('Painted Blue');
});
