import { describe, expect, it } from 'vitest';
import type { WorkHandler } from '../../src/index.js';
import type { Host } from '../sim/world.js';
import { withMallory } from '../support/mallory.js';
import { DAY, missionLab } from '../support/missions.js';
import { agreeable, statuses, task } from '../support/sim.js';

/** `a` leads and `b` works, once it is told to. `c` sees the work begin, and is then away. */
async function scene() {
  const room = await missionLab({ a: {}, b: {}, c: {} });
  const { world, run } = room;
  const [a, b, c] = world.hosts as [Host, Host, Host];
  return {
    ...room,
    a,
    b,
    c,
    async leave(host = c) {
      await world.advance(3_000);
      await host.stop();
    },
    async prune(...hosts: Host[]) {
      await world.advance(3_000);
      for (const { client } of hosts) expect((await run(client.prune({ olderThanMs: 0 }))).removed).toHaveLength(1);
    },
  };
}

const failing: WorkHandler = () => {
  throw new Error('Not today.');
};

describe('a member that missed an end which the others have pruned', () => {
  it.each(['completed', 'failed', 'cancelled'])('shows the chain as %s, for good', async (status) => {
    const { a, b, c, run, summon, ended, leave, prune, get } = await scene();
    const id = await summon([task('t', [], { max_retries: 0 }), task('u', ['t'])]);
    await leave();
    if (status === 'cancelled') await run(a.client.cancelChain(id, 'No need.'));
    else b.client.work(status === 'failed' ? failing : agreeable);
    const { reason, ended_at } = await ended(id);
    await prune(a, b);

    await c.restart();
    const shown = await ended(id, c);
    expect([shown.status, shown.reason, shown.ended_at]).toEqual([status, reason, ended_at]);
    expect(shown.steps[0]?.waiting?.reason).toBe(status === 'failed' ? 'chain_failed' : undefined);
    expect(await run(c.client.getPendingSteps())).toEqual([]);
    await c.restart();
    expect(await get(id, c)).toEqual(shown);
    await prune(c);
  });

  it('learns it from a follower when the leader is gone, and passes it on to a new member', async () => {
    const { a, b, c, world, summon, ended, leave, prune } = await scene();
    const id = await summon([task('t')]);
    await leave();
    b.client.work(agreeable);
    await ended(id, b);
    a.crash();
    await prune(b);
    await c.restart({ peers: [b] });
    expect((await ended(id, c)).status).toBe('completed');
    await b.stop();
    const d = await world.start('d', { peers: [c] });
    expect((await ended(id, d)).status).toBe('completed');
  });

  it('believes a leader that took over while it was away', async () => {
    const { a, b, c, run, summon, ended, leave, prune } = await scene();
    const id = await summon([task('t')]);
    await leave();
    await run(a.client.handOver(id, b.did));
    a.client.work(agreeable);
    await ended(id, b);
    await prune(a, b);
    await c.restart();
    expect((await ended(id, c)).status).toBe('completed');
  });

  it('stops the step that it was running, and tells its listeners', async () => {
    const { a, b, c, run, world, summon, when, ended, prune } = await scene();
    const seen: string[] = [];
    c.client.on('chain', ({ status }) => seen.push(status));
    c.client.work((_, { signal }) =>
      c
        .delay(DAY, signal)
        .then(() => 'late')
        .finally(() => seen.push('stopped')),
    );
    const id = await summon([task('t')]);
    await when(id, ({ steps }) => steps[0]?.assigned_to);
    await world.advance(1_000);
    world.partition([c], [a, b]);
    await run(a.client.cancelChain(id));
    await prune(a, b);
    world.heal();
    await ended(id, c);
    await world.advance(1_000);
    expect(seen.slice(-2)).toEqual(['cancelled', 'stopped']);
  });

  it('takes the real results when a member that kept them comes back', async () => {
    const { a, b, c, world, summon, ended, leave, prune, when, get } = await scene();
    const id = await summon([task('t'), task('u', ['t'])]);
    // No later commit changes a lost attempt, so nothing would put right what the ending made of it.
    await world.run(b.client.claimStep('t'));
    await b.restart();
    await when(id, ({ steps }) => steps[0]?.history[0]?.outcome === 'lost');
    await leave();
    b.client.work(agreeable);
    const whole = await ended(id, b);
    await leave(b);
    await prune(a);
    await c.restart();
    expect(statuses(await ended(id, c))).toEqual({ t: 'skipped', u: 'skipped' });
    await b.restart({ peers: [a, c] });
    expect(await when(id, ({ steps }) => steps[1]?.result, c)).toEqual(whole);
    await world.advance(3_000);
    await c.restart();
    expect(await get(id, c)).toEqual(whole);
  });

  it('shows a mission as ended, with the cycle that it last saw running', async () => {
    const { b, c, a, create, over, leave, prune, get } = await scene();
    const id = await create({ policy: 'autonomous', maxCycles: 2 });
    await leave();
    b.client.work(agreeable);
    const { status, reason, endedAt } = await over(id);
    await prune(a, b);
    await c.restart();
    expect(await over(id, c)).toMatchObject({ status, reason, endedAt });
    expect(await get(`${id}.1`, c)).toMatchObject({ status: 'cancelled', reason: expect.stringMatching(/pruned/) });
  });

  it('gives up the longer branch that it wrote as a restored leader, which revives the chain for nobody', async () => {
    const { a, b, c, run, world, summon, when, prune } = await scene();
    const id = await summon([task('t'), task('u', ['t']), task('v', ['u'])]);
    await world.advance(1_000);
    const backup = a.backup();
    await run(a.client.cancelChain(id));
    await prune(b, c);
    a.restore(backup);
    world.partition([a], [b, c]);
    await a.restart();
    await world.advance(3_000);
    for (const step of ['t', 'u']) {
      await run(a.client.claimStep(step));
      await run(a.client.submitStep(step, { memo: 'done' }));
    }
    world.heal();
    await when(id, ({ status }) => status === 'cancelled');
    await world.advance(10_000);
    for (const { client } of [b, c]) expect(await run(client.listChains())).toEqual([]);
  });

  it('does not run the chain again as its leader, restored from before the end', async () => {
    const { a, b, c, world, summon, ended, prune } = await scene();
    const id = await summon([task('t')]);
    await world.advance(1_000);
    const backup = a.backup();
    let runs = 0;
    b.client.work(() => `run ${++runs}`);
    await ended(id);
    await prune(b, c);
    a.restore(backup, { isDetected: true });
    await a.restart({ peers: [b] });
    a.client.work(() => `run ${++runs}`);
    expect((await ended(id)).status).toBe('completed');
    await world.advance(30_000);
    expect(runs).toBe(1);
  });
});

