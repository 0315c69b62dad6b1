import { expect, onTestFinished, test } from 'vitest';
import { createNode, Mission, type NodeOptions } from '../../src/index.js';
import { fail, hang, latch, modelSaying, recorder, scratchFile, step } from './support.js';

const goal = 'Ship it';

async function node(options: NodeOptions = {}) {
  const client = await createNode({ rooms: ['lab'], ...options });
  onTestFinished(() => client.close());
  return client;
}

test("the room's agents do the steps, and a resumed mission takes up the same chain", async () => {
  const client = await node();
  const helper = await node({ peers: client.addresses });
  const { executor, ids } = recorder();
  let isBroken = true;
  helper.work((held) => (held.step_id === 'b' && isBroken ? fail() : executor(held)));
  const path = scratchFile();
  const steps = [step('a'), step('b'), step('post', { action: 'publish' })];
  const mission = await new Mission({ goal, steps, client }).run();
  expect(mission.stepSummary()).toEqual({ a: 'done', b: 'failed', post: 'pending' });
  await mission.save(path);

  await expect((await Mission.resume(path, { client: helper })).run()).rejects.toMatchObject({
    code: 'not_authorized',
  });
  isBroken = false;
  const again = await (await Mission.resume(path, { client, approve: () => true })).run();
  expect([again.status, ids(), again.chainId]).toEqual(['succeeded', ['a', 'b', 'post'], mission.chainId]);
  expect(again.steps.map(({ attempts }) => attempts)).toEqual([1, 4, 1]);
  expect(await client.listChains()).toMatchObject([{ status: 'completed' }]);
});

test('an abort cancels the chain, and the next one gets the finished work as inputs', async () => {
  const client = await node();
  const stop = new AbortController();
  const { calls, executor } = recorder();
  client.work((held, context) => {
    if (held.step_id === 'a' || stop.signal.aborted) return executor(held);
    stop.abort();
    return hang(held, context);
  });
  const mission = new Mission({ goal, steps: [step('a'), step('b')], client });
  await expect(mission.run({ signal: stop.signal })).rejects.toMatchObject({ code: 'aborted' });
  await mission.run();
  expect((await client.listChains()).map(({ status }) => status)).toEqual(['cancelled', 'completed']);
  expect(calls).toMatchObject([
    { step_id: 'a' },
    { step_id: 'b', description: 'Do b.', inputs: [{ step_id: 'a', memo: 'did a' }] },
  ]);
});

test('a new chain shows the earlier results to its approvers, and the earlier errors to its workers', async () => {
  const path = scratchFile();
  const steps = [step('a', { executor: () => 'the draft' }), step('post', { action: 'publish', executor: fail })];
  await (await new Mission({ goal, steps, approve: () => true }).run()).save(path);

  const client = await node();
  const { calls, executor } = recorder();
  client.work(executor);
  const mission = await (await Mission.resume(path, { client })).run();
  expect(await client.listApprovals()).toMatchObject([{ inputs: [{ step_id: 'a', memo: 'the draft' }] }]);
  await mission.run({ approve: () => true });
  expect(calls).toMatchObject([{ step_id: 'post', feedback: Array(3).fill('the tool broke') }]);
});

test('its model plans and replans for the room, and does no step', async () => {
  const client = await node();
  client.work(({ step_id }) => (step_id === 'first' ? fail() : 'by the room'));
  const { model } = modelSaying({ steps: [step('first')] }, { steps: [step('second')] });
  const mission = await new Mission({ goal, client, model, stallPolicy: { onToolFailure: 'replan' } }).run();
  expect(mission.steps).toMatchObject([{ status: 'skipped' }, { result: { memo: 'by the room' } }]);
  expect((await client.listChains()).map(({ status }) => status)).toEqual(['cancelled', 'completed']);
});

test('a step with no agent says why it waits, and a chain cancelled by hand fails the mission', async () => {
  const client = await node();
  const mission = new Mission({ goal, client });
  const running = mission.run();
  await expect.poll(() => mission.steps[0]?.waiting?.reason).toBe('no_eligible_agent');
  await client.cancelChain(mission.chainId as string, 'not needed');
  expect([(await running).status, mission.reason]).toEqual(['failed', 'Its chain was cancelled: not needed']);
});

test('closing the client ends the run', async () => {
  const client = await node();
  const started = latch();
  client.work(hang);
  const mission = new Mission({ goal, client, hooks: { onStepStart: started.open } });
  const ended = expect(mission.run()).rejects.toMatchObject({ code: 'closed' });
  await started.opened;
  await client.close();
  await ended;
  expect(mission.status).toBe('stalled');
});

test('what the room would ignore is refused', async () => {
  const client = await node();
  expect(() => new Mission({ goal, client, executor: fail })).toThrow(/^executor: with a client/);
  expect(() => new Mission({ goal, client, session: {} })).toThrow(/^session: with a client/);
  expect(() => new Mission({ goal, client, steps: [step('a', { executor: fail })] })).toThrow(/^step "a": executor/);
  expect(() => new Mission({ goal, client, steps: [step('a')], model: 'ollama:x' })).toThrow(/^model: with a client/);
  expect(() => new Mission({ goal, client }).setExecutor(fail)).toThrow(/^executor: with a client/);
});
