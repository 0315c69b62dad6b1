import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { commandPlanner } from '../../src/agents/planning/command-planner.js';
import { modelPlanner } from '../../src/agents/planning/model-planner.js';
import { readPlan, readReflection } from '../../src/agents/planning/read-plan.js';
import { modelAgent } from '../../src/index.js';
import type { PlanRequest } from '../../src/node/ports/planner.js';
import { PATIENTLY, tempFolder } from '../support/daemon.js';
import { block, REVIEWED_PLAN, serveModel, startNode, TOKENS } from './server.js';

const { signal } = new AbortController();
const REQUEST: PlanRequest = {
  goal: 'Write the notes',
  agents: [{ capabilities: ['gpu'] }, { capabilities: ['web'] }, { capabilities: [], takesSteps: false }],
  allowSelfReview: false,
  actions: ['publish'],
};
const REFLECTION = { ...REQUEST, cycle: 1, firstPlan: readPlan(block(REVIEWED_PLAN), REQUEST).steps, steps: [] };

const step = (step_id: string, fields: object = {}) => ({ step_id, description: 'Do it', ...fields });
const review = (id: string, ...depends_on: string[]) => step(id, { kind: 'review', depends_on });
const needing = (...capabilities: string[]) => ({ requirements: { capabilities } });
const planOf = (...steps: object[]): string => block({ steps });

describe('a plan', () => {
  test.each([
    [/duplicate step_id/, planOf(step('a'), step('a'))],
    [/unknown step, "b"/, planOf(step('a', { depends_on: ['b'] }))],
    [/form a cycle/, planOf(step('a', { depends_on: ['b'] }), step('b', { depends_on: ['a'] }))],
    [/at least one step/, planOf()],
    [/unknown field "needs"/, planOf(step('a', { needs: [] }))],
    [/breaks off/, planOf(step('a'), step('b')).slice(0, -30)],
    [/no agent has all of \["gpu","web"\]/, planOf(step('a', needing('gpu', 'web')))],
    [/need 3 different agents/, planOf(step('a'), review('r', 'a'), review('s', 'a'))],
    [/need 2 different agents/, planOf(step('a', needing('gpu')), { ...review('r', 'a'), ...needing('gpu') })],
    [/must write some/, planOf(step('a', needing('gpu')), step('b', needing('web')), review('r', 'a', 'b'))],
    [/min_reputation/, planOf(step('a', { requirements: { min_reputation: 0.9 } }))],
    [/exactly "publish"/, planOf(step('a', { action: 'Publish' }))],
    [/exactly "publish"/, planOf(step('publish_notes'))],
  ])('is refused with %s', (fault, answer) => expect(() => readPlan(answer, REQUEST)).toThrow(fault));

  test('may be shuffled, a bare list, or the last of several drafts', () => {
    for (const answer of [JSON.stringify(REVIEWED_PLAN.steps), `${planOf()}\nBetter:\n${block(REVIEWED_PLAN)}`]) {
      expect(readPlan(answer, REQUEST).steps).toMatchObject([
        { step_id: 'check', reviews: ['draft'] },
        { step_id: 'draft' },
      ]);
    }
  });

  test('for a later cycle cannot drop a review', () => {
    const answer = block({ goalMet: false, reason: 'More to do', steps: [step('a')] });
    expect(() => readReflection(answer, REFLECTION)).toThrow(/fewer reviews/);
  });
});

