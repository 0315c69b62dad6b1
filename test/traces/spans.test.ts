/** What a leader exports, in the simulator, with a collector in memory. */
import { expect, test } from 'vitest';
import type { HeldStep, WorkHandler } from '../../src/index.js';
import type { Services } from '../../src/node/create-node.js';
import type { Collector, ExportFailure, Span } from '../../src/traces/span.js';
import { FLUSH_MS, QUEUED_SPANS, SpanQueue } from '../../src/traces/span-queue.js';
import { createTracer } from '../../src/traces/tracer.js';
import type { Host } from '../sim/world.js';
import { agreeable, lab, outcomes, review, stepOf, task } from '../support/sim.js';

const DOWN: ExportFailure = { reason: 'the collector is down', isRetryable: true };

class MemoryCollector implements Collector {
  readonly spans: Span[] = [];
  requests = 0;
  fault: ExportFailure | 'hangs' | undefined;

  async send(spans: readonly Span[]) {
    this.requests++;
    if (this.fault === 'hangs') return new Promise<never>(() => {});
    if (!this.fault) this.spans.push(...spans);
    return this.fault;
  }

  close(): void {}
}

/** Every member has the same collector, so a span from any but the leader would show as a duplicate. */
async function traced() {
  const collector = new MemoryCollector();
  const services: Services = { startTracer: (host) => createTracer(collector, host) };
  const room = await lab({ lead: { services }, ada: { services }, bob: { services } });
  const [lead, ada, bob] = room.world.hosts as [Host, Host, Host];
  async function exported(): Promise<Span[]> {
    await room.world.advance(1_000);
    return collector.spans;
  }
  return { ...room, lead, ada, bob, collector, exported };
}

const told = (spans: Span[], ...names: string[]) =>
  spans.map(({ name, attributes }) => [name, ...names.map((one) => attributes[`society.${one}`])]);
const never: WorkHandler = () => new Promise(() => {});

test('a reviewed chain is one trace, with a span for each attempt and none of its text', async () => {
  const { ada, bob, summon, when, ended, exported } = await traced();
  const held: HeldStep[] = [];
  const steps = [task('draft', [], { description: 'PRIVATE' }), review('check', ['draft'])];
  ada.client.work((step) => {
    held.push(step);
    const status = step.attempt === 1 ? 'failed' : 'completed';
    return { status, memo: `PRIVATE ${step.attempt}`, cost: 0.25, tokens: 100 };
  });
  const id = await summon(steps, { goal: 'PRIVATE' });
  await when(id, (chain) => stepOf(chain, 'draft').status === 'submitted');
  expect(await exported()).toHaveLength(2);
  bob.client.work((step) => {
    held.push(step);
    return step.kind === 'review' ? { decision: 'approve', feedback: 'PRIVATE', cost: 1 } : 'PRIVATE';
  });
  const chain = await ended(id);

  const spans = await exported();
  expect(told(spans, 'step.id', 'attempt.number', 'attempt.outcome', 'attempt.decision', 'attempt.cost_usd')).toEqual([
    ['invoke_agent ada', 'draft', 1, 'failed', undefined, 0.25],
    ['invoke_agent ada', 'draft', 2, 'submitted', undefined, 0.25],
    ['invoke_agent bob', 'check', 1, 'accepted', 'approve', 1],
    ['invoke_workflow', undefined, undefined, undefined, undefined, undefined],
  ]);
  const root = spans.pop() as Span;
  expect(root).toMatchObject({
    traceId: id.replace('chain_', ''),
    startedAt: chain.created_at,
    endedAt: chain.ended_at,
    attributes: { 'society.chain.status': 'completed', 'society.chain.cost_usd': 1.5, 'society.chain.tokens': 200 },
  });
  expect(spans.map(({ parentId, isError }) => [parentId, isError])).toEqual(
    [true, false, false].map((isError) => [root.spanId, isError]),
  );
  expect(held.map(({ traceparent }) => traceparent)).toEqual(
    spans.map(({ spanId }) => `00-${root.traceId}-${spanId}-01`),
  );
  expect(new Set(spans.map(({ spanId }) => spanId)).size).toBe(3);
  expect(spans[0]?.attributes).toMatchObject({ 'gen_ai.agent.id': ada.client.did, 'error.type': 'failed' });
  expect(JSON.stringify([root, spans])).not.toMatch(/PRIVATE|(input|output)_tokens/);
});

test('waiting counts from the last thing that a step needed, and a verdict exports no attempt again', async () => {
  const { ada, bob, world, run, summon, ended, exported } = await traced();
  const chain_id = await summon([
    task('a'),
    review('r', ['a']),
    { step_id: 'nap', depends_on: ['a'], sleep: 60_000 },
    task('b', ['nap']),
    task('c', ['a']),
  ]);
  const take = async ({ client }: Host, step: string, afterMs: number, decision?: 'approve' | 'request_revision') => {
    await world.advance(afterMs);
    await run(client.claimStep(step, { chain_id }));
    await world.advance(2_000);
    await run(decision ? client.reviewStep(step, { decision, feedback: 'f' }) : client.submitStep(step, { memo: 'm' }));
  };
  await take(ada, 'a', 10_000);
  await take(bob, 'r', 20_000, 'request_revision');
  await take(ada, 'a', 30_000);
  await take(bob, 'r', 40_000, 'approve');
  await take(ada, 'c', 5_000);
  await take(ada, 'b', 60_000);
  await ended(chain_id);
  const seconds = (await exported()).flatMap(({ parentId, attributes }) =>
    parentId ? Math.round(Number(attributes['society.attempt.waited_ms']) / 1_000) : [],
  );
  expect(seconds).toEqual([10, 20, 30, 40, 5, 7]);
});

