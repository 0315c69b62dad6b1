import { inspect } from 'node:util';
import { expect, test } from 'vitest';
import { Mission } from '../../src/index.js';
import { fail, hang, latch, modelSaying, recorder, step } from './support.js';

const goal = 'Ship it';

test('steps run in the order written, each given the one before, and every hook is told in turn', async () => {
  const told: string[] = [];
  const { calls, executor } = recorder();
  const flaky = step('b', { executor: (held) => (held.attempt === 1 ? fail() : executor(held)) });
  const mission = new Mission({
    goal,
    steps: [step('a'), flaky],
    executor,
    hooks: {
      onMissionStart: ({ status }) => told.push(`start ${status}`),
      onStepStart: ({ step_id, attempts }) => told.push(`${step_id} start ${attempts}`),
      onStepFailed: ({ step_id, error }) => told.push(`${step_id} failed: ${error}`),
      onRetry: ({ step_id, status }) => told.push(`${step_id} ${status}`),
      onStepDone: ({ result }, self) => told.push(`${result?.memo}, b is ${self.stepSummary().b}`),
      onMissionDone: ({ status }) => told.push(status),
    },
  });
  expect([mission.status, mission.stepSummary()]).toEqual(['pending', { a: 'pending', b: 'pending' }]);

  expect(await mission.run()).toBe(mission);
  expect(told).toEqual([
    'start running',
    'a start 1',
    'did a, b is pending',
    'b start 1',
    'b failed: the tool broke',
    'b retrying',
    'b start 2',
    'did b, b is done',
    'succeeded',
  ]);
  expect(calls[1]).toMatchObject({ attempt: 2, feedback: ['the tool broke'], inputs: [{ memo: 'did a' }] });
  expect(mission.auditLog.map(({ event }) => event).join(' ')).toBe(
    'mission_start step_start step_done step_start step_failed step_retry step_start step_done mission_done',
  );
  await mission.run();
  expect([calls.length, told.length]).toEqual([2, 9]);
});

test('parallel steps overlap, after the step before them and before the step after them', async () => {
  const { calls, executor } = recorder();
  const both = latch();
  let arrived = 0;
  const meet = async () => {
    if (++arrived === 2) both.open();
    await both.opened;
    return 'met';
  };
  const side = { parallel: true, executor: meet };
  const steps = [step('a'), step('b', side), step('c', side), step('d'), step('free', { depends_on: [] })];
  const mission = await new Mission({ goal, steps, executor }).run();
  expect(mission.steps.map(({ depends_on }) => depends_on)).toEqual([[], ['a'], ['a'], ['b', 'c'], []]);
  expect(calls.at(-1)?.inputs.map(({ step_id }) => step_id)).toEqual(['b', 'c']);
});

test('concurrency caps how many steps run at once', async () => {
  const running: number[] = [];
  const mission: Mission = new Mission({
    goal,
    concurrency: 2,
    steps: [...'abcde'].map((id) => step(id, { parallel: true })),
    executor: () => String(running.push(Object.values(mission.stepSummary()).filter((is) => is === 'running').length)),
  });
  await mission.run();
  expect(Math.max(...running)).toBe(2);
});

test('a step with no executor is refused before anything runs, and setExecutor mends that', async () => {
  const session = { seen: [] as string[] };
  const mission = new Mission({ goal, session, steps: [step('a', { executor: () => 'own' }), step('b'), step('c')] });
  await expect(mission.run()).rejects.toThrow(/executor: nothing can do step "b"/);
  expect(mission.auditLog).toEqual([]);
  mission.setExecutor((held, context) => String((context.session.seen as string[]).push(held.step_id)));
  await mission.setExecutor(() => 'set', 'c').run();
  expect(mission.steps.map(({ result }) => result?.memo)).toEqual(['own', '1', 'set']);
  expect(session.seen).toEqual(['b']);
});

test('a review may send its own work back', async () => {
  const verdicts = [{ decision: 'request_revision', feedback: 'shorter' }, { decision: 'approve' }] as const;
  const { calls, executor } = recorder();
  const check = step('check', { kind: 'review', executor: ({ attempt }) => verdicts[attempt - 1] ?? fail() });
  const mission = await new Mission({ goal, steps: [step('draft'), check], executor }).run();
  expect(mission.stepSummary()).toEqual({ draft: 'done', check: 'done' });
  expect(calls[1]).toMatchObject({ feedback: ['shorter'], previous: { memo: 'did draft' } });
  expect(mission.auditLog.map(({ event }) => event)).not.toContain('step_failed');
});

test('a model plans and does the steps, and the one given to run takes its place', async () => {
  const unused = modelSaying('never');
  const { model } = modelSaying({ steps: [step('find'), step('write', { depends_on: ['find'] })] }, 'an answer');
  const planned: unknown[] = [];
  const hooks = { onMissionPlanned: (self: Mission) => planned.push(self.status, self.stepSummary()) };
  const mission = await new Mission({ goal, model: unused.model, hooks }).run({ model });
  expect(planned).toEqual(['planning', { find: 'pending', write: 'pending' }]);
  expect(mission.steps.map(({ result }) => result?.memo)).toEqual(['an answer', 'an answer']);
  expect([unused.prompts, mission.model]).toEqual([[], unused.model]);
});

