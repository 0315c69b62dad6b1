import { describe, expect, test } from 'vitest';
import { decode } from '../../src/protocol/codec.js';
import { decodeInvite, encodeInvite } from '../../src/protocol/invite.js';
import { envelopeSchema } from '../../src/protocol/messages.js';
import { writeRevocation } from '../../src/protocol/revocation.js';
import { Seal, tagOf, topicOf } from '../../src/protocol/room.js';
import type { Host } from '../sim/world.js';
import { agreeable, lab, task } from '../support/sim.js';
import { privateLab } from './support.js';

const SETTLE_MS = 15_000;

async function room(...args: Parameters<typeof privateLab>) {
  const made = await privateLab(...args);
  const { run, world } = made;
  return {
    ...made,
    settle: () => world.advance(SETTLE_MS),
    write: (host: Host, title: string) => run(host.client.addCard({ title, content: 'A note.' })),
    cardsOf: async (host: Host) =>
      (await run(host.client.searchCards({ query: 'note' }))).map(({ title }) => title).sort(),
    keyOf: async (host: Host) => decodeInvite((await run(host.client.getInvite('lab'))).invite).key,
    membersOf: async (host: Host) => (await run(host.client.listMembers('lab'))).map(({ name }) => name).sort(),
    refusal: (call: Promise<unknown>) => run(call.catch(({ code, message }) => `${code}: ${message}`)),
  };
}

const revocationOf = (host: Host, fill = 1) => writeRevocation(host.identity, new Uint8Array(32).fill(fill));

