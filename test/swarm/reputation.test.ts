import { expect, test } from 'vitest';
import type { WorkHandler } from '../../src/index.js';
import { EVIDENCE_KEPT, type Evidence, withEvidence } from '../../src/rules/swarm/reputation.js';
import { agreeable, lab, review, stepOf, task } from '../support/sim.js';

const DAY = 24 * 3_600_000;
const needing = (id: string, capability: string) =>
  task(id, [], { requirements: { capabilities: [capability] }, max_retries: 0 });
const failingAt =
  (prefix: string): WorkHandler =>
  ({ step_id }) => ({ status: step_id.startsWith(prefix) ? 'failed' : 'completed', memo: 'tried' });

test('it rises and falls, is explained alike on every node, survives a restart, and drifts back', async () => {
  const { world, run, summon, ended, a, b, c } = await lab({ a: {}, b: { capabilities: ['sql', 'art'] }, c: {} });
  expect(await run(b.client.getReputation())).toEqual({
    did: b.did,
    score: 0.5,
    good: 0,
    bad: 0,
    capabilities: [],
    evidence: [],
  });
  b.client.work(failingAt('art'));
  await ended(await summon([needing('sql1', 'sql'), needing('sql2', 'sql'), needing('sql3', 'sql')]));
  const failed = await summon([needing('art1', 'art')]);
  await ended(failed);
  await world.advance(2_000);
  await c.restart();

  for (const { client } of [a, b, c]) {
    const { score, capabilities, evidence } = await run(client.getReputation(b.did));
    expect(score).toBeCloseTo(5 / 8);
    expect(capabilities).toMatchObject([
      { capability: 'art', score: expect.closeTo(2 / 5), attempts: 1 },
      { capability: 'sql', score: expect.closeTo(5 / 7), attempts: 3 },
    ]);
    expect(evidence.at(-1)).toMatchObject({
      chain_id: failed,
      step_id: 'art1',
      leader: a.did,
      outcome: 'failed',
      weight: expect.closeTo(-1),
    });
  }
  a.jumpClock(30 * DAY);
  expect((await run(a.client.getReputation(b.did))).score).toBeCloseTo(3.5 / 6);
  a.jumpClock(300 * DAY);
  expect((await run(a.client.getReputation(b.did))).score).toBeCloseTo(0.5);
  await expect(run(a.client.getReputation('bob'))).rejects.toThrow(/^did: /);
});

test('a rejection of work done by hand, and a lost lease, count against it on other nodes', async () => {
  const { world, run, summon, ended, when, a, b, c } = await lab({ a: { leaseMs: 1_000 }, b: {}, c: {} });
  const id = await summon([task('t', [], { max_retries: 0 }), review('r', ['t'])]);
  await run(b.client.claimStep('t'));
  await run(b.client.submitStep('t', { status: 'completed', memo: 'sloppy' }));
  await run(a.client.claimStep('r'));
  await run(a.client.reviewStep('r', { decision: 'reject' }));
  await ended(id);
  const next = await summon([task('u')]);
  await run(b.client.claimStep('u'));
  b.crash();
  await when(next, (chain) => stepOf(chain, 'u').status === 'pending');
  await world.advance(100);
  const { score, evidence } = await run(c.client.getReputation(b.did));
  expect(evidence.map(({ outcome, hearsay }) => [outcome, hearsay])).toEqual([
    ['rejected', false],
    ['lost', true],
  ]);
  expect(score).toBeCloseTo(2 / 6);
});

test('chains of a leader outside trust do not move it', async () => {
  const { world, run, summon, ended, a, b } = await lab({ a: {}, b: {} });
  const wary = await world.start('wary', { trust: [b.did] });
  b.client.work(agreeable);
  await ended(await summon([task('t')]), wary);
  expect((await run(a.client.getReputation(b.did))).score).toBeGreaterThan(0.5);
  expect(await run(wary.client.getReputation(b.did))).toMatchObject({ score: 0.5, evidence: [] });
});

test('a leader that times an agent out again and again costs it only so much elsewhere', async () => {
  const { world, run, summon, ended, a, b, c } = await lab({ a: {}, b: {}, c: {} });
  b.client.work((_, { signal }) => b.delay(60_000, signal).then(() => 'done'));
  await ended(await summon([task('t', [], { timeout_ms: 100, max_retries: 9, retry_delay_ms: 0 })]));
  await world.advance(100);
  expect((await run(a.client.getReputation(b.did))).bad).toBeCloseTo(10);
  expect(await run(c.client.getReputation(b.did))).toMatchObject({ bad: expect.closeTo(2), evidence: { length: 10 } });
});

test('a step goes to the agent with the better record on its capability, even against its role', async () => {
  const capabilities = ['sql', 'art'];
  const { world, summon, ended, b, c } = await lab({ a: {}, b: { capabilities }, c: { capabilities } });
  for (const [host, weakness] of [
    [b, 'art'],
    [c, 'sql'],
  ] as const) {
    const worker = host.client.work(failingAt(weakness));
    const steps = capabilities.flatMap((capability) =>
      [1, 2, 3, 4, 5, 6].map((n) => needing(capability + n, capability)),
    );
    await ended(await summon(steps, { on_max_retries: 'skip' }));
    await world.run(worker.stop());
  }
  for (const { client } of [b, c]) client.work(agreeable);
  await world.advance(100);
  for (const [capability, best] of [
    ['sql', b],
    ['art', c],
  ] as const) {
    expect(stepOf(await ended(await summon([needing('t', capability)])), 't').assigned_to).toBe(best.did);
  }
});

test("one leader's flood of outcomes pushes out only its own, and the whole stays bounded", () => {
  let kept: Evidence[] = [];
  let time = 0;
  const add = (leader: string, count: number) => {
    for (let grant = 0; grant < count; grant++) {
      kept = withEvidence(kept, [
        {
          chain_id: leader,
          step_id: 't',
          grant,
          leader,
          outcome: 'failed',
          capabilities: [],
          time: time++,
        },
      ]);
    }
  };
  const countOf = (name: string) => kept.filter(({ leader }) => leader === name).length;
  add('quiet', 30);
  add('flood', 300);
  expect([countOf('quiet'), countOf('flood')]).toEqual([30, 100]);
  for (const leader of 'abcdef') add(leader, 100);
  expect([countOf('quiet'), kept.length]).toEqual([30, EVIDENCE_KEPT]);
});