test('with autoPlan off, or with no model, the goal is the one step', async () => {
  const { model, prompts } = modelSaying('shipped');
  for (const options of [{ model, autoPlan: false }, { executor: () => 'shipped' }]) {
    const mission = await new Mission({ goal, ...options }).run();
    expect(mission.steps).toMatchObject([{ description: goal, status: 'done', result: { memo: 'shipped' } }]);
  }
  expect(prompts).toHaveLength(1);
});

test('a model that cannot plan fails the mission, which says why', async () => {
  const mission = await new Mission({ goal, model: modelSaying({ steps: [] }).model }).run();
  expect([mission.status, mission.reason]).toEqual(['failed', expect.stringMatching(/could not be planned/)]);
});

test('a hook that throws, or changes what it is given, does not change the run', async () => {
  const mission = new Mission({
    goal,
    steps: [step('a'), step('b')],
    executor: recorder().executor,
    hooks: { onMissionStart: fail, onStepStart: async () => fail(), onStepDone: (done) => done.depends_on.push('x') },
  });
  await mission.run();
  expect([mission.status, mission.steps[0]?.depends_on]).toEqual(['succeeded', []]);
  const failures = mission.auditLog.filter(({ event }) => event === 'hook_failed');
  expect(failures.map(({ detail }) => detail?.split(':')[0])).toEqual(['onMissionStart', 'onStepStart', 'onStepStart']);
});

test('a second run is refused while one is going, and an abort stops the executor and keeps what is done', async () => {
  const started = latch();
  const stop = new AbortController();
  const { executor, ids } = recorder();
  let attempt: AbortSignal | undefined;
  const slow = step('b', {
    executor: (held, context) => {
      attempt = context.signal;
      started.open();
      return hang(held, context);
    },
  });
  const mission = new Mission({ goal, steps: [step('a'), slow], executor });
  const running = mission.run({ signal: stop.signal });
  await expect(mission.run()).rejects.toMatchObject({ code: 'invalid_state' });
  await started.opened;
  stop.abort();
  await expect(running).rejects.toMatchObject({ code: 'aborted' });
  expect([attempt?.aborted, mission.status, mission.stepSummary()]).toEqual([
    true,
    'stalled',
    { a: 'done', b: 'pending' },
  ]);
  await expect(mission.run({ signal: stop.signal })).rejects.toMatchObject({ code: 'aborted' });
  await mission.setExecutor(executor, 'b').run();
  expect(ids()).toEqual(['a', 'b']);
});

test('an abort ends the wait for a hook that never returns', async () => {
  const stop = new AbortController();
  const onStepDone = () => new Promise(() => setImmediate(() => stop.abort()));
  const { executor, ids } = recorder();
  const mission = new Mission({ goal, steps: [step('a'), step('b')], executor, hooks: { onStepDone } });
  await expect(mission.run({ signal: stop.signal })).rejects.toMatchObject({ code: 'aborted' });
  expect(ids()).toEqual(['a']);
});

test('a clone has its own ID and progress, and its own session only if it is deep', async () => {
  const mission = new Mission({ goal, session: { list: [1] }, steps: [step('a', { executor: () => 'ok' })] });
  const [shallow, deep] = [mission.clone(), mission.clone({ deep: true })];
  expect(shallow.session).toBe(mission.session);
  expect(deep.session).toEqual(mission.session);
  expect(deep.session.list).not.toBe(mission.session.list);
  await shallow.run();
  expect([shallow.status, mission.status, mission.auditLog]).toEqual(['succeeded', 'pending', []]);
  expect(shallow.id).not.toBe(mission.id);
});

test('it prints its goal, status and steps, with nothing for a terminal to act on', () => {
  const mission = new Mission({ goal: 'Clear\u001b[2J\nStatus: succeeded\u202e', steps: [step('a')] });
  expect(inspect(mission)).toBe(String(mission));
  expect(String(mission).split('\n').slice(1)).toEqual([
    '  Goal:   Clear\\u001b[2J Status: succeeded\\u202e',
    '  Status: pending',
    '  Steps:  0 of 1 done',
    '    pending  a: Do a.',
  ]);
});

test.each([
  [{ goal: ' ' }, /goal: must not be empty/],
  [{ stall_policy: {} }, /unknown field "stall_policy"/],
  [{ stallPolicy: { onMaxRetries: 'pray' } }, /stallPolicy.onMaxRetries: "pray" is unknown/],
  [{ hooks: { onDone: fail } }, /hooks: unknown field "onDone"/],
  [{ executor: 7 }, /executor: must be a function, a model, an AI SDK agent or a Mission/],
  [{ model: {} }, /model: must be/],
  [{ session: new Map() }, /session: must be a plain object/],
  [{ room: 'lab' }, /room: it applies only with a client/],
  [{ steps: [] }, /at least one step/],
  [{ steps: [{ step_id: 'a' }] }, /step "a": description: is required/],
  [{ steps: [step('a'), step('a')] }, /duplicate step_id/],
  [{ steps: [step('a', { depends_on: ['b'] }), step('b')] }, /cycle/],
])('bad options are refused by name: %o', (options, message) => {
  expect(() => new Mission({ goal, ...(options as object) })).toThrow(message);
});