describe('Revocable', () => {
  test.each([
    ['detected', true],
    ['undetected', false],
  ])(
    'a founder restored from before a removal removes two others, and all three stay out (%s)',
    async (_, isDetected) => {
      const { ada, ben, cyd, eve, fay, gus, world, run, summon, goals, peersOf, settle, membersOf } = await room([
        'ben',
        'cyd',
        'eve',
        'fay',
        'gus',
      ]);
      await world.advance(1_000);
      const backup = ada.backup();
      for (const host of [eve, cyd]) await host.stop();
      await run(ada.client.removeMember(eve.did));
      await world.advance(1_000);
      ada.restore(backup, { isDetected });
      world.partition([ada, cyd, eve], [ben, fay, gus]);
      for (const host of [ada, cyd, eve]) await host.restart();
      await run(ada.client.removeMember(fay.did));
      await run(ada.client.removeMember(gus.did));
      await settle();
      expect(await peersOf(ada)).toEqual(['cyd', 'eve']);

      world.heal();
      await world.advance(4 * SETTLE_MS);
      await summon(ada, 'after');
      await settle();
      for (const host of [ada, ben, cyd]) expect(await membersOf(host)).toEqual(['ada', 'ben', 'cyd']);
      for (const host of [ben, cyd]) expect(await goals(host)).toEqual(['after']);
      for (const host of [eve, fay, gus]) expect(await goals(host)).toEqual([]);
    },
  );

  test("a member who joined after the founder's backup keeps its place when the restored founder removes others", async () => {
    const { ada, ben, eve, fay, gus, world, run, join, peersOf, settle } = await room(['ben', 'eve', 'fay', 'gus']);
    await world.advance(1_000);
    const backup = ada.backup();
    const cyd = await join('cyd');
    await settle();
    await run(ada.client.removeMember(eve.did));
    await world.advance(1_000);
    ada.restore(backup);
    world.partition([ada], [ben, cyd, eve, fay, gus]);
    await ada.restart();
    for (const { did } of [fay, gus]) await run(ada.client.removeMember(did));
    world.heal();
    await world.advance(4 * SETTLE_MS);
    expect(await peersOf(cyd)).toEqual(['ada', 'ben']);
  });

  test('a removed key with a new invite stays out, and the secret that it got is replaced', async () => {
    const { ada, ben, eve, run, summon, goals, peersOf, settle, write, cardsOf, keyOf } = await room(['ben', 'eve']);
    const { invite } = await run(ada.client.removeMember(eve.did));
    await summon(ada, 'after');
    await run(eve.client.joinRoom(invite));
    await write(eve, 'late');
    await settle();
    expect([await peersOf(ada), await peersOf(ben), await goals(eve), await cardsOf(ben)]).toEqual([
      ['ben'],
      ['ada'],
      [],
      [],
    ]);
    expect([(await keyOf(eve)).epoch, (await keyOf(ada)).epoch, (await keyOf(ben)).epoch]).toEqual([1, 2, 2]);
  });

  test('what a removed key writes through a member who missed the removal is dropped by that member too', async () => {
    const { ada, ben, eve, world, run, summon, goals, settle, write, cardsOf } = await room(['ben', 'eve']);
    const before = await summon(eve, 'before');
    await write(eve, 'early');
    await world.advance(1_000);
    world.partition([ada], [ben, eve]);
    await run(ada.client.removeMember(eve.did));
    await summon(eve, 'since');
    await write(eve, 'late');
    await run(eve.client.cancelChain(before));
    await settle();
    expect([await goals(ben), await cardsOf(ben)]).toEqual([
      ['before', 'since'],
      ['early', 'late'],
    ]);

    world.heal();
    await world.advance(4 * SETTLE_MS);
    for (const restarts of [false, true])
      for (const host of [ada, ben]) {
        if (restarts) await host.restart();
        expect([await goals(host), await cardsOf(host)]).toEqual([['before'], ['early']]);
        expect((await run(host.client.getChain(before))).status).toBe('open');
        expect(await run(host.client.verify(before))).toEqual({ ok: true, problems: [] });
      }
  });

  test.each([1, 5])(
    'a cut is by hash: a branch of %i cards from before it is dropped for the true one',
    async (count) => {
      const { ada, ben, eve, world, run, settle, write, cardsOf } = await room(['ben', 'eve']);
      await write(eve, 'a');
      await world.advance(1_000);
      const backup = eve.backup();
      world.partition([ada, eve], [ben]);
      for (const title of ['b', 'c', 'd']) await write(eve, title);
      await world.advance(1_000);
      await run(ada.client.removeMember(eve.did));
      eve.restore(backup, { isDetected: false });
      world.heal();
      world.partition([ada], [ben, eve]);
      await eve.restart({ peers: [ben] });
      for (let at = 0; at < count; at++) await write(eve, `false ${at}`);
      await settle();
      expect(await cardsOf(ben)).toContain('false 0');

      world.heal();
      await world.advance(4 * SETTLE_MS);
      for (const host of [ada, ben]) expect(await cardsOf(host)).toEqual(['a', 'b', 'c', 'd']);
    },
  );

  test('a log with deputies goes on from the cut under another voter, and takes its old leader back', async () => {
    const { ada, ben, cyd, eve, world, run, settle } = await room(['ben', 'cyd', 'eve']);
    const steps = [task('one'), task('two', ['one'])];
    const { chain_id } = await run(eve.client.summon({ goal: 'led', steps, deputies: [ben.did, cyd.did] }));
    await world.advance(1_000);
    world.partition([ada], [ben, cyd, eve]);
    await run(ada.client.removeMember(eve.did));
    await run(eve.client.claimStep('one'));
    await run(eve.client.submitStep('one', { memo: 'past the cut' }));
    await world.advance(2_000);
    expect((await run(ben.client.getChain(chain_id))).steps[0].status).toBe('completed');

    world.heal();
    await world.advance(4 * SETTLE_MS);
    ada.client.work(agreeable);
    const chain = await run(ada.client.waitForChain(chain_id));
    expect(chain.steps.map(({ assigned_to }) => assigned_to)).toEqual([ada.did, ada.did]);
    expect([ben.did, cyd.did]).toContain(chain.leader);

    await run(ada.client.admit(eve.did));
    await settle();
    for (const host of [ada, ben, cyd, eve])
      expect((await run(host.client.getChain(chain_id))).steps).toMatchObject(
        chain.steps.map(({ result }) => ({ result })),
      );
  });

  test('only a later admit lets a key back, and a removal after that holds again', async () => {
    const { ada, ben, eve, run, summon, goals, peersOf, settle } = await room(['ben', 'eve']);
    for (const round of [1, 2]) {
      await run(ada.client.removeMember(eve.did));
      await summon(ada, `round ${round}`);
      await settle();
      expect(await run(ben.client.listRemovedMembers('lab'))).toEqual([{ did: eve.did, name: 'eve', revoked: false }]);
      expect(await goals(eve)).toHaveLength(round - 1);
      await run(ada.client.admit(eve.did));
      await settle();
      expect([await peersOf(eve), (await run(eve.client.getStatus())).problems]).toEqual([['ada', 'ben'], []]);
      expect(await goals(eve)).toHaveLength(round);
    }
  });

  test('a key that was admitted while it was away gets the secret on its return', async () => {
    const { ada, eve, run, peersOf, settle } = await room(['ben', 'eve']);
    await run(ada.client.removeMember(eve.did));
    await settle();
    await eve.stop();
    await run(ada.client.admit(eve.did));
    await settle();
    await ada.stop();
    await eve.restart();
    await settle();
    expect(await peersOf(eve)).toEqual(['ben']);
  });

  test('removing a node removes the agents that it runs, whatever they are called', async () => {
    const { ada, eve, run, join, invite, settle, membersOf } = await room(['ben', 'eve']);
    await join('helper', invite, { services: { owner: eve.did } });
    await join('eve/lookalike');
    await settle();
    const { members, invite: later } = await run(ada.client.removeMember(eve.did));
    expect(members.map(({ name }) => name).sort()).toEqual(['ada', 'ben', 'eve/lookalike']);
    await join('second helper', later, { services: { owner: eve.did } });
    await settle();
    expect(await membersOf(ada)).toEqual(['ada', 'ben', 'eve/lookalike']);
  });
});

