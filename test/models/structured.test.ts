import { expect, test } from 'vitest';
import { modelAgent } from '../../src/index.js';
import { PATIENTLY } from '../support/daemon.js';
import { STEP } from '../support/held-step.js';
import { attempt, type Request, refusal, serveModel, startNode, TOKENS } from './server.js';

const CLOSED = { type: 'array', items: { type: 'object', properties: { id: { type: 'integer' } }, required: ['id'] } };
const OPEN = { type: 'array', maxItems: 5000, items: { type: 'object', required: ['id'] } };
const OUTPUT = [{ id: 7 }];
const RESULT = { memo: 'One bug.', output: OUTPUT, status: 'completed' };
const ANSWER = JSON.stringify(RESULT);
const tools = { look: { description: 'Look', inputSchema: { type: 'object' }, execute: () => 'seen' } };

const formatOf = ({ body }: Request) => body.response_format?.json_schema ?? body.text?.format;
const strictnessOf = (requests: Request[]) => requests.map((request) => formatOf(request)?.strict);

test('a schema goes in strict mode only if that takes it, and never loses its open objects', async () => {
  const { model, requests } = await serveModel([ANSWER]);
  for (const output of [CLOSED, OPEN]) expect(await attempt({ model }, { output })).toMatchObject(RESULT);
  await attempt({ model });
  expect(strictnessOf(requests)).toEqual([true, false, undefined]);
  const [closed, open] = requests.map((request) => formatOf(request)?.schema.properties.output.anyOf[0]);
  expect(closed.items).toEqual({ ...CLOSED.items, additionalProperties: false });
  expect(open).toEqual({
    type: 'array',
    description: 'At most 5000 items.',
    items: { ...OPEN.items, additionalProperties: true },
  });
  expect(requests[1]?.prompt).toContain(JSON.stringify(OPEN));
});

test('the Responses API gets the format too', async () => {
  const { model, requests } = await serveModel(({ path }) =>
    path.endsWith('responses') ? ANSWER : refusal(400, 'Use the Responses API.'),
  );
  expect(await attempt({ model }, { output: OPEN })).toMatchObject(RESULT);
  expect(requests.at(-1)?.body.text).toMatchObject({ format: { type: 'json_schema', strict: false } });
});

test('a format that is refused is eased and then left out, and is not sent again', async () => {
  const { model, requests } = await serveModel((request) =>
    formatOf(request) ? refusal(400, 'Unknown field') : '[{"id": 7}]',
  );
  const agent = modelAgent({ model });
  for (const _ of [1, 2]) {
    const outcome = await agent({ ...STEP, output: CLOSED }, { signal: new AbortController().signal } as never);
    expect(outcome).toMatchObject({ output: OUTPUT, tokens: TOKENS });
  }
  expect(strictnessOf(requests)).toEqual([true, false, undefined, undefined]);
});

test('Anthropic gets its own format beside tools, or a tool in its place for an open object', async () => {
  const { requests } = await serveModel([{ calls: [['look', {}]] }, ANSWER, { calls: [['json', RESULT]] }]);
  const model = 'anthropic:claude-sonnet-4-5';
  for (const output of [CLOSED, OPEN]) expect(await attempt({ model, tools }, { output })).toMatchObject(RESULT);
  expect(requests.map(({ body }) => [body.output_config?.format.type, body.tools.map(({ name }) => name)])).toEqual([
    ['json_schema', ['look']],
    ['json_schema', ['look']],
    [undefined, ['look', 'json']],
  ]);
});

test('another server calls its tools with no format, and gets one to correct a misfit', async () => {
  const { model, requests } = await serveModel([{ calls: [['look', {}]] }, '[{"id": "7"}]', ANSWER]);
  expect(await attempt({ model, tools }, { output: CLOSED })).toMatchObject({ ...RESULT, tokens: 3 * TOKENS });
  expect(strictnessOf(requests)).toEqual([undefined, undefined, true]);
  expect(requests[2]?.latest).toContain('output[0].id');
});

