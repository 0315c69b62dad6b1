import { describe, expect, it } from 'vitest';
import { decodeTrusted, encode, hashOf } from '../../src/protocol/codec.js';
import { signOne } from '../../src/protocol/signed.js';
import { verifyExport } from '../../src/verify/export.js';
import type { Host, HostSettings } from '../sim/world.js';
import { DAY, MINUTE, missionLab } from '../support/missions.js';
import { task } from '../support/sim.js';

const PRUNED = { code: 'not_found', message: expect.stringMatching(/pruned/) };
const CADENCE_MS = 5_000;
const keysOf = ({ drive }: Host, part: string) => [...drive.entries.keys()].filter((key) => key.includes(part));

/** `a` leads, `b` works, and `c` looks on. Each result has a long memo and a card. */
async function scene(settings: Record<string, HostSettings> = {}) {
  const room = await missionLab({ a: {}, b: {}, c: {}, ...settings });
  const { world, run } = room;
  const [a, b, c] = world.hosts as [Host, Host, Host];
  let count = 0;
  const work = (host: Host) =>
    host.client.work(() => ({ memo: `memo ${++count}`.padEnd(5_000, '.'), cards: [`Tide ${count}.`], cost: 0.5 }));
  work(b);
  const cards = async (host: Host) =>
    (await run(host.client.searchCards({ limit: 1_000 })))
      .map(({ score, ...card }) => card)
      .sort((x, y) => (x.id < y.id ? -1 : 1));
  const reach = (id: string, cycle: number, host = a) =>
    room.once(id, ({ cycles }) => cycles[cycle - 1]?.status === 'completed', host);
  return {
    ...room,
    ...{ a, b, c, work, cards, reach },
    start: (more = {}) => room.create({ policy: 'autonomous', cadence: { intervalMs: CADENCE_MS }, ...more }),
    async pauseAfter(id: string, cycle: number) {
      await reach(id, cycle);
      await run(a.client.pauseMission(id));
      await world.advance(3_000);
    },
    prune: (host: Host, options = {}) => run(host.client.prune({ olderThanMs: 0, ...options })),
    listed: async (host: Host) =>
      (await run(host.client.listChains())).map(({ cycle }) => cycle).sort((x, y) => Number(x) - Number(y)),
    /** All that pruning must not change. */
    kept: async (id: string, host: Host) => ({
      mission: await room.mission(id, host),
      checkpoints: await run(host.client.listCheckpoints(id)),
      cards: await cards(host),
    }),
  };
}