describe('admins', () => {
  test('an admin removes and invites with the founder away, and the founder follows', async () => {
    const { ada, ben, cyd, eve, run, join, peersOf, settle, refusal } = await room(['ben', 'cyd', 'eve']);
    expect(await refusal(ben.client.addAdmin(ben.did))).toMatch(/^not_authorized: Only an admin/);
    await run(ada.client.addAdmin(ben.did));
    await run(ben.client.addAdmin(cyd.did));
    await ada.stop();
    const { invite } = await run(cyd.client.removeMember(eve.did));
    await join('dan', invite);
    await settle();
    await ada.restart();
    await settle();
    expect(await peersOf(ada)).toEqual(['ben', 'cyd', 'dan']);
  });

  test("an admin abandons a removed leader's chain, which stays ended when that admin is removed in turn", async () => {
    const { ada, ben, cyd, eve, world, run, summon, settle } = await room(['ben', 'cyd', 'eve']);
    const ids = [await summon(eve, 'first'), await summon(eve, 'second')];
    const statusesOn = (host: Host) =>
      Promise.all(ids.map((id) => host.client.getChain(id).then(({ status }) => status)));
    await run(ada.client.addAdmin(ben.did));
    const { warnings } = await run(ada.client.removeMember(eve.did));
    expect(warnings.map(({ code }) => code)).toContain('no_leader');
    await settle();
    expect(await run(ben.client.abandon(ids[0]))).toMatchObject({ forRoom: true });
    await settle();

    world.partition([ada], [ben, cyd]);
    await run(ada.client.removeMember(ben.did));
    await run(ben.client.abandon(ids[1]));
    await settle();
    expect(await run(statusesOn(cyd))).toEqual(['cancelled', 'cancelled']);
    world.heal();
    await world.advance(4 * SETTLE_MS);
    for (const host of [ada, cyd]) expect(await run(statusesOn(host))).toEqual(['cancelled', 'open']);
  });

  test('two admins who remove different keys while apart end on one secret that neither key holds', async () => {
    const { ada, ben, eve, fay, world, run, peersOf, keyOf } = await room(['ben', 'eve', 'fay']);
    await run(ada.client.addAdmin(ben.did));
    await world.advance(1_000);
    world.partition([ada, fay], [ben, eve]);
    await run(ada.client.removeMember(eve.did));
    await run(ben.client.removeMember(fay.did));
    await world.advance(1_000);
    world.heal();
    await world.advance(4 * SETTLE_MS);
    expect([await peersOf(ada), await peersOf(ben)]).toEqual([['ben'], ['ada']]);
    expect(await keyOf(ada)).toEqual(await keyOf(ben));
    expect([(await keyOf(ada)).epoch, (await keyOf(eve)).epoch, (await keyOf(fay)).epoch]).toEqual([2, 1, 1]);
  });

  test("a removed admin's earlier removal holds, and its later admit, removal and secrets do not", async () => {
    const { ada, ben, cyd, dan, eve, world, run, peersOf, membersOf } = await room(['ben', 'cyd', 'dan', 'eve']);
    await run(ada.client.addAdmin(ben.did));
    await run(ben.client.removeMember(eve.did));
    await world.advance(1_000);
    world.partition([ada, dan], [ben, cyd, eve]);
    await run(ada.client.removeMember(ben.did));
    await run(ben.client.admit(eve.did));
    await run(ben.client.removeMember(dan.did));
    await run(ben.client.addAdmin(eve.did));
    await world.advance(SETTLE_MS);
    expect(await membersOf(cyd)).toEqual(['ada', 'ben', 'cyd', 'eve']);

    world.heal();
    await world.advance(4 * SETTLE_MS);
    for (const host of [ada, cyd, dan]) expect(await membersOf(host)).toEqual(['ada', 'cyd', 'dan']);
    expect(await peersOf(cyd)).toEqual(['ada', 'dan']);
  });
});