it("lets no member end another's chain by lying", async () => {
  const { world, run, summon, get, mallory, received, tell, sign, commit, beat } = await withMallory({ a: {}, b: {} });
  const [a, b] = world.hosts as [Host, Host];
  const id = await summon([task('t')], {}, b);
  await world.advance(1_000);
  const ending = { log: id, seq: 9, status: 'completed', ended_at: 0 };
  const own = sign('ending', { ...ending, by: mallory.did });
  const consent = sign('consent', { by: mallory.did, log: id, seq: 1, handover: 1 });
  const handover = commit({ log: id, seq: 5, prev: '0'.repeat(64), handovers: 1, consent });
  const lies = [
    { signed: own, lineage: [] },
    { signed: own, lineage: [handover] },
    { signed: sign('ending', { ...ending, by: b.did }), lineage: [] },
    { signed: sign('refusal', { ...ending, by: b.did }, b.identity), lineage: [] },
  ];

  let round = 0;
  async function answerWith(endings: unknown[]) {
    const digests = Array(256).fill(`${++round}`);
    for (let isAsked = false; !isAsked; await world.advance(100)) {
      for (const message of received.splice(0)) {
        if (message.type !== 'query') continue;
        const answers = { digests, heads: { covered: 256, heads: [] }, endings };
        tell({ type: 'answer', id: message.id, answer: answers[message.query.type as keyof typeof answers] });
        isAsked ||= message.query.type === 'endings';
      }
    }
  }
  tell({ type: 'beat', beat: sign('beat', beat(1)) });
  await answerWith(lies);
  expect((await get(id, a)).status).toBe('open');
  await answerWith([{ signed: sign('ending', { ...ending, by: b.did }, b.identity), lineage: [] }]);
  expect((await run(a.client.waitForChain(id))).status).toBe('completed');
});