describe('the old cycles of a running mission', () => {
  it.each(['leader', 'follower'])('go from its %s, which keeps checkpoints, spending and cards', async (role) => {
    const { a, c, run, start, pauseAfter, prune, listed, kept, reach, get } = await scene();
    const host = role === 'leader' ? a : c;
    const id = await start();
    await pauseAfter(id, 6);
    const before = await kept(id, host);
    expect([before.cards.length, before.mission.spent.cost]).toEqual([6, 3]);

    const preview = await prune(host, { dryRun: true });
    const report = await prune(host);
    expect(report).toMatchObject({ removed: [], spared: [], compacted: [{ id, cycles: 5 }], blobs: 5 });
    expect(report).toEqual({ ...preview, dryRun: false });
    expect(await listed(host)).toEqual([6]);
    expect(await listed(host === a ? c : a)).toHaveLength(6);
    await expect(get(`${id}.5`, host)).rejects.toMatchObject(PRUNED);
    await expect(run(host.client.verify(`${id}.5`))).rejects.toMatchObject(PRUNED);
    expect(await prune(host)).toMatchObject({ compacted: [], bytes: 0 });
    await host.restart();
    await run(host.client.waitForPeers(2));
    expect(await kept(id, host)).toEqual(before);

    await run(a.client.resumeMission(id));
    await pauseAfter(id, 9);
    expect((await prune(host)).compacted).toMatchObject([{ id, cycles: 3 }]);
    await run(a.client.resumeMission(id));
    await reach(id, 10, host);
    const verdict = await run(host.client.verify(id));
    expect(verdict).toEqual({
      ok: true,
      problems: [],
      from: { commit: expect.any(Number), cycle: 9, signed_by: a.did },
    });
    expect(verifyExport((await run(host.client.exportLog(id))).text)).toEqual(verdict);
    const audit = await run(host.client.auditLog(id));
    expect(audit[0]).toMatchObject({ type: 'snapshot', by: a.did });
    expect(audit.filter(({ type }) => type === 'submit').map(({ chain_id }) => chain_id)).toEqual([
      `${id}.9`,
      `${id}.10`,
    ]);
  });

  it('go by age, and leave nothing behind when the mission itself is pruned', async () => {
    const { a, run, world, start, pauseAfter, prune, listed } = await scene();
    const id = await start();
    await pauseAfter(id, 3);
    await world.advance(10 * MINUTE);
    await run(a.client.resumeMission(id));
    await pauseAfter(id, 6);
    expect(await prune(a, { olderThanMs: DAY })).toMatchObject({ compacted: [], commits: 0 });
    await prune(a, { olderThanMs: 5 * MINUTE });
    expect(await listed(a)).toEqual([4, 5, 6]);

    await run(a.client.completeMission(id));
    await world.advance(3_000);
    const preview = await prune(a, { dryRun: true });
    expect(await prune(a)).toEqual({ ...preview, dryRun: false });
    expect(
      keysOf(a, id)
        .filter((key) => !key.includes('/card'))
        .map((key) => key.split('/')[1]),
    ).toEqual(['pruned']);
    expect(keysOf(a, '/chunks/')).toEqual([]);
  });

  it('are not needed by a new member, which gets their cards and can take over', async () => {
    const { a, b, c, run, world, start, pauseAfter, prune, kept, reach, listed } = await scene();
    const id = await start({ approvers: [b.did] });
    await pauseAfter(id, 5);
    for (const host of [a, b, c]) await prune(host);
    const d = await world.start('d', { peers: [c, b, a] });
    await world.advance(10_000);
    expect(await kept(id, d)).toEqual(await kept(id, a));

    await run(a.client.handOver(id, d.did));
    a.crash();
    await run(b.client.resumeMission(id));
    await reach(id, 8, d);
    await prune(d);
    const e = await world.start('e', { peers: [d] });
    await run(e.client.waitForPeers(1));
    await reach(id, 9, e);
    expect(await run(e.client.verify(id))).toMatchObject({ ok: true, from: { cycle: 8, signed_by: d.did } });
    expect(await listed(e)).toEqual([8, 9]);
  });

  it('reach a new member whole, if a neighbour has kept them', async () => {
    const { a, b, c, world, start, pauseAfter, prune, listed } = await scene();
    await pauseAfter(await start(), 4);
    for (const host of [a, b]) await prune(host);
    const d = await world.start('d', { peers: [a, b, c] });
    await world.advance(10_000);
    expect(await listed(d)).toEqual([1, 2, 3, 4]);
  });

  it('are skipped by a member that was away, which keeps those that it has', async () => {
    const { a, b, c, run, world, summon, start, reach, pauseAfter, prune, kept, listed, get, once } = await scene();
    const id = await start({ steps: [task('t'), task('u', ['t'])] });
    await reach(id, 2, c);
    await b.restart();
    await once(id, ({ cycles }) => cycles.length === 3, c);
    const first = await get(`${id}.1`, c);
    await c.stop();
    b.client.work(() => ({ memo: 'done', cards: ['Late tide.'] }));
    await pauseAfter(id, 7);
    for (const host of [a, b]) await prune(host);

    for (let starts = 0; starts < 2; starts++) {
      await c.restart();
      await world.advance(10_000);
      expect(await kept(id, c)).toEqual(await kept(id, a));
      expect(await listed(c)).toEqual([1, 2, 3, 7]);
      expect(await get(`${id}.1`, c)).toEqual(first);
      expect((await get(`${id}.3`, c)).status).toBe('completed');
    }
    // Pruning something else must not take the blobs of the cycles that it kept.
    const other = await summon([task('t')]);
    await run(c.client.waitForChain(other));
    await prune(c, { id: other });
    await c.restart();
    expect(await get(`${id}.1`, c)).toEqual(first);
    expect((await prune(c)).compacted).toMatchObject([{ id, cycles: 3 }]);
    expect(keysOf(c, `/commits/${id}`)).toEqual(keysOf(a, `/commits/${id}`));
  });

  it('are not needed for an election, even by a deputy that missed them', async () => {
    const { a, b, c, run, start, reach, prune } = await scene();
    const id = await start({ deputies: [b.did, c.did] });
    await reach(id, 1, c);
    await c.stop();
    await reach(id, 5);
    for (const host of [a, b]) expect((await prune(host)).compacted).toHaveLength(1);
    a.crash();
    await c.restart({ peers: [b] });
    await reach(id, 8, c);
    await prune(c);
    expect(await run(c.client.verify(id))).toMatchObject({ ok: true, from: { cycle: 8 } });
  });

  it.each(['at once', 'after writing alone'])('are skipped by a restored leader that reconnects %s', async (when) => {
    const { a, b, c, run, world, start, reach, pauseAfter, prune, kept, work } = await scene();
    const id = await start();
    await reach(id, 1);
    const backup = a.backup();
    await pauseAfter(id, 4);
    for (const host of [b, c]) await prune(host);
    const before = await kept(id, b);

    a.restore(backup);
    if (when !== 'at once') world.partition([a], [b, c]);
    await a.restart({ peers: [b] });
    if (when !== 'at once') {
      const worker = work(a);
      await reach(id, 8);
      await run(worker.stop());
      world.heal();
    }
    await world.advance(60_000);
    expect((await kept(id, a)).mission).toEqual(before.mission);
    expect(await kept(id, b)).toEqual(before);
    await run(a.client.resumeMission(id));
    for (const host of [a, b, c]) await reach(id, 6, host);
    expect(await run(a.client.verify(id))).toMatchObject({ ok: true });
  });

  it('leave a later fork to be resolved as usual, with its results carried over', async () => {
    const { a, b, c, run, world, start, reach, once, prune, get } = await scene({ c: { capabilities: ['rare'] } });
    const rare = { requirements: { capabilities: ['rare'] } };
    await a.restart({ capabilities: ['rare'] });
    const id = await start({ steps: [task('x', [], rare), task('y', [], rare)] });
    async function finish(host: Host, step: string, cycle: number) {
      await once(id, ({ cycles }) => cycles.length === cycle, host);
      await run(host.client.claimStep(step));
      await run(host.client.submitStep(step, { memo: `${step} by ${host.name}` }));
    }
    await world.advance(3_000);
    for (const cycle of [1, 2, 3]) for (const step of ['x', 'y']) await finish(c, step, cycle);
    await once(id, ({ cycles }) => cycles.length === 4);
    for (const host of [a, b, c]) expect((await prune(host)).compacted).toMatchObject([{ cycles: 2 }]);
    const backup = a.backup();
    await finish(c, 'x', 4);
    await world.advance(1_000);
    a.restore(backup);
    world.partition([a], [b, c]);
    await a.restart();
    await world.advance(3_000);
    await finish(a, 'y', 4);
    world.heal();
    for (const host of [a, b, c]) {
      await reach(id, 4, host);
      expect((await get(`${id}.4`, host)).steps.map(({ result }) => result?.memo)).toEqual(['x by c', 'y by a']);
      expect(await run(host.client.verify(id))).toMatchObject({ problems: [], from: { cycle: 3 } });
    }
  });

  it('still count towards a budget, which verifies across its renewals', async () => {
    const { a, run, start, asked, prune, mission } = await scene();
    const id = await start({ policy: 'semiautonomous', approvalGates: [], budget: { maxSteps: 4 } });
    for (const steps of [4, 8, 12]) {
      const [request] = await asked();
      expect((await mission(id)).spent.steps).toBe(steps);
      await prune(a);
      await run(a.client.approve(request.id));
      expect(await run(a.client.verify(id))).toMatchObject({ problems: [], from: { cycle: steps } });
    }
  });

  it('stay on a follower while nobody can sign for them, and it says so', async () => {
    const { a, b, c, world, start, pauseAfter, prune, listed } = await scene();
    const id = await start();
    await pauseAfter(id, 3);
    await a.stop();
    await world.advance(1_000);
    expect((await prune(c)).spared).toMatchObject([{ id, reason: expect.stringMatching(/out of reach/) }]);
    expect(await listed(c)).toEqual([1, 2, 3]);
    await a.restart({ peers: [b, c] });
    await world.advance(10_000);
    expect((await prune(c)).spared).toEqual([]);
  });

  it('go in time from a follower that keeps them longer than its leader does', async () => {
    const { a, c, world, start, pauseAfter, prune, listed } = await scene();
    const id = await start();
    await pauseAfter(id, 2);
    await world.advance(10 * MINUTE);
    await world.run(a.client.resumeMission(id));
    await pauseAfter(id, 5);
    await prune(a);
    expect((await prune(c, { olderThanMs: 5 * MINUTE })).spared).toMatchObject([{ id }]);
    expect(await listed(c)).toEqual([1, 2, 3, 4, 5]);
    await world.advance(10 * MINUTE);
    await world.run(a.client.resumeMission(id));
    await pauseAfter(id, 8);
    await prune(a);
    await prune(c, { olderThanMs: 5 * MINUTE });
    expect(await listed(c)).toEqual([5, 6, 7, 8]);
  });

  it('do not let an old pause, or old commits, count when they come again', async () => {
    const { a, b, c, run, world, start, reach, prune, mission } = await scene();
    const id = await start({ approvers: [b.did] });
    const { switchboard } = world;
    const { carry } = switchboard;
    const frames: Parameters<typeof carry>[] = [];
    switchboard.carry = (...frame) => {
      frames.push(frame);
      carry.call(switchboard, ...frame);
    };
    await run(b.client.pauseMission(id));
    switchboard.carry = carry;
    await run(b.client.resumeMission(id));
    await reach(id, 3);
    for (const host of [a, c]) await prune(host);
    for (const frame of frames) switchboard.carry(...frame);
    await world.advance(10_000);
    expect((await mission(id)).status).toBe('running');
    for (const { client } of [a, c]) expect((await run(client.getStatus())).problems).toEqual([]);
  });

  it('are whole or gone after a crash at any write', async () => {
    const { a, b, c, run, world, start, pauseAfter, prune, kept } = await scene();
    const id = await start();
    await pauseAfter(id, 4);
    for (const host of [b, c]) await host.stop();
    const before = await kept(id, a);
    const states = [a.backup()];
    a.drive.onWritten = () => states.push(a.backup());
    await prune(a);
    a.drive.onWritten = undefined;
    const left = keysOf(a, id);
    for (const state of states) {
      a.restore(state);
      await a.restart();
      await world.advance(5_000);
      expect(await kept(id, a)).toEqual(before);
      expect((await run(a.client.verify(id))).ok).toBe(true);
      await prune(a);
      expect(keysOf(a, id).sort()).toEqual(left.sort());
    }
  });

  it('fail to verify if another member has signed the snapshot, or its data is changed', async () => {
    const { a, b, run, start, pauseAfter, prune } = await scene();
    const id = await start();
    await pauseAfter(id, 3);
    await prune(a);
    const { text } = await run(a.client.exportLog(id));
    const edited = (edit: (file: { snapshot: { signed: object }; blobs: object }) => void) => {
      const { sha256, ...file } = JSON.parse(text);
      edit(file);
      return verifyExport(JSON.stringify({ ...file, sha256: hashOf(JSON.stringify(file)) }, null, 1)).problems;
    };
    const statement = decodeTrusted<{ data: { cid: string } }>(
      Buffer.from(JSON.parse(text).snapshot.signed.body, 'base64'),
    );
    const forged = signOne(b.identity, 'snapshot', 'lab', encode({ ...statement, by: b.did }));
    const spelled = Object.fromEntries(
      Object.entries(forged).map(([key, bytes]) => [key, Buffer.from(bytes).toString('base64')]),
    );
    expect(edited(() => {})).toEqual([]);
    expect(edited((file) => Object.assign(file.snapshot.signed, spelled))).toEqual([
      expect.stringMatching(/^Attributable.*snapshot/),
    ]);
    expect(edited((file) => Object.assign(file.blobs, { [statement.data.cid]: 'AAAA' }))).toEqual([
      expect.stringMatching(/^Intact.*CID/),
    ]);
  });
});