describe('replacing a key', () => {
  test("removing a mission's only approver says so, and an admin names another", async () => {
    const { ada, ben, cyd, eve, world, run, settle, refusal } = await room(['ben', 'cyd', 'eve']);
    const spec = {
      goal: 'Ship',
      steps: [task('t', [], { action: 'deploy' })],
      approvalGates: ['deploy'],
      maxCycles: 2,
    };
    const { id } = await run(
      ada.client.createMission({ ...spec, approvers: [eve.did], cadence: { intervalMs: 1_000 } }),
    );
    ben.client.work(agreeable);
    await settle();
    const { warnings } = await run(ada.client.removeMember(eve.did));
    expect(warnings).toContainEqual(
      expect.objectContaining({ code: 'no_approver', message: expect.stringContaining(id) }),
    );
    await settle();
    expect((await run(ben.client.getMission(id))).waiting).toEqual({
      reason: 'approval',
      step_id: 't',
      detail: expect.stringContaining('Every approver has been removed'),
    });
    const [request] = await run(cyd.client.listApprovals());
    expect(await refusal(cyd.client.approve(request.id))).toMatch(/^not_authorized/);

    await run(ada.client.replaceMember(eve.did, cyd.did));
    for (const _cycle of [1, 2]) {
      await world.advance(5_000);
      const [open] = await run(cyd.client.listApprovals());
      expect(open.approvers).toEqual([cyd.did]);
      await run(cyd.client.approve(open.id));
    }
    expect((await run(ben.client.waitForMission(id))).cycles.map(({ status }) => status)).toEqual([
      'completed',
      'completed',
    ]);
    expect(await run(ben.client.verify(id))).toEqual({ ok: true, problems: [] });
    expect((await run(ben.client.auditLog(id))).map(({ type }) => type)).toContain('replacement');
  });

  test('the new key is on the team and trusted, in that room alone', async () => {
    const { ada, ben, cyd, eve, run, settle, write, cardsOf } = await room(['ben', 'cyd', 'eve']);
    await ben.restart({ trust: [eve.did, ada.did] });
    for (const host of [ben, cyd]) await run(host.client.joinRoom('lobby'));
    await run(cyd.client.addCard({ title: 'elsewhere', content: 'A note.', room: 'lobby' }));
    await write(cyd, 'by the new key');
    const spec = { goal: 'Work', steps: [task('t')], team: [eve.did], maxCycles: 1, room: 'lab' };
    const { id } = await run(ben.client.createMission(spec));
    cyd.client.work(agreeable);
    await settle();
    expect([(await run(ben.client.getMission(id))).spent.steps, await cardsOf(ben)]).toEqual([0, []]);

    await run(ada.client.replaceMember(eve.did, cyd.did));
    expect(await run(ben.client.waitForMission(id))).toMatchObject({ team: [cyd.did], spent: { steps: 1 } });
    expect(await run(ben.client.verify(id))).toEqual({ ok: true, problems: [] });
    expect(await cardsOf(ben)).toEqual(['by the new key']);
  });

  test('an approval that the old key queued before its removal is refused', async () => {
    const { ada, ben, eve, run, settle } = await room(['ben', 'eve']);
    const spec = {
      goal: 'Ship',
      steps: [task('t', [], { action: 'deploy' })],
      approvalGates: ['deploy'],
      approvers: [eve.did],
    };
    await run(ben.client.createMission(spec));
    await settle();
    await ben.stop();
    const [request] = await run(eve.client.listApprovals());
    expect(await run(eve.client.approve(request.id))).toEqual({ state: 'queued' });
    await settle();
    await run(ada.client.removeMember(eve.did));
    await eve.stop();
    await ben.restart();
    await settle();
    expect((await run(ben.client.listApprovals())).map(({ id }) => id)).toEqual([request.id]);
  });
});

