/** What a reply says about itself: how much of the prompt was read, why it ended, and what it used. */
import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { modelPlanner } from '../../src/agents/planning/model-planner.js';
import type { HeldStep } from '../../src/index.js';
import { attempt, block, REVIEWED_PLAN, refusal, serveModel, TOKENS } from './server.js';

const APPROVAL = block({ decision: 'approve' });
const PLAN = block(REVIEWED_PLAN);
const PROSE = 'The queue drains slowly when a worker holds its lease too long. ';
const failure = (why: RegExp) => ({ status: 'failed', memo: expect.stringMatching(why) });
const counting = (prompt_tokens: number, more = {}) => ({ prompt_tokens, completion_tokens: 20, ...more });

const reviewOf = (memo: string): Partial<HeldStep> => ({
  kind: 'review',
  subjects: ['draft'],
  inputs: [{ step_id: 'draft', memo, artifacts: [] }],
});

function plan(model: string, goal = 'Write the notes') {
  const request = { goal, agents: [{ capabilities: [] }], allowSelfReview: true, actions: [] };
  return modelPlanner(model).plan(request, new AbortController().signal);
}

describe('a prompt that the server cut', () => {
  test.each([
    ['60,000 characters of prose', PROSE.repeat(940), 2_050],
    ['prose just over the context', PROSE.repeat(290), 2_050],
    ['code', 'for (const job of queue) await run(job, { retries: 3 });\n'.repeat(3_000), 16_386],
    ['Chinese', '工人持有租约太久时队列消耗得很慢。'.repeat(500), 2_050],
    ['one long word', 'x'.repeat(60_000), 2_050],
  ])('fails a review of %s, and is still counted', async (_what, memo, read) => {
    const { requests } = await serveModel([{ text: APPROVAL, usage: counting(read) }]);
    expect(await attempt({ model: 'ollama:m' }, reviewOf(memo))).toEqual({
      ...failure(/read only part of its prompt.*Restart Ollama with a larger OLLAMA_CONTEXT_LENGTH/),
      tokens: read + 20,
    });
    expect(requests).toHaveLength(1);
  });

  test('fails a plan, behind any URL', async () => {
    const { url } = await serveModel([{ text: PLAN, usage: counting(1_026) }]);
    await expect(plan(`${url}#m`, PROSE.repeat(500))).rejects.toThrow(/OLLAMA_CONTEXT_LENGTH.*used 1046 tokens/);
  });

  test('is noticed when Ollama drops the oldest messages to fit a result', async () => {
    const tools = { read: { inputSchema: z.object({}), execute: () => PROSE.repeat(50) } };
    const extra = { system_fingerprint: 'fp_ollama' };
    const outcomeAfter = async (second: number) => {
      const { model } = await serveModel([
        { calls: [['read', {}]], usage: counting(3_600), extra },
        { text: 'Done.', usage: counting(second), extra },
      ]);
      return attempt({ model, tools });
    };
    expect(await outcomeAfter(3_500)).toMatchObject(failure(/Restart Ollama/));
    expect(await outcomeAfter(4_280)).toMatchObject({ memo: 'Done.' });
  });

  test.each([
    ['an honest count', PROSE.repeat(940), counting(12_300)],
    [
      'a count that leaves out the cache',
      PROSE.repeat(940),
      counting(300, { prompt_tokens_details: { cached_tokens: 12_000 } }),
    ],
    ["a cache under Anthropic's name", PROSE.repeat(940), counting(6_300, { cache_read_input_tokens: 6_000 })],
    ['a placeholder for a count', PROSE.repeat(940), counting(1)],
    ['padding and rules, which take few tokens', `${' '.repeat(200)}${'='.repeat(80)}\n`.repeat(300), counting(1_500)],
    ['an estimate from the length', '[1,2],'.repeat(10_000), counting(15_000)],
  ])('is not inferred from %s', async (_what, memo, usage) => {
    const { model } = await serveModel([{ text: APPROVAL, usage }]);
    expect(await attempt({ model }, reviewOf(memo))).toMatchObject({ decision: 'approve' });
  });

  test('is not inferred from what Anthropic cached', async () => {
    await serveModel([{ text: APPROVAL, usage: { input_tokens: 300, cache_read_input_tokens: 12_000 } }]);
    const verdict = await attempt({ model: 'anthropic:m' }, reviewOf(PROSE.repeat(940)));
    expect(verdict).toMatchObject({ decision: 'approve', tokens: 12_320 });
  });
});