describe("an agent's log", () => {
  /** Writes enough commits to be worth a snapshot. */
  async function busy({ run }: Awaited<ReturnType<typeof scene>>, host: Host, word: string) {
    const { id } = await run(host.client.addCard({ title: word, content: `${word} is wrong.` }));
    await run(host.client.addCard({ title: word, content: `${word} is right.` }));
    await run(host.client.retractCard(id));
    for (let votes = 0; votes < 50; votes++) await run(host.client.voteOnCard(id, votes % 2 ? 'up' : 'down'));
  }

  it('shrinks on every member, and its cards and retractions still reach a new one without it', async () => {
    const room = await scene();
    const { a, b, c, world, prune, cards } = room;
    await busy(room, b, 'Ebb');
    await world.advance(3_000);
    const before = await cards(a);
    expect(before).toHaveLength(1);
    for (const host of [a, b, c]) {
      expect((await prune(host)).compacted).toMatchObject([{ id: expect.stringMatching(/^agent_/) }]);
      expect(keysOf(host, '/commits/')).toEqual([]);
    }
    await b.stop();
    await a.restart();
    const d = await world.start('d', { peers: [a] });
    await world.advance(10_000);
    expect([await cards(a), await cards(d)]).toEqual([before, before]);
    await b.restart();
    await busy(room, b, 'Flow');
    await world.advance(10_000);
    expect(await cards(d)).toHaveLength(2);
  });

  it.each([1, 3])('loses no card when its agent is restored from before the snapshot (%i)', async (rounds) => {
    const room = await scene();
    const { a, b, c, run, world, prune, cards } = room;
    await run(b.client.addCard({ title: 'First', content: 'The first.' }));
    const backup = b.backup();
    for (const word of ['Ebb', 'Flow']) await busy(room, b, word);
    await world.advance(3_000);
    for (const host of [a, c]) await prune(host);
    b.restore(backup);
    world.partition([b], [a, c]);
    await b.restart();
    for (let round = 0; round < rounds; round++) await busy(room, b, `Slack ${round}`);
    world.heal();
    await world.advance(60_000);
    expect(await cards(b)).toHaveLength(3 + rounds);
    expect(await cards(a)).toEqual(await cards(b));
  });

  it('does not keep the results that waited in it, even if its agent never comes back', async () => {
    const { a, b, c, run, world, summon, ended, prune, cards } = await scene({ c: { capabilities: ['rare'] } });
    const id = await summon([task('t', [], { requirements: { capabilities: ['rare'] } })]);
    await run(c.client.claimStep('t', { chain_id: id }));
    await a.stop();
    expect(await run(c.client.submitStep('t', { memo: 'long'.repeat(50_000) }))).toEqual({ state: 'queued' });
    await run(c.client.addCard({ title: 'After', content: 'Written after the result.' }));
    await world.advance(5_000);
    await c.stop();
    expect((await prune(b)).blobs).toBe(0);
    await a.restart({ peers: [b] });
    await ended(id, b);
    for (const host of [a, b]) {
      expect(await prune(host)).toMatchObject({ removed: [{ id }], blobs: 1 });
      expect(keysOf(host, '/chunks/')).toEqual([]);
    }
    const d = await world.start('d', { peers: [a] });
    await world.advance(10_000);
    expect(await cards(d)).toMatchObject([{ title: 'After' }]);
  });
});

