/** Chains in which nothing runs leave memory. They must show and go on as before, and cost the work beside them nothing. */
import { afterEach, expect, test, vi } from 'vitest';
import { doOrWait, WAIT_MS, WAITING_PLANS } from '../../scripts/bench/scale/waiting-work.js';
import type { ChainSpec } from '../../src/index.js';
import { Crdt } from '../../src/state/crdt.js';
import { SimDisk } from '../sim/disk.js';
import type { Host } from '../sim/world.js';
import { agreeable, lab, review, task } from '../support/sim.js';

const PARKED_WITHIN_MS = 3_000;
const KINDS = Object.keys(WAITING_PLANS).length;

afterEach(() => vi.restoreAllMocks());

const parkedOn = ({ drive }: Host): number =>
  [...drive.entries.keys()].filter((key) => key.includes('/parked/')).length;

async function costOf(work: () => Promise<unknown>): Promise<{ loads: number; reads: number }> {
  const [replays, reads] = [vi.spyOn(Crdt.prototype, 'replay'), vi.spyOn(SimDisk.prototype, 'get')];
  await work();
  const cost = { loads: replays.mock.calls.length, reads: reads.mock.calls.length };
  vi.restoreAllMocks();
  return cost;
}

/** A leader and a worker, with chains that have just come to their waits. */
async function withWaiting(plans: readonly ChainSpec[]) {
  const room = await lab({ ada: {}, ben: {} });
  const { world, run, ada, ben } = room;
  ben.client.work(doOrWait, { concurrency: 16 });
  const summoned = await run(Promise.all(plans.map((plan) => ada.client.summon(plan))));
  await world.advance(700);
  async function restart(): Promise<void> {
    for (const host of [ada, ben]) await host.restart();
    ben.client.work(doOrWait, { concurrency: 16 });
    await run(ada.client.waitForPeers(1));
    await world.advance(PARKED_WITHIN_MS);
  }
  return { ...room, ids: summoned.map(({ chain_id }) => chain_id), restart };
}

const ofEachKind = (count: number): ChainSpec[] =>
  Array.from({ length: count }, () => Object.values(WAITING_PLANS)).flat();

const sorted = <Item>(items: readonly Item[]): Item[] =>
  items.toSorted((a, b) => JSON.stringify(a).localeCompare(JSON.stringify(b)));

async function listsOn({ client }: Host) {
  const { active_chains, leaders, stuck } = await client.getStatus();
  return {
    ...{ active_chains, leaders: sorted(leaders), stuck: sorted(stuck) },
    approvals: sorted(await client.listApprovals()),
    shortApprovals: sorted(await client.listApprovals({ maxMemoBytes: 0 })),
    questions: sorted(await client.listQuestions()),
    inbox: sorted((await client.getInbox({ limit: 1_000 })).entries),
    count: await client.countInbox(),
    chains: sorted(await client.listChains()),
  };
}

test('every list shows the same of parked chains, after a restart too', async () => {
  const others = [
    { goal: 'A review for a person', steps: [task('write'), review('check', ['write'])] },
    { goal: 'Many gates', steps: Array.from({ length: 9 }, (_, at) => task(`s${at}`, [], { action: 'publish' })) },
    { goal: 'Out of retries', steps: [task('fail', [], { max_retries: 0 })], on_max_retries: 'escalate' as const },
  ];
  const { world, run, ada, ben, restart } = await withWaiting([...ofEachKind(2), ...others]);
  const lists = () => run(Promise.all([ada, ben].map(listsOn)));
  const before = await lists();
  expect([ada, ben].map(parkedOn)).toEqual([0, 0]);
  expect(new Set(before[0]?.stuck.map(({ reason }) => reason))).toEqual(
    new Set(['approval', 'question', 'budget_renewal', 'no_eligible_agent', 'escalated']),
  );
  expect(new Set(before[0]?.inbox.map(({ kind }) => kind))).toEqual(
    new Set(['approval', 'question', 'review', 'escalated']),
  );

  await world.advance(PARKED_WITHIN_MS);
  expect([ada, ben].map(parkedOn)).toEqual([2 * KINDS + 3, 2 * KINDS + 3]);
  expect(await lists()).toEqual(before);
  await restart();
  expect(await lists()).toEqual(before);

  await ada.stop();
  await world.advance(1_000);
  const { stuck } = await run(ben.client.getStatus());
  expect(new Set(stuck.map(({ reason }) => reason))).toEqual(new Set(['leader_offline', 'escalated']));
});

