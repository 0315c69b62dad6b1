import { expect, test } from 'vitest';
import { abandonmentAmong } from '../../src/rules/abandonment.js';
import { MINUTE, missionLab } from '../support/missions.js';
import { agreeable, outcomes, statuses, stepOf, task } from '../support/sim.js';

/** A private room that `admin` founded. */
async function office() {
  const lab = await missionLab({ leader: {}, admin: {}, member: {}, other: {} });
  const { world, run, admin } = lab;
  const { invite } = await run(admin.client.createRoom('office'));
  for (const host of world.hosts) await host.restart({ rooms: [invite] });
  for (const host of world.hosts) await run(host.client.waitForPeers(3, { room: 'office' }));
  const lose = async (...hosts) => {
    for (const host of hosts) host.crash();
    await world.advance(MINUTE);
  };
  const pruned = async (host) => (await run(host.client.prune({ olderThanMs: 0 }))).removed.map(({ id }) => id);
  const audited = async (id: string, host) => (await run(host.client.auditLog(id))).map(({ type }) => type);
  return { ...lab, lose, pruned, audited };
}

/** `member` has done `a` and is still running `b`. */
async function halfDone() {
  const lab = await office();
  const signals = [];
  lab.member.client.work((step, { signal }) => {
    if (step.step_id === 'a') return 'did a';
    signals.push(signal);
    return new Promise((_, reject) => signal.addEventListener('abort', () => reject(signal.reason)));
  });
  const id = await lab.summon([task('a'), task('b', ['a']), task('c', ['b'])]);
  await lab.when(id, (chain) => stepOf(chain, 'b').assigned_to && signals.length > 0, lab.admin);
  return { ...lab, id, signals };
}

test('an admin ends a chain whose leader is gone for good, for everyone and across restarts', async () => {
  const { leader, admin, member, other, id, signals, run, get, lose, pruned, world } = await halfDone();
  await lose(leader, other);
  const waiting = member.client.waitForChain(id);
  expect(await run(admin.client.abandon(id, 'the laptop was lost'))).toMatchObject({
    status: 'cancelled',
    forRoom: true,
  });

  const chain = await run(waiting);
  expect(chain).toMatchObject({
    status: 'cancelled',
    reason: expect.stringMatching(/^abandoned by .*laptop was lost$/),
  });
  expect([statuses(chain), outcomes(chain, 'b')]).toEqual([
    { a: 'completed', b: 'cancelled', c: 'cancelled' },
    ['withdrawn'],
  ]);
  await world.advance(5_000);
  expect(signals[0].reason.message).toContain('abandoned');
  expect(await run(member.client.getStatus())).toMatchObject({ active_chains: 0, holding: [], queued: 0, leaders: [] });

  admin.crash();
  for (const host of [member, other]) {
    await host.restart();
    expect(await run(host.client.waitForChain(id))).toEqual(chain);
    expect(await run(host.client.listChains({ status: 'cancelled' }))).toMatchObject([{ chain_id: id }]);
  }
  expect(await run(member.client.verify(id))).toEqual({ ok: true, problems: [] });
  expect(await pruned(member)).toEqual([id]);
  await member.restart();
  await world.advance(MINUTE);
  await expect(get(id, member)).rejects.toThrow('pruned');
});

test('while its leader is in reach, or once it has ended, a chain is not abandoned', async () => {
  const { leader, admin, id, run, lose } = await halfDone();
  await admin.restart();
  await expect(run(admin.client.abandon(id))).rejects.toThrow(/is in reach.*chain cancel/);
  await expect(run(leader.client.abandon(id))).rejects.toThrow(/is in reach/);
  await leader.stop();
  const hasty = admin.client.abandon(id).catch(({ message }) => message);
  await leader.restart();
  expect(await run(hasty)).toMatch(/is in reach/);
  await run(leader.client.cancelChain(id));
  await run(admin.client.waitForChain(id));
  await lose(leader);
  await expect(run(admin.client.abandon(id))).rejects.toThrow('has already ended');
  await expect(run(admin.client.abandon('chain_0'))).rejects.toMatchObject({ code: 'not_found' });
});

test('any other member ends it only for itself, and the rest finish it when the leader is back', async () => {
  const { leader, admin, member, other, id, signals, run, get, lose, ended, when, world } = await halfDone();
  await lose(leader);
  expect(await run(member.client.abandon(id))).toMatchObject({ status: 'cancelled', forRoom: false });
  await world.advance(5_000);
  expect([signals[0].aborted, (await get(id, admin)).status]).toEqual([true, 'running']);

  await leader.restart();
  await world.advance(5_000);
  other.client.work(agreeable);
  const chain = await ended(id);
  expect([chain.status, signals.length]).toEqual(['completed', 1]);
  expect(await when(id, ({ status }) => status === 'completed', member)).toEqual(chain);
});

