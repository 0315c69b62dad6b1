/** Each server here refuses what the real one refuses, in its words. */
import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { isOpenAi } from '../../src/agents/models/endpoint.js';
import { resolveModel } from '../../src/agents/models/resolve.js';
import { attempt, eventsOf, KEY, type Reply, type Request, refusal, STREAM, serveModel, TOKENS } from './server.js';

const tools = { look: { inputSchema: z.object({ at: z.string().optional() }), execute: () => 'A lead.' } };
const LOOK: [string, object][] = [['look', { at: 'the logs' }]];
const DONE = { memo: 'Done.', tokens: 2 * TOKENS };

const hasLooked = ({ latest }: Request) => latest.includes('A lead.');
const saidByModel = ({ body }: Request) => body.messages.filter(({ role }) => role === 'assistant');
const json =
  (status: number, body: unknown): Reply =>
  (response) =>
    response.writeHead(status, { 'retry-after': '0' }).end(JSON.stringify(body));

describe('OpenAI', () => {
  const USE_RESPONSES = refusal(
    400,
    'Function tools with reasoning_effort are not supported for m in /v1/chat/completions. Please use /v1/responses instead.',
  );
  const behindGateway = (script: (request: Request) => Reply) =>
    serveModel((request) => (request.path === '/v1/responses' ? script(request) : USE_RESPONSES));

  test('is known by its host', () => {
    const hosts = ['api.openai.com', 'eu.api.openai.com', 'api.openai.com.gateway.test', 'myapi.openai.com'];
    expect(hosts.map((host) => isOpenAi(`https://${host}/v1`))).toEqual([true, true, false, false]);
  });

  test('behind a gateway gets tools over the Responses API from then on, and stores nothing', async () => {
    const { model, requests } = await behindGateway((request) =>
      hasLooked(request) ? 'Done.' : { calls: LOOK, reasoning: 'hm' },
    );
    expect(await attempt({ model, tools, maxOutputTokens: 500 })).toEqual(DONE);
    expect(await attempt({ model, tools })).toEqual(DONE);
    expect(requests.map(({ path }) => path)).toEqual(['/v1/chat/completions', ...Array(4).fill('/v1/responses')]);
    expect(requests[2]?.body).toMatchObject({
      store: false,
      max_output_tokens: 500,
      include: ['reasoning.encrypted_content'],
      tools: [{ name: 'look', strict: false }],
      input: [{}, {}, { encrypted_content: 'signed hm' }, { type: 'function_call' }, { output: 'A lead.' }],
    });
  });

  test('never has its key sent to a server that is named by URL', async () => {
    const { url, requests } = await behindGateway(() => 'Done.');
    expect(await attempt({ model: `${url}#m`, tools })).toMatchObject({ memo: 'Done.' });
    expect(JSON.stringify(requests)).not.toContain(KEY);
  });

  test('shows the first refusal if the gateway has no Responses API', async () => {
    const { model } = await behindGateway(() => refusal(404, 'no such route'));
    expect(await attempt({ model, tools })).toMatchObject({ memo: expect.stringMatching(/Function tools/) });
  });

  test.each([
    [{ finish: 'incomplete', extra: { incomplete_details: { reason: 'max_output_tokens' } } }, /cut off/],
    [{ finish: 'incomplete', extra: { incomplete_details: { reason: 'novel' } }, calls: LOOK }, /"novel"/],
    [{ finish: 'cancelled' }, /"cancelled"/],
    [{ finish: 'failed', extra: { error: { code: 'invalid_prompt', message: 'Flagged.' } } }, /error: Flagged/],
  ])('fails on the response %j', async (said, why) => {
    const { model } = await behindGateway(() => ({ text: 'Half of', ...said }));
    expect(await attempt({ model, tools })).toMatchObject({ status: 'failed', memo: expect.stringMatching(why) });
  });
});

test("Azure's reasoning models get the limit as max_completion_tokens, also when asked at once", async () => {
  const unsupported =
    "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.";
  const { model, requests } = await serveModel(({ body }) =>
    'max_tokens' in body ? refusal(400, unsupported) : 'Done.',
  );
  const results = await Promise.all([1, 2, 3].map(() => attempt({ model, maxOutputTokens: 500 })));
  expect(results).toEqual(Array(3).fill({ memo: 'Done.', tokens: TOKENS }));
  expect([requests[0]?.body.max_tokens, requests.at(-1)?.body.max_completion_tokens]).toEqual([500, 500]);
});

test('Gemini gets its thought signature back', async () => {
  const { url } = await serveModel((request) => {
    if (!hasLooked(request)) return { calls: LOOK, thoughtSignature: 'c2ln' };
    const isSigned = JSON.stringify(saidByModel(request)).includes('{"google":{"thought_signature":"c2ln"}}');
    return isSigned ? 'Done.' : json(400, [{ error: { message: 'Function call is missing a thought_signature' } }]);
  });
  for (const model of [`${url}#gemini-3`, 'openai:gemini-3']) expect(await attempt({ model, tools })).toEqual(DONE);
});

test('bounds in a schema are shown in words, and still checked', async () => {
  const execute = vi.fn((_input: unknown) => 'A lead.');
  const plain = {
    type: 'object',
    properties: {
      maxItems: { type: 'array', maxItems: 2, description: 'Tags.', items: { type: 'integer', maximum: 9 } },
    },
  };
  const zod = z.object({ maxItems: z.array(z.int().max(9)).max(2).describe('Tags.') });
  for (const inputSchema of [plain, zod]) {
    const { model, requests } = await serveModel([
      { calls: [[1, 2, 3], [10], [1]].map((maxItems) => ['tag', { maxItems }]) },
      'Done.',
    ]);
    expect(await attempt({ model, tools: { tag: { inputSchema, execute } } })).toEqual(DONE);
    expect(requests[0]?.body).toHaveProperty('tools.0.function.parameters.properties.maxItems', {
      type: 'array',
      description: 'Tags. At most 2 items.',
      items: { type: 'integer', description: 'At most 9.' },
    });
  }
  expect(execute.mock.calls.map(([input]) => input)).toEqual([{ maxItems: [1] }, { maxItems: [1] }]);
});