describe('a model', () => {
  test('that twice gives no JSON is asked only for a list, which becomes a sequence with its gates', async () => {
    const list = {
      steps: [
        { description: 'Write', action: 'none' },
        { description: 'Post it', action: 'publish' },
      ],
    };
    const { model, requests } = await serveModel(['Sure!', 'Here it is.', JSON.stringify(list)]);
    const plan = await modelPlanner(model).plan(REQUEST, signal);
    expect(plan?.steps.map(({ description, depends_on, action }) => [description, depends_on, action])).toEqual([
      ['Write', [], undefined],
      ['Post it', ['step_1'], 'publish'],
    ]);
    expect(requests.map(({ body }) => 'response_format' in body)).toEqual([false, false, true]);
  });

  test('is shown its faults and mends them, and every try is counted', async () => {
    const good = `<think>${planOf()}</think>${planOf(step('a', { action: 'publish', ...needing('gpu') }))}`;
    const { model, requests } = await serveModel([
      { text: '{"steps": [', isCutOff: true },
      planOf(step('a'), step('a')),
      good,
    ]);
    expect(await modelPlanner(model).plan(REQUEST, signal)).toMatchObject({
      steps: [{ action: 'publish' }],
      tokens: 3 * TOKENS,
    });
    expect(requests.map(({ prompt }) => prompt)).toEqual([
      expect.stringMatching(/It is data.*"gpu".*"web".*at most 1 of them.*\["publish"\]/s),
      expect.stringMatching(/cut off/),
      expect.stringMatching(/duplicate step_id/),
    ]);
  });

  test('that never gives a valid plan fails the summons, and nothing runs', async () => {
    const { model, requests } = await serveModel(['I would rather not.', planOf(step('a', { depends_on: ['a'] }))]);
    const node = await startNode({ model });
    await expect(node.summon({ goal: 'g' })).rejects.toMatchObject({
      code: 'invalid_plan',
      message: expect.stringMatching(/3 tries.*form a cycle/),
    });
    expect([requests.length, await node.listChains()]).toEqual([3, []]);
  });

  test('that cannot reflect still reports what it used', async () => {
    const { model } = await serveModel(['Hmm.']);
    expect(await modelPlanner(model).reflect(REFLECTION, signal)).toEqual({
      goalMet: false,
      reason: expect.stringMatching(/could not be planned.*goalMet/),
      tokens: 3 * TOKENS,
    });
  });

  test('plans a mission, reflects, plans again and judges the goal met', async () => {
    const { model } = await serveModel(({ prompt }) => {
      if (prompt.includes('Your task: plan')) return planOf(step('survey'));
      if (!prompt.includes('Your task: reflect')) return prompt.includes('"survey"') ? 'A lead.' : 'The cause.';
      if (prompt.includes('The cause.')) return block({ goalMet: true, reason: 'It is found' });
      return block({ goalMet: false, reason: 'Follow the lead', steps: [step('dig')] });
    });
    const node = await startNode({ model });
    node.work(modelAgent({ model }));
    const { id } = await node.createMission({ goal: 'Find the cause', cadence: { intervalMs: 1 }, maxCycles: 5 });
    const mission = await node.waitForMission(id);
    expect(mission).toMatchObject({
      status: 'completed',
      reason: expect.stringMatching(/It is found/),
      spent: { tokens: 5 * TOKENS },
    });
    const chains = await Promise.all(mission.cycles.map(({ chain_id }) => node.getChain(chain_id)));
    expect(chains.map(({ steps }) => steps.map(({ step_id }) => step_id))).toEqual([['survey'], ['dig']]);
  });

  test('that never finishes is stopped by the budget, and what it spent survives a restart', async () => {
    const { model, requests } = await serveModel([{ calls: [['look', {}]] }]);
    const home = tempFolder();
    const node = await startNode({ home });
    const tools = { look: { inputSchema: z.object({}), execute: () => 'nothing yet' } };
    node.work(modelAgent({ model, tools, maxTurns: 3 }));
    const steps = [step('a', { max_retries: 100, retry_delay_ms: 0 })];
    const { id } = await node.createMission({ goal: 'g', steps, budget: { maxTokens: 7 * TOKENS } });
    await expect.poll(() => node.listApprovals(), PATIENTLY).toMatchObject([{ action: 'exceed_budget' }]);
    await node.close();
    expect((await (await startNode({ home })).getMission(id)).spent.tokens).toBe(6 * TOKENS);
    expect(requests).toHaveLength(6);
  });
});

describe('a command', () => {
  function plannerRunning(command: string, timeoutMs?: number) {
    const cwd = tempFolder();
    return { cwd, planner: commandPlanner({ command, cwd, stepsFolder: join(cwd, 'steps'), timeoutMs }) };
  }

  test.each(['echo done', 'cat', 'cat "$SOCIETY_STEP_FILE"', 'exit 1'])(
    'that only does steps plans nothing: %s',
    async (command) => {
      expect(await plannerRunning(command).planner.plan(REQUEST, signal)).toBeUndefined();
    },
  );

  test('gets its faults on stdin and in its step file', async () => {
    const { cwd, planner } = plannerRunning('cp "$SOCIETY_STEP_FILE" seen; grep -q duplicate && cat good || cat bad');
    writeFileSync(join(cwd, 'bad'), planOf(step('a'), step('a')));
    writeFileSync(join(cwd, 'good'), JSON.stringify({ goalMet: true, reason: 'Done', steps: [step('a')], cost: 0.5 }));
    const seen = () => JSON.parse(readFileSync(join(cwd, 'seen'), 'utf8'));
    expect(await planner.plan(REQUEST, signal)).toMatchObject({ steps: [{ step_id: 'a' }], cost: 0.5 });
    expect(seen()).toMatchObject({ kind: 'plan', attempt: 2, feedback: [expect.stringMatching(/duplicate/)] });

    writeFileSync(join(cwd, 'bad'), 'No idea.');
    expect(await planner.reflect(REFLECTION, signal)).toMatchObject({ goalMet: false });
    expect(seen()).toMatchObject({ kind: 'reflect', cycle: 1, attempt: 3 });
    expect(readdirSync(join(cwd, 'steps'))).toEqual([]);
  });

  test('that hangs is stopped', async () => {
    await expect(plannerRunning('exec sleep 600', 50).planner.plan(REQUEST, signal)).rejects.toMatchObject({
      code: 'timeout',
    });
  });
});