describe('pruning by ID', () => {
  it('takes that chain or mission alone, however recent', async () => {
    const { a, run, summon, ended, start, pauseAfter, listed } = await scene();
    const [first, second] = [await summon([task('t')]), await summon([task('t')])];
    const id = await start();
    await pauseAfter(id, 3);
    expect(await run(a.client.prune({ id: first, olderThanMs: DAY }))).toMatchObject({
      spared: [{ id: first }],
      bytes: 0,
    });
    expect(await run(a.client.prune({ id: first }))).toMatchObject({ removed: [{ id: first }], compacted: [] });
    expect(await run(a.client.prune({ id }))).toMatchObject({ removed: [], compacted: [{ id, cycles: 2 }] });
    expect(await listed(a)).toHaveLength(2);
    await ended(second);

    const open = await summon([task('t', [], { requirements: { capabilities: ['rare'] } })]);
    const refusals = {
      [first]: 'not_found',
      nonsense: 'not_found',
      [open]: 'invalid_state',
      [`${id}.3`]: 'invalid_input',
    };
    for (const [id, code] of Object.entries(refusals))
      await expect(run(a.client.prune({ id }))).rejects.toMatchObject({ code });
  });
});

describe('retention', () => {
  it('prunes by itself only where it is set, and not for a clock that jumps for a moment', async () => {
    const { a, c, world, summon, ended, listed } = await scene({ c: { retentionMs: 10 * MINUTE } });
    await ended(await summon([task('t')]), c);
    await world.advance(4.5 * MINUTE);
    c.jumpClock(365 * DAY);
    await world.advance(MINUTE);
    c.jumpClock(-365 * DAY);
    await world.advance(3 * MINUTE);
    expect(await listed(c)).toHaveLength(1);
    await world.advance(3 * MINUTE);
    expect([await listed(a), await listed(c)].map(({ length }) => length)).toEqual([1, 0]);
  });
});