test('each kind of wait ends after a restart, and the chain verifies', async () => {
  const { sleep, backoff } = WAITING_PLANS;
  const soon = (plan: ChainSpec): ChainSpec => JSON.parse(JSON.stringify(plan).replace(`${WAIT_MS}`, '30000'));
  const plans = Object.values({ ...WAITING_PLANS, sleep: soon(sleep), backoff: soon(backoff) });
  const { world, run, ada, ids, ended, restart } = await withWaiting(plans);
  await world.advance(PARKED_WITHIN_MS);
  await restart();
  expect(parkedOn(ada)).toBe(KINDS);
  expect((await run(ada.client.prune({ olderThanMs: 0 }))).removed).toEqual([]);

  for (const { id } of await run(ada.client.listApprovals())) await run(ada.client.approve(id));
  for (const { id } of await run(ada.client.listQuestions())) await run(ada.client.answer(id, 'That one'));
  await run(ada.client.signalChain(ids[1] as string, 'go'));
  const cat = await world.start('cat', { capabilities: ['gpu'] });
  cat.client.work(agreeable);
  for (const id of ids) expect((await ended(id)).status).toBe('completed');
  await world.advance(PARKED_WITHIN_MS);
  expect(world.hosts.map(parkedOn)).toEqual([0, 0, 0]);
});

test('a step, a rest, the lists and a restart load no more beside many waiting chains than beside few', async () => {
  async function costsBeside(count: number) {
    const { world, run, ada, ben, summon, restart } = await withWaiting(ofEachKind(count));
    await world.advance(2 * PARKED_WITHIN_MS);
    expect([ada, ben].map(parkedOn)).toEqual([count * KINDS, count * KINDS]);
    const steps = async () => run(ada.client.waitForChain(await summon([task('a'), task('b', ['a'])])));
    const restarting = await costOf(restart);
    await steps();
    const working = await costOf(steps);
    await world.advance(PARKED_WITHIN_MS);
    const resting = await costOf(() => world.advance(30_000));
    const listing = await costOf(() => run(Promise.all([listsOn(ada), listsOn(ben), ada.client.listSteps()])));
    return { restarting, working, resting, listing };
  }
  const [few, many] = [await costsBeside(4), await costsBeside(24)];
  expect(many.restarting.loads).toBe(few.restarting.loads);
  expect(many.working.loads).toBe(0);
  expect(many.working.reads).toBeLessThan(2 * few.working.reads);
  expect(many.resting).toEqual(few.resting);
  // On each node, one chain explains why no agent can take the steps of all that are like it.
  expect(many.listing.loads).toBeLessThanOrEqual(2);
});

test('chains that have no worker are loaded only for one that can take their steps', async () => {
  const { world, run, ada, ben, cat, summon, ended } = await lab({ ada: {}, ben: {}, cat: { capabilities: ['gpu'] } });
  const steps = [task('render', [], { requirements: { capabilities: ['gpu'] } })];
  const ids: string[] = [];
  for (let count = 0; count < 50; count++) ids.push(await summon(steps));
  await world.advance(PARKED_WITHIN_MS);
  ben.client.work(agreeable);
  expect((await costOf(() => world.advance(10_000))).loads).toBe(0);

  const byHand = await costOf(async () => {
    const [held] = await run(cat.client.getPendingSteps({ max: 2 }));
    await run(cat.client.submitStep(held?.step_id as string, { memo: 'done' }));
  });
  expect(byHand.loads).toBeLessThanOrEqual(6);
  cat.client.work(agreeable);
  for (const id of ids) expect((await ended(id, ada)).status).toBe('completed');
});

test('a parked chain can be handed over, abandoned and cancelled', async () => {
  const { approval } = WAITING_PLANS;
  const { world, run, ada, ben, ids, get, summon } = await withWaiting([approval, approval]);
  const [handed, cancelled] = ids as [string, string];
  const cat = await world.start('cat');
  const abandoned = await summon(approval.steps, {}, cat);
  await world.advance(PARKED_WITHIN_MS);
  await cat.stop();
  await world.advance(PARKED_WITHIN_MS);
  expect(parkedOn(ben)).toBe(3);
  for (const host of [ada, ben]) await run(host.client.abandon(abandoned));
  await run(ada.client.handOver(handed, ben.did));
  await run(ada.client.cancelChain(cancelled));
  await world.advance(PARKED_WITHIN_MS);
  for (const host of [ada, ben]) {
    expect(parkedOn(host)).toBe(1);
    expect((await run(host.client.getStatus())).leaders).toMatchObject([{ id: handed, leader: ben.did }]);
    expect((await get(abandoned, host)).status).toBe('cancelled');
  }
  const [open] = await run(ada.client.listApprovals());
  await run(ada.client.approve(open?.id as string));
  expect((await run(ben.client.waitForChain(handed))).status).toBe('completed');
});

test('a deputy takes over a parked chain, and ends its sleep', async () => {
  const { world, run, ada, ben, cat, summon } = await lab({ ada: {}, ben: {}, cat: {} });
  const id = await summon([task('rest', [], { sleep: 30_000 })], { deputies: [ben.did, cat.did] });
  await world.advance(PARKED_WITHIN_MS);
  expect(world.hosts.map(parkedOn)).toEqual([1, 1, 1]);
  ada.crash();
  for (const host of [ben, cat]) await host.restart();
  expect((await run(ben.client.waitForChain(id))).status).toBe('completed');
});
