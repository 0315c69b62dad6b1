import { describe, expect, it } from 'vitest';
import type { WorkHandler } from '../src/index.js';
import type { Host, HostSettings } from './sim/world.js';
import { DAY, missionLab } from './support/missions.js';
import { agreeable, task } from './support/sim.js';

const PRUNED = { code: 'not_found', message: expect.stringMatching(/pruned/) };
const long = (word: string, length = 10_000) => word.padEnd(length, '.');
const keysOf = ({ drive }: Host, part: string) => [...drive.entries.keys()].filter((key) => key.includes(part));
const bytesOn = ({ drive }: Host) => [...drive.entries.values()].reduce((sum, { length }) => sum + length, 0);

/** `a` leads, and `b` works. */
async function scene(handler: WorkHandler = agreeable, more: Record<string, HostSettings> = {}) {
  const room = await missionLab({ a: {}, b: {}, ...more });
  const { world, run } = room;
  const [a, b, c] = world.hosts as [Host, Host, Host];
  const warnings: string[] = [];
  for (const { client } of world.hosts)
    client.on('notice', ({ level, message }) => level !== 'info' && warnings.push(message));
  b.client.work(handler);
  return {
    ...room,
    a,
    b,
    c,
    warnings,
    prune: (host: Host, options = {}) => run(host.client.prune({ olderThanMs: 0, ...options })),
    listed: async (host: Host) => (await run(host.client.listChains())).map(({ chain_id }) => chain_id),
    async finish(steps = [task('t')], options = {}) {
      const id = await room.summon(steps, options);
      await room.ended(id);
      await world.advance(3_000);
      return id;
    },
    /** The bytes that cross the wires in a minute with nothing to do. */
    async idleTraffic() {
      await world.advance(10_000);
      const { switchboard } = world;
      const { carry } = switchboard;
      let total = 0;
      switchboard.carry = (link, bytes, arrive) => {
        total += bytes;
        carry.call(switchboard, link, bytes, arrive);
      };
      await world.advance(60_000);
      switchboard.carry = carry;
      return total;
    },
  };
}

function failingOnce() {
  const runs: string[] = [];
  const handler: WorkHandler = ({ step_id }) => {
    runs.push(step_id);
    if (runs.join() === 'first,second') throw new Error('Not this time.');
    return long(step_id);
  };
  return { runs, handler, steps: [task('first'), task('second', ['first'], { max_retries: 0 })] };
}