test('a leader that comes back commits the cancel, and a result that was queued does not complete the chain', async () => {
  const { leader, admin, member, other, run, summon, lose, ended, audited, pruned, world } = await office();
  const id = await summon([task('a')]);
  await run(member.client.claimStep('a'));
  await lose(leader);
  expect(await run(member.client.submitStep('a', { memo: 'late' }))).toMatchObject({ state: 'queued' });
  await world.advance(5_000);
  await lose(member);
  const endings = [];
  other.client.on('chain', ({ status }) => endings.push(status));
  const { reason } = await run(admin.client.abandon(id, 'gone'));
  expect(await pruned(admin)).toEqual([id]);

  for (const host of [leader, member]) await host.restart();
  await world.advance(MINUTE);
  for (const host of [leader, member, other]) {
    expect(await ended(id, host)).toMatchObject({ status: 'cancelled', reason });
    expect(await audited(id, host)).toContain('cancel');
  }
  // The member that had pruned it takes it back with the leader's new commit.
  expect((await ended(id, admin)).status).toBe('cancelled');
  expect([endings, (await run(member.client.getStatus())).queued]).toEqual([['cancelled'], 0]);
});

test.each([
  ['some steps', [task('a'), task('b', [], { requirements: { capabilities: ['rare'] } })], 'cancelled'],
  ['the whole chain', [task('a')], 'completed'],
])('a leader that was only cut off, and finished %s, keeps those results', async (_, steps, status) => {
  const { leader, admin, member, other, run, summon, get, ended, world } = await office();
  const id = await summon(steps);
  await get(id, admin);
  world.partition([leader, member], [admin, other]);
  await world.advance(MINUTE);
  await run(admin.client.abandon(id));
  member.client.work(agreeable);
  await world.advance(MINUTE);
  world.heal();
  await world.advance(2 * MINUTE);

  const chain = await ended(id);
  expect([chain.status, stepOf(chain, 'a').result.memo]).toEqual([status, 'did a']);
  for (const host of world.hosts) {
    expect(await get(id, host)).toEqual(chain);
    expect(await run(host.client.listChains())).toMatchObject([{ status }]);
  }
});

test("an appointed admin ends a removed leader's chain, which stays ended when that admin is removed too", async () => {
  const { leader, admin, member, other, id, run, get, world } = await halfDone();
  await run(admin.client.addAdmin(other.did));
  await run(admin.client.removeMember(leader.did));
  await world.advance(MINUTE);
  expect(await run(other.client.abandon(id))).toMatchObject({ forRoom: true });
  await run(admin.client.waitForChain(id));
  await run(admin.client.removeMember(other.did));
  await world.advance(MINUTE);
  await member.restart();
  for (const host of [admin, member]) expect((await get(id, host)).status).toBe('cancelled');
});

test('a record that claims to be for the room counts only if its signer may do that', () => {
  const record = (at: number, for_room = true) => ({ for_room, at });
  const records = [
    ['member', record(1)],
    ['late', record(3)],
    ['early', record(2)],
    ['promoted', record(0, false)],
  ];
  const isAdmin = (did) => did !== 'member';
  for (const order of [records, records.toReversed()])
    expect(abandonmentAmong(order, 'member', isAdmin)).toMatchObject({ by: 'early', isForRoom: true });
  expect(abandonmentAmong([records[0], records[3]], 'bystander', isAdmin)).toBeUndefined();
});

test('an approver ends a mission with its cycle and its request, and its leader then commits that', async () => {
  const { leader, member, other, run, create, asked, lose, get, over, pruned, audited, world } = await office();
  const steps = [task('ship', [], { action: 'deploy' })];
  const id = await create({ name: 'nightly', steps, approvers: [member.did], approvalGates: ['deploy'] });
  await asked(other);
  await lose(leader);
  await expect(run(member.client.abandon(`${id}.1`))).rejects.toThrow(`Abandon ${id}.`);
  const waiting = other.client.waitForMission(id);
  const { reason } = await run(member.client.abandon(id));
  const shown = { status: 'completed', reason, cycles: [{ status: 'cancelled' }] };
  expect(await run(waiting)).toMatchObject(shown);
  expect([(await get(`${id}.1`, other)).status, await run(other.client.listApprovals())]).toEqual(['cancelled', []]);
  await other.stop();
  await other.restart();
  expect(await run(other.client.listMissions())).toMatchObject([shown]);
  expect(await pruned(member)).toEqual([id]);

  await leader.restart();
  await world.advance(10 * MINUTE);
  expect(await over(id, other)).toMatchObject(shown);
  expect(await audited(id, other)).toContain('complete');
  expect(await run(other.client.listCheckpoints(id))).toHaveLength(1);
});

test('a leader whose deputies are gone abandons its chain, and commits that if they return', async () => {
  const { leader, member, other, run, summon, lose, ended, audited, world } = await office();
  const id = await summon([task('a')], { deputies: [member.did, other.did] });
  await lose(member, other);
  expect(await run(leader.client.abandon(id))).toMatchObject({ status: 'cancelled', forRoom: true });
  await world.advance(MINUTE);
  for (const host of [member, other]) await host.restart();
  await world.advance(2 * MINUTE);
  expect((await ended(id, other)).status).toBe('cancelled');
  expect(await audited(id, other)).toContain('cancel');
});
