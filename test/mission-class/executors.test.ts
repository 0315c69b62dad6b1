import { stepCountIs, ToolLoopAgent, tool } from 'ai';
import { MockLanguageModelV3 } from 'ai/test';
import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { Mission } from '../../src/index.js';
import { fail, hang, modelSaying, recorder, step } from './support.js';

const goal = 'Ship it';
const memosOf = (mission: Mission) => mission.steps.map(({ result }) => result?.memo);

/** Its model calls the tool `post`, and answers once it has seen the tool's result. */
function postingAgent({ needsApproval = false, ...settings } = {}) {
  const execute = vi.fn(() => 'post 17');
  const model = new MockLanguageModelV3({
    async doGenerate(options) {
      const answer = await modelSaying('Posted.').model.doGenerate(options);
      if (JSON.stringify(options.prompt).includes('post 17')) return answer;
      const call = { type: 'tool-call', toolCallId: '1', toolName: 'post', input: '{"text":"hello"}' } as const;
      return { ...answer, content: [call], finishReason: { unified: 'tool-calls', raw: 'tool_calls' } };
    },
  });
  const tools = { post: tool({ inputSchema: z.object({ text: z.string() }), needsApproval, execute }) };
  return { execute, model, agent: new ToolLoopAgent({ model, tools, ...settings }) };
}

test('a model does a step with its inputs, and does not plan', async () => {
  const { model, prompts } = modelSaying('an answer');
  const steps = [step('a', { executor: () => 'the facts' }), step('b', { executor: model })];
  expect(memosOf(await new Mission({ goal, steps }).run())).toEqual(['the facts', 'an answer']);
  expect(prompts).toEqual([expect.stringContaining('the facts')]);
  expect((await new Mission({ goal, executor: model }).run()).stepSummary()).toEqual({ goal: 'done' });
});

test('a model may be named, and a name that is no model is refused at once', () => {
  expect(new Mission({ goal, executor: 'ollama:llama3' }).executor).toBeTypeOf('function');
  expect(() => new Mission({ goal, executor: 'me' })).toThrow(/the name has no provider/);
});

test('an AI SDK agent does a step with its own tools, and reviews', async () => {
  const { agent, execute, model } = postingAgent();
  const reviewer = new ToolLoopAgent({ model: modelSaying({ decision: 'approve', feedback: 'sound' }).model });
  const steps = [
    step('a', { executor: () => 'the facts' }),
    step('b', { executor: agent }),
    step('check', { kind: 'review', executor: reviewer }),
  ];
  const { steps: done } = await new Mission({ goal, steps }).run();
  expect(done.slice(1)).toMatchObject([
    { result: { memo: 'Posted.', tokens: 4 } },
    { result: { decision: 'approve' } },
  ]);
  expect(execute).toHaveBeenCalledOnce();
  expect(JSON.stringify(model.doGenerateCalls[0]?.prompt)).toContain('the facts');
});

test.each([
  [true, 'done', 1],
  [false, 'skipped', 0],
])("an agent's tool that needs approval is put to the mission, which answers %s", async (answer, status, runs) => {
  const { agent, execute } = postingAgent({ needsApproval: true });
  const approve = vi.fn(() => answer);
  const mission = await new Mission({ goal, executor: agent, approve }).run();
  expect([mission.stepSummary().goal, execute.mock.calls.length]).toEqual([status, runs]);
  expect(approve.mock.calls).toMatchObject([[{ action: 'post', details: expect.stringContaining('hello') }, {}]]);
});

test('an agent that stops before it has answered fails the attempt', async () => {
  const { agent } = postingAgent({ stopWhen: stepCountIs(1) });
  const mission = await new Mission({ goal, steps: [step('a', { max_retries: 0 })], executor: agent }).run();
  expect(mission.reason).toMatch(/still calling tools/);
});

test('a mission does each step afresh, from the inputs of that step to its own final result', async () => {
  const wrap = ({ step_id, inputs }) => `${step_id}(${inputs.map(({ memo }) => memo)})`;
  const { calls, executor } = recorder();
  const steps = [step('x'), step('y'), step('check', { kind: 'review', executor })];
  const inner = new Mission({ goal: 'Polish', steps, executor: wrap });
  const outer = new Mission({
    goal,
    steps: [step('a', { executor: () => 'a' }), step('b'), step('c')],
    executor: inner,
  });
  expect(memosOf(await outer.run())).toEqual(['a', 'y(x(a))', 'y(x(y(x(a))))']);
  expect(calls.map((held) => held.goal)).toEqual(['Polish\n\nYour task: Do b.', 'Polish\n\nYour task: Do c.']);
  expect(inner.status).toBe('pending');
  expect(() => outer.setExecutor(outer)).toThrow(/its own steps/);
});

test("an inner mission that stalls goes on at the next attempt, and asks for the outer one's approval", async () => {
  const { executor, ids } = recorder();
  const flaky = vi.fn(executor).mockImplementationOnce(fail);
  const steps = [step('x'), step('y', { executor: flaky, max_retries: 0 }), step('post', { action: 'publish' })];
  const approve = vi.fn(() => true);
  const inner = new Mission({ goal, steps, executor });
  const outer = await new Mission({ goal, steps: [step('a')], executor: inner, approve }).run();
  expect(outer.steps).toMatchObject([{ attempts: 2, feedback: [expect.stringMatching(/"y" failed/)], status: 'done' }]);
  expect(ids()).toEqual(['x', 'y', 'post']);
  expect(approve.mock.calls).toMatchObject([[{ action: 'publish' }, {}]]);
});

test('an abort reaches the executors of an inner mission', async () => {
  const stop = new AbortController();
  let innerSignal: AbortSignal | undefined;
  const executor = (held, context) => {
    innerSignal = context.signal;
    stop.abort();
    return hang(held, context);
  };
  const outer = new Mission({ goal, executor: new Mission({ goal, executor }) });
  await expect(outer.run({ signal: stop.signal })).rejects.toMatchObject({ code: 'aborted' });
  await expect.poll(() => innerSignal?.aborted).toBe(true);
});