describe('what pruning removes', () => {
  it('takes finished chains and missions, and keeps cards and reputation', async () => {
    const cards = ['Tides follow the moon.'];
    const { a, b, run, finish, create, over, prune, listed, summon, world, warnings } = await scene(() => ({
      memo: long('memo'),
      cards,
    }));
    const chain = await finish();
    const mission = await create({ policy: 'autonomous', maxCycles: 2 });
    await over(mission);
    const waiting = await summon([task('t', [], { requirements: { capabilities: ['rare'] } })]);
    const kept = async () => ({
      cards: await run(a.client.searchCards({ query: 'tides' })),
      outcomes: (await run(a.client.getReputation(b.did))).score.toFixed(3),
    });
    const before = await kept();
    expect(JSON.stringify(before.cards)).toContain('Tides');

    const preview = await prune(a, { dryRun: true });
    expect(await listed(a)).toHaveLength(4);
    const report = await prune(a);
    expect(report).toEqual({ ...preview, dryRun: false });
    expect(report.removed.map(({ id }) => id)).toEqual([chain, mission]);

    await a.restart();
    await world.advance(10_000);
    expect(await listed(a)).toEqual([waiting]);
    expect(await run(a.client.listMissions())).toEqual([]);
    expect(await kept()).toEqual(before);
    const left = [chain, mission].flatMap((id) => keysOf(a, id)).filter((key) => !key.includes('/card'));
    expect(left.map((key) => key.split('/')[1])).toEqual(['pruned', 'pruned']);
    expect(keysOf(a, '/chunks/')).toEqual([]);

    const { client } = a;
    for (const ask of [client.getChain, client.waitForChain, client.verify, client.auditLog, client.exportLog])
      for (const id of [chain, `${mission}.1`]) await expect(run<unknown>(ask(id))).rejects.toMatchObject(PRUNED);
    for (const ask of [client.getMission, client.waitForMission])
      await expect(run(ask(mission))).rejects.toMatchObject(PRUNED);
    expect(warnings).toEqual([]);
  });

  it('goes by age, which is 30 days unless given, and by room', async () => {
    const { a, run, finish, prune } = await scene();
    const old = await finish();
    a.jumpClock(29 * DAY);
    await finish();
    expect((await run(a.client.prune())).removed).toEqual([]);
    a.jumpClock(2 * DAY);
    await run(a.client.joinRoom('other'));
    expect((await prune(a, { room: 'other' })).removed).toEqual([]);
    await expect(prune(a, { room: 'misspelt' })).rejects.toMatchObject({ code: 'not_found' });
    expect((await run(a.client.prune())).removed).toEqual([{ id: old, room_id: 'lab' }]);
  });

  it('keeps a blob until the last log that names it has gone', async () => {
    const { a, finish, prune, get } = await scene(() => long('shared'));
    await finish();
    a.jumpClock(DAY);
    const recent = await finish();
    expect(await prune(a, { olderThanMs: DAY })).toMatchObject({ removed: [{}], blobs: 0 });
    await a.restart();
    expect(JSON.stringify(await get(recent))).toContain(long('shared'));
    expect(await prune(a)).toMatchObject({ removed: [{ id: recent }], blobs: 1 });
  });

  it('spares a chain that was retried, one with a queued act, and the source of a running mission', async () => {
    const { a, b, run, world, summon, when, finish, create, over, prune } = await scene(({ step_id }, { signal }) => {
      if (step_id === 'fails' && !hasFailed) {
        hasFailed = true;
        throw new Error('Not this time.');
      }
      return step_id === 'fails' ? b.delay(DAY, signal).then(() => 'late') : 'done';
    });
    let hasFailed = false;
    const source = await create({ policy: 'autonomous', maxCycles: 1 });
    await over(source);
    const c = await world.start('c');
    await run(b.client.waitForPeers(2));
    const queued = await summon([task('by-hand', [], { requirements: { capabilities: ['rare'] } })]);
    await c.restart({ capabilities: ['rare'] });
    await world.advance(5_000);
    await run(c.client.claimStep('by-hand', { chain_id: queued }));
    const retried = await finish([task('fails', [], { max_retries: 0 })]);
    await run(a.client.retryStep('fails', { chain_id: retried }));
    await when(retried, ({ status }) => status !== 'failed', b);
    await create({ policy: 'autonomous', from: (await run(a.client.listCheckpoints(source))).at(-1) });

    world.partition([c], [a, b]);
    await run(a.client.cancelChain(queued));
    await world.advance(15_000);
    a.crash();
    expect(await run(c.client.submitStep('by-hand', { memo: 'done' }))).toEqual({ state: 'queued' });
    world.heal();
    await world.advance(30_000);

    const { removed, spared } = await prune(b);
    expect(removed).toEqual([]);
    expect(Object.fromEntries(spared.map(({ id, reason }) => [id, reason]))).toEqual({
      [source]: expect.stringMatching(/unfinished mission/),
      [retried]: expect.stringMatching(/running again/),
      [queued]: expect.stringMatching(/queued/),
    });
  });

  it('credits the quota, so that a leader which had reached it is followed again', async () => {
    let count = 0;
    const { c, run, world, finish, prune, listed } = await scene(() => long(`memo ${count++}`, 100_000), {
      c: { maxStoredBytesPerLeader: 250_000 },
    });
    const [, , third] = [await finish(), await finish(), await finish()];
    expect((await run(c.client.getStatus())).problems).toHaveLength(1);
    expect((await prune(c)).removed).toHaveLength(2);
    await world.advance(10_000);
    expect((await run(c.client.getStatus())).problems).toEqual([]);
    expect(await listed(c)).toEqual([third]);
    expect((await run(c.client.getChain(third))).status).toBe('completed');
  });

  it('leaves each log whole or gone after a crash at any write, and finishes the job', async () => {
    let count = 0;
    const { a, b, run, world, finish, prune, listed } = await scene(() => long(`memo ${count++}`));
    const steps = Array.from({ length: 60 }, (_, at) => task(`s${at}`, at > 0 ? [`s${at - 1}`] : []));
    for (let made = 0; made < 3; made++) await finish(steps);
    b.crash();
    await a.restart();
    const states = [a.backup()];
    a.drive.onWritten = () => states.push(a.backup());
    await prune(a);
    a.drive.onWritten = undefined;
    const swept = bytesOn(a);
    expect(states.length).toBeGreaterThan(3);

    for (const state of states) {
      a.restore(state);
      await a.restart();
      await world.advance(5_000);
      const whole = await listed(a);
      for (const id of whole) expect(await run(a.client.verify(id))).toEqual({ ok: true, problems: [] });
      if (whole.length > 0) await prune(a);
      expect(['/commits/chain_', '/acts/chain_', '/chunks/', '/prune-'].flatMap((part) => keysOf(a, part))).toEqual([]);
      expect(bytesOn(a)).toBe(swept);
    }
  });
});