test('a restart and a new leader go on with the same trace, after the chain has been parked', async () => {
  const { lead, ada, bob, world, run, summon, when, ended, exported } = await traced();
  ada.client.work(agreeable);
  const wait = (step_id: string, on: string) => ({ step_id, depends_on: [on], wait_for: step_id });
  const id = await summon([task('a'), wait('one', 'a'), task('b', ['one']), wait('two', 'b'), task('c', ['two'])]);
  await when(id, (chain) => stepOf(chain, 'a').status === 'completed');
  await lead.stop();
  await lead.restart();
  await world.advance(10_000);
  await run(lead.client.signalChain(id, 'one'));
  await when(id, (chain) => stepOf(chain, 'b').status === 'completed');
  await run(lead.client.handOver(id, bob.client.did));
  await run(lead.client.signalChain(id, 'two'));
  await ended(id, bob);
  const spans = await exported();
  expect(spans.map(({ attributes }) => attributes['society.step.id'])).toEqual(['a', 'b', 'c', undefined]);
  expect(new Set(spans.map(({ traceId, parentId, spanId }) => `${traceId} ${parentId ?? spanId}`)).size).toBe(1);
});

test.for(['regranted', 'cancelled'])('a lost attempt is exported once, when its step is %s', async (how) => {
  const { lead, ada, bob, run, summon, when, ended, exported } = await traced();
  ada.client.work(never);
  const id = await summon([task('a')]);
  await when(id, (chain) => stepOf(chain, 'a').status !== 'pending');
  ada.crash();
  await when(id, (chain) => outcomes(chain, 'a').includes('lost'));
  expect(await exported()).toEqual([]);
  if (how === 'regranted') bob.client.work(agreeable);
  else await run(lead.client.cancelChain(id));
  await ended(id);
  expect(told(await exported(), 'attempt.outcome', 'chain.status')).toEqual([
    ['invoke_agent ada', 'lost', undefined],
    ...(how === 'regranted' ? [['invoke_agent bob', 'accepted', undefined]] : []),
    ['invoke_workflow', undefined, how === 'regranted' ? 'completed' : 'cancelled'],
  ]);
});

test('a timeout marks its attempt and the chain that it fails as errors', async () => {
  const { ada, summon, ended, exported } = await traced();
  ada.client.work(never);
  await ended(await summon([task('a', [], { timeout_ms: 1_000, max_retries: 0 })], { on_max_retries: 'abort' }));
  expect((await exported()).map(({ isError, attributes }) => [isError, attributes['error.type']])).toEqual([
    [true, 'timed_out'],
    [true, 'failed'],
  ]);
});

test("each of a mission's cycles is a trace of its own", async () => {
  const { lead, ada, world, run, exported } = await traced();
  ada.client.work(agreeable);
  const spec = { goal: 'PRIVATE', steps: [task('a')], cadence: { intervalMs: 60_000 } };
  const { id } = await run(lead.client.createMission(spec));
  await world.advance(90_000);
  const spans = await exported();
  expect(told(spans, 'mission.id', 'mission.cycle').map((row) => row.slice(1))).toEqual(
    [1, 1, 2, 2].map((n) => [id, n]),
  );
  expect(new Set(spans.map(({ traceId }) => traceId)).size).toBe(2);
  for (const { traceId } of spans) expect(traceId).toMatch(/^[0-9a-f]{32}$/);
  expect(JSON.stringify(spans)).not.toContain('PRIVATE');
});

test('a collector that is down gives one warning and few requests, and gets the spans when it is back', async () => {
  const { lead, ada, world, collector, summon, ended } = await traced();
  const notices: string[] = [];
  lead.client.on('notice', ({ message }) => message.startsWith('Traces') && notices.push(message));
  collector.fault = DOWN;
  ada.client.work(agreeable);
  for (let left = 3; left > 0; left--) await ended(await summon([task('a')]));
  await world.advance(120_000);
  expect(collector.requests).toBeLessThan(10);
  collector.fault = undefined;
  await world.advance(30_000);
  expect(collector.spans).toHaveLength(6);
  expect(notices).toEqual(['Traces are not being exported: the collector is down. Steps are not affected.']);
});

test('a collector that hangs holds up no step, and a stop only briefly', async () => {
  const { lead, ada, world, collector, summon, ended } = await traced();
  collector.fault = 'hangs';
  ada.client.work(agreeable);
  const chain = await ended(
    await summon([task('a'), { step_id: 'nap', depends_on: ['a'], sleep: 1_000 }, task('b', ['nap'])]),
  );
  expect(Number(chain.ended_at) - chain.created_at).toBeLessThan(1_500);
  let isClosed = false;
  void lead.client.close().then(() => {
    isClosed = true;
  });
  await world.advance(FLUSH_MS + 200);
  expect([isClosed, collector.requests]).toEqual([true, 1]);
});

test('a full queue drops new spans, and says so once', async () => {
  const collector = new MemoryCollector();
  const warnings: string[] = [];
  const stopped = { now: () => 0, monotonic: () => 0, after: () => () => {} };
  const queue = new SpanQueue(collector, stopped, (message) => warnings.push(message));
  const span = {
    traceId: '',
    spanId: '',
    name: '',
    kind: 'internal',
    endedAt: 0,
    isError: false,
    attributes: {},
  } as const;
  for (let at = 0; at < QUEUED_SPANS + 10; at++) queue.add({ ...span, startedAt: at });
  await queue.close();
  expect(collector.spans.map(({ startedAt }) => startedAt)).toEqual([...Array(QUEUED_SPANS).keys()]);
  expect(warnings).toEqual([expect.stringContaining('some spans were dropped')]);
});
