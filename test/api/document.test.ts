/** Where the API and its OpenAPI document have differed. test/interop/openapi.test.ts searches for more. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fromJsonSchema } from '@modelcontextprotocol/server';
import { beforeAll, expect, test } from 'vitest';
import { openApiDocument } from '../../src/api/openapi.js';
import { PATIENTLY, startDaemon, type TestDaemon } from '../support/daemon.js';

const document = JSON.parse(JSON.stringify(openApiDocument('http://127.0.0.1:7411')));
const { schemas } = document.components;

async function fits(schema: object, value: unknown): Promise<boolean> {
  const { issues } = await fromJsonSchema({ ...schema, components: { schemas } })['~standard'].validate(value);
  return issues === undefined;
}

let daemon: TestDaemon;
let headers: Record<string, string>;
beforeAll(async () => {
  daemon = await startDaemon();
  headers = { authorization: `Bearer ${readFileSync(join(daemon.home, 'api-token'), 'utf8').trim()}` };
});

const send = (path: string, init?: RequestInit) => fetch(daemon.api + path, { method: 'POST', headers, ...init });

test('every reference leads to something', () => {
  const references = new Set(JSON.stringify(document).match(/(?<="\$ref":"#\/)[^"]+/g));
  expect(references).toContain('components/schemas/PlanStep');
  const isDangling = (path: string) => !path.split('/').reduce((part, key) => part?.[key], document);
  expect([...references].filter(isDangling)).toEqual([]);
});

const plan = (step: object) => ({ goal: 'g', steps: [{ step_id: 'a', description: 'd', ...step }] });
const mission = (terms: object) => ({ ...plan({}), cadence: 'manual', ...terms });
const result = (fields: object) => ({ step_id: 'not held', ...fields });
const hours = { startTime: '9:00', endTime: '17:00' };

test.for<[string, object, boolean]>([
  ['summon', plan({ step_id: ' padded\n', timeout_ms: '1h 30m' }), true],
  ['summon', plan({ step_id: '' }), false],
  ['summon', plan({ step_id: 'a\u0007b' }), false],
  ['summon', plan({ step_id: 'a'.repeat(201) }), false],
  ['summon', plan({ timeout_ms: 'long' }), false],
  ['summon', plan({ earlier: { feedback: 'text' } }), false],
  ['summon', { goal: ' ' }, false],
  ['summon', { ...plan({}), template: 'simple_task' }, false],
  ['summon', { ...plan({}), budget: {} }, false],
  ['summon', { ...plan({}), params: { '1st': { type: 'string' } } }, false],
  ['createMission', mission({ cadence: { intervalMs: 3_600_000 }, hypotheses: ['As text'] }), true],
  ['createMission', mission({ cadence: { cron: '0 9 * * *', timeZone: 'UTC' } }), true],
  ['createMission', mission({ cadence: {} }), false],
  ['createMission', mission({ cadence: { intervalMs: 1_000, cron: '0 9 * * *' } }), false],
  ['createMission', mission({ cadence: { intervalMs: 1_000, timeZone: 'UTC' } }), false],
  ['createMission', mission({ window: { recurrence: { type: 'weekly', ...hours } } }), false],
  ['createMission', mission({ window: { recurrence: { type: 'daily', daysOfWeek: [], ...hours } } }), false],
  ['createMission', mission({ hypotheses: [{}] }), false],
  ['createMission', mission({ researchPolicy: { since: {} } }), false],
  ['submitStep', result({ cards: ['As text'] }), true],
  ['submitStep', result({ artifacts: [{ artifact_type: 'note' }] }), false],
  ['addCard', { content: 'c', tags: [' '] }, false],
  ['runs/{id}/requestApproval', { action: '' }, false],
  ['stop', { timeoutMs: 1 }, false],
])('the document and the daemon agree on %s of %j', async ([name, body, isValid]) => {
  const { schema } = document.paths[`/v1/${name}`].post.requestBody.content['application/json'];
  const { status } = await send(`/v1/${name}`, { body: JSON.stringify(body) });
  expect({ document: await fits(schema, body), daemon: status !== 400 }).toEqual({
    document: isValid,
    daemon: isValid,
  });
});

test('an inbox with an approval fits its schema', async () => {
  await daemon.client.summon(plan({ action: 'publish' }));
  await expect.poll(() => daemon.client.listApprovals(), PATIENTLY).toHaveLength(1);
  expect(await fits(schemas.GetInboxResponse, await daemon.client.getInbox())).toBe(true);
});

test("a stream's schema describes an event, and the JSON in its data", async () => {
  const reader = (await send('/v1/sessions')).body?.getReader();
  const data = new TextDecoder().decode((await reader?.read())?.value).replace('data: ', '');
  await reader?.cancel();
  const { schema } = document.paths['/v1/sessions'].post.responses[200].content['text/event-stream'];
  expect(await fits(schema, { data })).toBe(true);
  expect(await fits(schema.properties.data.contentSchema, JSON.parse(data))).toBe(true);
});

test('a wrong method is 405, with the right one', async () => {
  const outcomeOf = async (method: string, path: string) => {
    const response = await send(path, { method });
    return [response.status, response.headers.get('allow')];
  };
  expect(await outcomeOf('GET', '/v1/getStatus')).toEqual([405, 'POST']);
  expect(await outcomeOf('DELETE', '/v1/runs/1/end')).toEqual([405, 'POST']);
  expect(await outcomeOf('POST', '/v1/events')).toEqual([405, 'GET, HEAD']);
  expect(await outcomeOf('GET', '/v1/nothing')).toEqual([404, null]);
});

test.for([300, 1_000, 50_000])('a body that is nested %i deep is refused', async (depth) => {
  const steps = `${'[{"step_id":"a","steps":'.repeat(depth)}[{"step_id":"a","description":"d"}]${'}]'.repeat(depth)}`;
  const list = '['.repeat(depth) + ']'.repeat(depth);
  for (const [name, body] of Object.entries({
    summon: `{"goal":"g","steps":${steps}}`,
    createMission: `{"goal":"g","steps":${steps}}`,
    signalChain: `{"chain_id":"c","name":"n","data":${list}}`,
    addCard: `{"content":${list}}`,
    readPlan: JSON.stringify({ text: `{"goal":"g","steps":${steps}}` }),
  })) {
    const response = await send(`/v1/${name}`, { body });
    expect([400, 413], `${name}: ${await response.text()}`).toContain(response.status);
  }
});

test('the longest wait that a schema allows does not end at once', async () => {
  const waiting = send('/v1/waitForPeers', { body: '{"count":1,"timeoutMs":1e308}', signal: AbortSignal.timeout(300) });
  await expect(waiting).rejects.toMatchObject({ name: 'TimeoutError' });
});

test('no gauge is named like a counter, and the released names stay', async () => {
  const metrics = await (await send('/metrics', { method: 'GET' })).text();
  expect(metrics.match(/^# TYPE \w+_total gauge$/gm)).toBeNull();
  expect(metrics).toMatch(/^nodejs_active_handles_total \d+$/m);
});