describe('a pruned log among other members', () => {
  it('stays away, costs nothing in sync, and still reaches a new member from one who kept it', async () => {
    const { a, b, world, finish, prune, listed, ended, idleTraffic, warnings } = await scene();
    const chains = [];
    for (let made = 0; made < 20; made++) chains.push(await finish());
    const usual = await idleTraffic();
    await prune(a);
    expect(await idleTraffic()).toBeLessThan(1.1 * usual);
    expect(await listed(a)).toEqual([]);

    await b.stop();
    const c = await world.start('c', { peers: [a] });
    expect(await idleTraffic()).toBeLessThan(1.1 * usual);
    expect(await listed(c)).toEqual([]);

    await b.restart({ peers: [a, c] });
    for (const id of chains) await ended(id, c);
    expect(await listed(a)).toEqual([]);
    expect(warnings).toEqual([]);
  });

  it('is not brought back by commits and acts that come again', async () => {
    const { a, b, c, world, finish, prune, listed, warnings } = await scene(agreeable, { c: {} });
    const { switchboard } = world;
    const { carry } = switchboard;
    const frames: Parameters<typeof carry>[] = [];
    switchboard.carry = (...frame) => {
      frames.push(frame);
      carry.call(switchboard, ...frame);
    };
    const id = await finish();
    switchboard.carry = carry;
    for (const host of [a, c]) await prune(host);
    for (const frame of frames) switchboard.carry(...frame);
    await world.advance(10_000);
    expect([await listed(a), await listed(b), await listed(c)]).toEqual([[], [id], []]);
    expect([a, c].flatMap((host) => keysOf(host, `/commits/${id}`))).toEqual([]);
    expect(warnings).toEqual([]);
  });

  it.each(['there', 'away'])('comes back whole to a worker that is %s when it is retried', async (where) => {
    const { runs, handler, steps } = failingOnce();
    const { a, b, run, world, finish, prune, ended, get, idleTraffic, warnings } = await scene(handler);
    const id = await finish(steps);
    const usual = await idleTraffic();
    expect(await prune(b)).toMatchObject({ removed: [{ id }], blobs: 1 });
    if (where === 'away') world.partition([a], [b]);
    await run(a.client.retryStep('second', { chain_id: id }));
    await world.advance(20_000);
    world.heal();
    expect((await ended(id)).status).toBe('completed');
    expect(await ended(id, b)).toEqual(await get(id));
    expect(runs).toEqual(['first', 'second', 'second']);
    expect(await idleTraffic()).toBeLessThan(1.1 * usual);
    expect(warnings).toEqual([]);
  });

  it('is fetched less and less often while it cannot come back whole', async () => {
    const { handler, steps } = failingOnce();
    const { a, b, run, world, finish, prune, listed, idleTraffic } = await scene(handler);
    const id = await finish(steps);
    const usual = await idleTraffic();
    await prune(b);
    world.partition([a], [b]);
    await run(a.client.retryStep('second', { chain_id: id }));
    await run(a.client.cancelChain(id));
    await world.advance(20_000);
    for (const key of keysOf(a, 'chunk')) a.drive.entries.delete(key);
    world.heal();
    await world.advance(10 * 60_000);
    // Each sync still asks for the commits since the pruning.
    expect(await idleTraffic()).toBeLessThan(5 * usual);
    expect(await listed(b)).toEqual([]);
  });

  it('is not led again by a creator that handed it over and gets it back', async () => {
    const { handler, steps } = failingOnce();
    const { a, c, run, finish, prune, ended, world } = await scene(handler, { c: {} });
    const id = await finish(steps);
    await run(a.client.handOver(id, c.did));
    await prune(a);
    await run(c.client.retryStep('second', { chain_id: id }));
    await ended(id, c);
    await world.advance(5_000);
    expect(await ended(id, a)).toMatchObject({ status: 'completed', leader: c.did });
  });

  it('gets no further commit from a leader that pruned it, who says so', async () => {
    const { handler, steps } = failingOnce();
    const { a, c, run, world, finish, prune, ended } = await scene(handler, { c: {} });
    const id = await finish(steps);
    await run(a.client.handOver(id, c.did));
    const history = await run(a.client.exportLog(id));
    await prune(c);
    await c.restart();
    await world.advance(5_000);
    for (const { client } of [a, c])
      await expect(run(client.retryStep('second', { chain_id: id }))).rejects.toMatchObject(PRUNED);
    expect((await ended(id)).status).toBe('failed');
    expect(await run(a.client.exportLog(id))).toEqual(history);
  });

  it('comes back to deputies that pruned it, so that a retry finds its majority', async () => {
    const { handler, steps } = failingOnce();
    const { a, b, c, run, world, finish, prune, ended, warnings } = await scene(handler, { c: {} });
    const id = await finish(steps, { deputies: [b.did, c.did] });
    for (const host of [b, c]) expect((await prune(host)).removed).toHaveLength(1);
    await world.advance(30_000);
    await run(a.client.retryStep('second', { chain_id: id }));
    // A deputy that was not needed for the majority may still be showing the failure.
    const statusOn = async ({ client }) => (await client.listChains()).find(({ chain_id }) => chain_id === id)?.status;
    for (const host of [a, b, c]) {
      await world.until(async () => (await statusOn(host)) === 'completed', { withinMs: 5_000 });
      await ended(id, host);
    }
    expect(warnings).toEqual([]);
  });

  it('is not asked for again and again by a worker that missed its end', async () => {
    const { a, b, run, world, summon, prune, idleTraffic } = await scene();
    const usual = await idleTraffic();
    await b.restart();
    const id = await summon([task('t')]);
    await world.advance(5_000);
    await b.stop();
    await run(a.client.cancelChain(id));
    await prune(a);
    await b.restart();
    b.client.work(agreeable);
    expect(await idleTraffic()).toBeLessThan(1.1 * usual);
  });
});