describe.each(['anthropic:m', 'openai:m'])('the end of an answer from %s', (model) => {
  test.each(['error', 'abort', 'model_length', 'insufficient_system_resource', 'never_heard_of', null])(
    'is a failure for the reason %s: of work, a review, a tool call and a plan',
    async (finish) => {
      const why = new RegExp(finish ?? 'no reason');
      const execute = vi.fn();
      const tools = { send: { inputSchema: z.object({}), execute } };
      await serveModel([
        { text: 'Half of the', finish },
        { text: APPROVAL, finish },
        { calls: [['send', {}]], finish },
        { text: PLAN, finish },
      ]);
      for (const step of [{}, reviewOf('A draft.'), {}]) {
        expect(await attempt({ model, tools }, step)).toEqual({ ...failure(why), tokens: TOKENS });
      }
      expect(execute).not.toHaveBeenCalled();
      await expect(plan(model)).rejects.toThrow(why);
    },
  );

  test.each(['eos', 'eos_token', 'stop_sequence', 'end_turn', 'STOP'])('is whole for the reason %s', async (finish) => {
    await serveModel([{ text: 'Done.', finish }]);
    expect(await attempt({ model })).toEqual({ memo: 'Done.', tokens: TOKENS });
  });

  test('is waited for across a pause', async () => {
    const paused = (text: string) => ({ text, finish: 'pause_turn' });
    const { requests } = await serveModel([paused('Half of'), ' the rest.', paused(PLAN.slice(0, 30)), PLAN.slice(30)]);
    expect(await attempt({ model })).toEqual({ memo: 'Half of the rest.', tokens: 2 * TOKENS });
    expect(requests[1]?.latest).toMatch(/"assistant".*Half of/);
    expect(await plan(model)).toMatchObject({ steps: [{}, {}], tokens: 2 * TOKENS });
  });

  test('is not waited for beyond maxTurns', async () => {
    await serveModel([{ text: 'And', finish: 'pause_turn' }]);
    expect(await attempt({ model, maxTurns: 3 })).toEqual({ ...failure(/kept pausing/), tokens: 3 * TOKENS });
  });
});

describe('usage', () => {
  const reasoning = { completion_tokens_details: { reasoning_tokens: 5_000 } };

  test.each([
    { completion_tokens: 10, total_tokens: 5_110, ...reasoning },
    { completion_tokens: 10, total_tokens: 5_110 },
    { completion_tokens: 10, ...reasoning },
    { completion_tokens: 5_010, total_tokens: 5_110, ...reasoning },
  ])('counts reasoning once, as output: %j', async (counts) => {
    const { model } = await serveModel([{ text: PLAN, usage: { prompt_tokens: 100, ...counts } }]);
    expect(await attempt({ model, prices: { input: 1, output: 10 } })).toMatchObject({ tokens: 5_110, cost: 0.0502 });
    expect(await plan('openai:m')).toMatchObject({ tokens: 5_110 });
  });

  test.each(['a request', 'a tool that ignores the signal'])('survives an abort during %s', async (during) => {
    const abort = new AbortController();
    const hang = () => new Promise(() => abort.abort(new Error('timed out')));
    const tools = { look: { inputSchema: z.object({}), execute: during === 'a request' ? () => '' : hang } };
    const { model } = await serveModel([{ calls: [['look', {}]] }, hang]);
    expect(await attempt({ model, tools }, {}, abort.signal)).toEqual({ ...failure(/timed out/), tokens: TOKENS });
  });

  test('is zero after a refusal, and unknown after an answer that was lost', async () => {
    const { model } = await serveModel([
      refusal(401, 'Bad key'),
      (response) => response.writeHead(200, { 'retry-after': '0' }).end('{"id":'),
    ]);
    const options = { model, prices: { input: 1, output: 10 } };
    expect(await attempt(options)).toEqual({ ...failure(/Bad key/), tokens: 0, cost: 0 });
    expect(await attempt(options)).toEqual(failure(/cannot be read/));
  });

  test('survives a denial', async () => {
    const tools = { post: { action: 'publish', inputSchema: z.object({}), execute: () => '' } };
    const { model } = await serveModel([{ calls: [['post', {}]] }]);
    expect(await attempt({ model, tools })).toEqual({ ...failure(/denied/), tokens: TOKENS });
  });
});