describe('revoking a key', () => {
  test('any member publishes it, the room stays private until an admin returns, and no admit undoes it', async () => {
    const { ada, ben, cyd, eve, run, summon, goals, settle, write, cardsOf, keyOf, refusal } = await room([
      'ben',
      'cyd',
      'eve',
    ]);
    await write(eve, 'early');
    await ada.stop();
    const { rooms } = await run(ben.client.revokeKey(revocationOf(eve)));
    expect(rooms[0].warnings.map(({ code }) => code)).toContain('secret_unsafe');
    await settle();
    await write(eve, 'late');
    await summon(ben, 'after');
    await settle();
    expect([await goals(cyd), await goals(eve), await cardsOf(cyd)]).toEqual([['after'], [], ['early']]);

    await ada.restart();
    await settle();
    expect([(await keyOf(cyd)).epoch, (await keyOf(eve)).epoch]).toEqual([1, 0]);
    expect((await run(cyd.client.getStatus())).problems).toEqual([]);
    expect(await refusal(ada.client.admit(eve.did))).toMatch(/^invalid_state: .* revoked/);
  });

  test("when the founder's key is revoked its admins and removals stand", async () => {
    const { ada, ben, cyd, eve, run, settle, membersOf, keyOf, refusal } = await room(['ben', 'cyd', 'eve']);
    await run(ada.client.addAdmin(ben.did));
    await run(ada.client.removeMember(eve.did));
    await run(cyd.client.revokeKey(revocationOf(ada)));
    await settle();
    expect(await membersOf(cyd)).toEqual(['ben', 'cyd']);
    expect([(await keyOf(cyd)).epoch, (await keyOf(ada)).epoch]).toEqual([2, 1]);
    expect(await refusal(ada.client.removeMember(ben.did))).toMatch(/^not_authorized/);
  });

  test('only beats are gossiped under a secret that a revoked key holds', async () => {
    const { ada, ben, cyd, eve, world, run, summon, goals, settle, keyOf } = await room(['ben', 'cyd', 'eve']);
    const key = await keyOf(eve);
    for (const host of [ada, eve]) await host.stop();
    const overheard = new Set<string>();
    const gossip = (_via, _topic, frame) =>
      overheard.add(decode(envelopeSchema, new Seal(key).open(frame, '')).message.type);
    const { network } = eve.boot();
    await network.start({ subscribed() {}, disconnected() {}, direct() {}, gossip });
    network.subscribe(topicOf(tagOf(key.id)));
    network.keepConnected(ben.address);
    // With a member that is no neighbour of ben's, commits go by gossip.
    const dan = await world.start('dan', { rooms: [encodeInvite({ key, addresses: [] })], peers: [cyd] });
    world.partition([ben], [dan]);
    await settle();
    await summon(ben, 'before');
    await settle();
    expect([...overheard]).toContain('commits');

    await run(ben.client.revokeKey(revocationOf(eve)));
    await world.advance(1_000);
    overheard.clear();
    await summon(ben, 'after');
    await settle();
    expect([[...overheard], await goals(dan)]).toEqual([['beat'], ['before', 'after']]);
  });

  test.each([false, true])('its node is told, and not to ask for admission (removed first: %s)', async (isRemoved) => {
    const { ada, eve, run, settle } = await room(['eve']);
    if (isRemoved) await run(ada.client.removeMember(eve.did));
    await settle();
    await run(ada.client.revokeKey(revocationOf(eve)));
    await settle();
    expect((await run(eve.client.getStatus())).problems).toEqual([expect.stringContaining('key is revoked')]);
  });

  test('a node can publish its own', async () => {
    const { ada, eve, run, settle, membersOf } = await room(['ben', 'eve']);
    await run(eve.client.revokeKey(revocationOf(eve)));
    await settle();
    expect(await membersOf(ada)).toEqual(['ada', 'ben']);
  });

  test('it works in an open room, and is refused where the key is unknown', async () => {
    const { a, b, c, world, run } = await lab({ a: {}, b: {}, c: {} });
    await run(a.client.revokeKey(revocationOf(c)));
    await world.advance(1_000);
    await run(c.client.addCard({ title: 'late', content: 'A note.' }));
    await world.advance(SETTLE_MS);
    expect((await run(b.client.getPeers())).map(({ name }) => name)).toEqual(['a']);
    expect(await run(b.client.searchCards({ query: 'note' }))).toEqual([]);
    await expect(run(a.client.revokeKey(revocationOf(world.machine('stranger'))))).rejects.toMatchObject({
      code: 'not_found',
    });
  });
});