describe('reasoning_content', () => {
  test.each([
    refusal(
      400,
      "'messages.2' : for 'role:assistant' the following must be satisfied[('messages.2' : property 'reasoning_content' is unsupported)]",
    ),
    json(400, {
      message: "property 'messages.2.assistant.reasoning_content' is unsupported",
      code: 'wrong_api_format',
    }),
    json(422, { detail: [{ type: 'extra_forbidden', loc: ['body', 'messages', 2, 'reasoning_content'] }] }),
  ])('is left out for a server that refuses it (%#)', async (refused) => {
    const { model, requests } = await serveModel((request) => {
      if (saidByModel(request).some((message) => 'reasoning_content' in message)) return refused;
      return hasLooked(request) ? 'Done.' : { calls: LOOK, reasoning: 'hm' };
    });
    expect([await attempt({ model, tools }), await attempt({ model, tools })]).toEqual([DONE, DONE]);
    expect(requests).toHaveLength(5);
  });

  test.each([
    'The `reasoning_content` in the thinking mode must be passed back to the API.',
    'Missing `reasoning_content` field in the assistant message at message index 2.',
  ])('goes with every turn to a server that says: %s', async (message) => {
    const replies: Reply[] = [{ calls: LOOK, reasoning: 'hm' }, { calls: LOOK }, 'Done.'];
    const { model, requests } = await serveModel((request) =>
      saidByModel(request).every((said) => 'reasoning_content' in said)
        ? (replies.shift() ?? '')
        : refusal(400, message),
    );
    expect(await attempt({ model, tools })).toMatchObject({ memo: 'Done.' });
    expect(requests.slice(-1).flatMap(saidByModel)).toMatchObject([
      { reasoning_content: 'hm' },
      { reasoning_content: '' },
    ]);
  });

  test('is not tried for ever on a server that refuses either way', async () => {
    const { model, requests } = await serveModel([refusal(400, 'bad reasoning_content')]);
    expect(await attempt({ model })).toMatchObject({ status: 'failed', memo: expect.stringMatching(/bad reasoning/) });
    expect(requests).toHaveLength(2);
  });
});

describe('Anthropic', () => {
  const model = 'anthropic:claude-sonnet-5-5';

  test.each([false, true])('is asked to stream, and is understood (as plain JSON: %s)', async (ignoresStream) => {
    const { requests } = await serveModel((request) => {
      if (!request.body.stream)
        return refusal(400, 'Streaming is required for operations that may take longer than 10 minutes.');
      return { ignoresStream, ...(hasLooked(request) ? { text: 'Done.' } : { calls: LOOK, reasoning: 'hm' }) };
    });
    expect(await attempt({ model, tools })).toEqual(DONE);
    expect(requests[1]?.body.messages[1]?.content).toMatchObject([
      { type: 'thinking', thinking: 'hm', signature: 'signed hm' },
      { type: 'tool_use', input: { at: 'the logs' } },
    ]);
  });

  test('is asked again after a stream that ends early, is cut or reports an overload, and each try counts', async () => {
    const begun = eventsOf({ text: 'Half of.' }).slice(0, -2).join('');
    const overloaded = 'data: {"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}\n\n';
    await serveModel([
      (response) => response.writeHead(200, STREAM).end(begun),
      (response) => response.writeHead(200, STREAM).write(begun, () => response.socket?.end()),
      (response) => response.writeHead(200, STREAM).end(begun + overloaded),
      'Done.',
    ]);
    expect(await attempt({ model })).toEqual({ memo: 'Done.', tokens: 3 * 102 + TOKENS });
  });

  test('counts a stream that never ends', async () => {
    const begun = eventsOf({ text: 'x'.repeat(400) })
      .slice(0, -2)
      .join('');
    await serveModel(['Loaded.', (response) => response.writeHead(200, STREAM).write(begun)]);
    const loaded = resolveModel(model);
    await attempt({ model: loaded });
    expect(await attempt({ model: loaded, timeoutMs: 1_000 })).toEqual({
      status: 'failed',
      memo: expect.stringMatching(/no answer within/),
      tokens: 2 * 200,
    });
  });
});

describe.each(['anthropic:m', 'openai:m'])('an error under status 200 from %s', (model) => {
  test.each([
    { error: { message: `No credit on ${KEY}`, code: 402 } },
    { error: `No credit on ${KEY}` },
    [{ error: { message: `No credit on ${KEY}` } }],
    { choices: [], error: { message: `No credit on ${KEY}` } },
    { choices: [{ message: { content: 'Half' }, finish_reason: 'stop', error: { message: `No credit on ${KEY}` } }] },
  ])('is shown at once: %j', async (body) => {
    const { requests } = await serveModel([json(200, body)]);
    expect(await attempt({ model })).toMatchObject({
      status: 'failed',
      memo: 'The model m failed: its server reports an error: No credit on [redacted]',
    });
    expect(requests).toHaveLength(1);
  });

  test('is retried if its code says that it may pass', async () => {
    await serveModel([json(200, { error: { message: 'Upstream is down', code: 502 } }), 'Done.']);
    expect(await attempt({ model })).toMatchObject({ memo: 'Done.' });
  });
});