test('a model that is held to a schema can still fail, and two misfits fail the attempt', async () => {
  const { model } = await serveModel(['{"memo": "No access.", "output": null, "status": "failed"}', '{"id": 7}']);
  expect(await attempt({ model }, { output: CLOSED })).toMatchObject({ status: 'failed', memo: 'No access.' });
  expect(await attempt({ model }, { output: CLOSED })).toMatchObject({
    status: 'failed',
    memo: expect.stringMatching(/does not fit/),
  });
});

test("a provider's fault during a check sends nothing back, and what it used still counts", async () => {
  const cutOff = { text: 'Running', isCutOff: true };
  const { model } = await serveModel([cutOff, refusal(401, 'No.'), 'All pass.']);
  const node = await startNode();
  const agent = modelAgent({ model });
  node.work((step, context) => (step.subjects ? agent(step, context) : { tokens: 0 }));
  const { id } = await node.createMission({
    goal: 'g',
    cadence: 'manual',
    steps: [
      { step_id: 'work', description: 'd' },
      { step_id: 'check', description: 'd', kind: 'verification', reviews: ['work'], retry_delay_ms: 0 },
    ],
  });
  const { chain_id } = await node.runMission(id);
  const [work, check] = (await node.waitForChain(chain_id)).steps;
  expect(work).toMatchObject({ status: 'completed', attempts: 1 });
  expect(check?.history.map(({ outcome }) => outcome)).toEqual(['failed', 'failed', 'accepted']);
  await expect.poll(() => node.getMission(id), PATIENTLY).toMatchObject({ spent: { tokens: 2 * TOKENS } });
});

test('a verdict that cannot be read is asked for again under a schema', async () => {
  const verdict = { feedback: 'Too short.', decision: 'request_revision' };
  const { model, requests } = await serveModel(['It is about kelp.', JSON.stringify(verdict)]);
  expect(await attempt({ model }, { kind: 'review', subjects: ['draft'] })).toMatchObject(verdict);
  expect(requests.map((request) => formatOf(request)?.schema.required)).toEqual([undefined, ['feedback', 'decision']]);
});

test('findings are held to their schema after an answer with none, and from the start of a third attempt', async () => {
  const findingsSchema = { type: 'object', properties: { cards: { type: 'array' } } };
  const { model, requests } = await serveModel((request) =>
    formatOf(request) ? '{"cards": ["Kelp grows."]}' : 'Kelp.',
  );
  for (const number of [1, 3]) {
    const outcome = await attempt({ model }, { findingsSchema, attempt: number } as never);
    expect(outcome).toMatchObject({ cards: [{ content: 'Kelp grows.' }] });
  }
  expect(requests.map((request) => formatOf(request)?.schema)).toEqual([undefined, findingsSchema, findingsSchema]);
});

test("a prompt that is too long for the server's context fails with the remedy", async () => {
  const { model } = await serveModel([
    refusal(400, 'request (9000 tokens) exceeds the available context size (4096 tokens)'),
  ]);
  expect(await attempt({ model })).toMatchObject({
    status: 'failed',
    memo: expect.stringContaining('--max-input-chars'),
  });
});

test("an approval that only repeats the prompt's example is no verdict", async () => {
  const { model } = await serveModel(['{"decision": "approve", "feedback": "your reasons, and what to change"}']);
  const outcome = await attempt({ model }, { kind: 'review', subjects: ['draft'] });
  expect(outcome).toMatchObject({ status: 'failed', memo: expect.stringContaining('only repeats the example') });
});

test('a model that calls a step completed with a null output is asked again with null ruled out', async () => {
  const { model, requests } = await serveModel([JSON.stringify({ ...RESULT, output: null }), ANSWER]);
  expect(await attempt({ model }, { output: CLOSED })).toMatchObject(RESULT);
  const [first, second] = requests.map((request) => formatOf(request)?.schema.properties.output);
  expect([first.anyOf.length, second.type]).toEqual([2, 'array']);
});
