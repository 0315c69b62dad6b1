import { expect, test } from 'vitest';
import { encodeKeyNote, nextEpoch } from '../../src/protocol/epochs.js';
import { decodeInvite, encodeInvite } from '../../src/protocol/invite.js';
import { tagOf, topicOf } from '../../src/protocol/room.js';
import { researchKind } from '../../src/research/mission-kind.js';
import { Library } from '../../src/research/sources/library.js';
import { agreeable, lab } from '../support/sim.js';
import { privateLab } from './support.js';

const SETTLE_MS = 30_000;

test('a removed member neither reads nor claims new work, and history stays readable to the rest', async () => {
  const { ada, ben, eve, world, run, summon, goals, peersOf } = await privateLab(['ben', 'eve']);
  const taken: string[] = [];
  eve.client.work(({ goal }) => `did ${taken[taken.push(goal) - 1]}`);
  const before = await summon(ada, 'before');
  await run(ben.client.waitForChain(before));

  const notices: string[] = [];
  eve.client.on('notice', ({ message }) => notices.push(message));
  const removal = await run(ada.client.removeMember(eve.did));
  expect(removal).toMatchObject({ name: 'lab', epoch: 1, members: [{ name: 'ada', founder: true }, { name: 'ben' }] });
  const after = await summon(ada, 'after');
  await run(ben.client.addCard({ title: 'A later card', content: 'Written after the removal.' }));
  await world.advance(SETTLE_MS);
  await eve.restart();
  eve.client.work(({ goal }) => `did ${taken[taken.push(goal) - 1]}`);
  await summon(eve, 'from outside');
  await world.advance(SETTLE_MS);

  expect(taken.filter((goal) => goal !== 'from outside')).toEqual(['before']);
  expect(notices).toEqual([expect.stringContaining('it was removed')]);
  expect(await goals(eve)).toEqual(['before', 'from outside']);
  expect(await run(eve.client.searchCards({ query: 'later' }))).toEqual([]);
  await expect(run(eve.client.claimStep('t', { chain_id: after }))).rejects.toMatchObject({ code: 'not_found' });
  expect((await run(eve.client.getStatus())).problems).toEqual([expect.stringContaining('it was removed')]);
  expect([await peersOf(ada), await peersOf(ben), await peersOf(eve)]).toEqual([['ben'], ['ada'], []]);

  ben.client.work(agreeable);
  expect((await run(ada.client.waitForChain(after))).steps[0].assigned_to).toBe(ben.did);
  expect(await goals(ben)).toEqual(['before', 'after']);
  expect((await run(ben.client.getChain(before))).steps[0].result?.memo).toBe('did before');
  expect(await run(ben.client.verify(before))).toEqual({ ok: true, problems: [] });
});

test('a member that was offline through two removals catches up from any other, with the founder gone', async () => {
  const { ada, ben, cyd, eve, fay, world, run, summon, goals, peersOf } = await privateLab([
    'ben',
    'cyd',
    'eve',
    'fay',
  ]);
  await cyd.stop();
  await Promise.all([eve, fay].map(({ did }) => ada.client.removeMember(did)).map(run));
  await run(ben.client.getChain(await summon(ada, 'after')));
  await world.advance(1_000);
  await ada.stop();
  await ben.restart();

  await cyd.restart();
  await world.advance(SETTLE_MS);
  expect(await peersOf(cyd)).toEqual(['ben']);
  expect([await goals(cyd), await goals(eve), await goals(fay)]).toEqual([['after'], [], []]);
});

test('a member that the founder has never met keeps its place', async () => {
  const { ada, ben, eve, world, run, join, peersOf } = await privateLab(['ben', 'eve']);
  await ada.stop();
  const cyd = await join('cyd', (await run(ben.client.getInvite('lab'))).invite);
  await world.advance(SETTLE_MS);
  await cyd.stop();

  await ada.restart();
  const { members } = await run(ada.client.removeMember(eve.did));
  expect(members).toContainEqual({ did: cyd.did, name: 'cyd', founder: false, admin: false, live: false });
  await cyd.restart();
  await world.advance(SETTLE_MS);
  expect(await peersOf(cyd)).toEqual(['ada', 'ben']);
});

test('an old invite gets nothing, and a new one admits a newcomer who can pass the secret on', async () => {
  const { ada, ben, eve, world, run, join, summon, goals, peersOf } = await privateLab(['ben', 'eve']);
  await summon(ada, 'before');
  await ben.stop();
  const { invite } = await run(ada.client.removeMember(eve.did));
  await eve.stop();
  const [late, cyd] = [await join('late'), await join('cyd', invite)];
  await world.advance(SETTLE_MS);
  expect([await goals(late), await goals(cyd)]).toEqual([[], ['before']]);

  await ada.stop();
  await ben.restart({ peers: [cyd] });
  await world.advance(SETTLE_MS);
  expect(await peersOf(ben)).toEqual(['cyd']);

  await run(late.client.joinRoom((await run(cyd.client.getInvite('lab'))).invite));
  await world.advance(SETTLE_MS);
  expect(await goals(late)).toEqual(['before']);
});

test('a second removal does not bring back the first, nor whoever came by an old invite', async () => {
  const { ada, ben, cyd, eve, world, run, join, peersOf } = await privateLab(['ben', 'cyd', 'eve']);
  await cyd.stop();
  await run(ada.client.removeMember(eve.did));
  // While partitioned with the removed member, cyd accepts that member's second key as a member, and later forwards its
  // messages to the founder.
  world.partition([cyd], [ada, ben]);
  await cyd.restart();
  await join('eve again', undefined, { peers: [cyd] });
  await world.advance(SETTLE_MS);
  expect(await peersOf(cyd)).toContain('eve again');
  world.heal();
  await world.advance(SETTLE_MS);

  const { members } = await run(ada.client.removeMember(ben.did));
  expect(members.map(({ name }) => name)).toEqual(['ada', 'cyd']);
  await world.advance(SETTLE_MS);
  expect(await peersOf(cyd)).toEqual(['ada']);
});

test('a step that the removed member held goes to another', async () => {
  const { ada, ben, eve, run, summon } = await privateLab(['ben', 'eve']);
  const id = await summon(ada, 'held');
  await run(eve.client.claimStep('t'));
  await run(ada.client.removeMember(eve.did));
  eve.client.submitStep('t', { memo: 'too late' });
  ben.client.work(agreeable);
  expect((await run(ada.client.waitForChain(id))).steps[0]).toMatchObject({ assigned_to: ben.did, attempts: 2 });
});

test('Durable: a removal survives a crash, and a restart with the old invite', async () => {
  const { ada, eve, world, run, peersOf } = await privateLab(['ben', 'eve']);
  await run(ada.client.removeMember(eve.did));
  await ada.restart();
  await world.advance(SETTLE_MS);
  expect(await peersOf(ada)).toEqual(['ben']);
});

test.each([1, 2, 3, 4, 5])('every remaining member gets the secret on a bad network, seed %i', async (seed) => {
  const faults = { loss: 0.2, duplication: 0.1, reordering: 0.2 };
  const { ada, ben, cyd, eve, world, run, summon, goals } = await privateLab(['ben', 'cyd', 'eve'], { seed, faults });
  await run(ada.client.removeMember(eve.did));
  await summon(ada, 'after');
  await world.advance(2 * SETTLE_MS);
  expect([await goals(ben), await goals(cyd), await goals(eve)]).toEqual([['after'], ['after'], []]);
});

test('a founder restored from a backup may sign two secrets for one epoch, and the room stays whole', async () => {
  const { ada, ben, cyd, eve, world, run, peersOf } = await privateLab(['ben', 'cyd', 'eve']);
  await world.advance(1_000);
  const backup = ada.backup();
  await cyd.stop();
  await run(ada.client.removeMember(eve.did));
  await world.advance(1_000);
  await ben.stop();
  ada.restore(backup);
  await Promise.all([await ada.restart(), await cyd.restart()]);
  await run(ada.client.removeMember(eve.did));
  await ben.restart();
  await world.advance(SETTLE_MS);
  expect([await peersOf(ada), await peersOf(ben)]).toEqual([
    ['ben', 'cyd'],
    ['ada', 'cyd'],
  ]);
});

test('nobody but an admin can make a secret, by key note or by invite', async () => {
  const { ada, ben, world, run, invite, peersOf } = await privateLab(['ben']);
  const mallory = world.machine('mallory');
  const { network, entropy } = mallory.boot();
  const roll = [ada.did, ben.did, mallory.did];
  const { key } = nextEpoch(mallory.identity, decodeInvite(invite).key, entropy.bytes(32), roll);
  await network.start({ subscribed() {}, disconnected() {}, direct() {}, gossip() {} });
  network.subscribe(topicOf(tagOf(key.id)));
  network.keepConnected(ben.address);
  await world.advance(1_000);
  network.send(ben.did, encodeKeyNote(key.id, {}, { key, roll }));

  for (const forged of [key, { ...key, warrant: undefined }]) {
    await expect(run(ben.client.joinRoom(encodeInvite({ key: forged, addresses: [] })))).rejects.toMatchObject({
      code: 'not_authorized',
    });
  }
  await world.advance(SETTLE_MS);
  expect(decodeInvite((await run(ben.client.getInvite('lab'))).invite).key.epoch).toBe(0);
  expect(await peersOf(ben)).toEqual(['ada']);
});

test('a removal that cannot be made says why', async () => {
  const { ada, ben, world, run } = await privateLab(['ben']);
  const stranger = world.machine('stranger').did;
  const refusal = (call: Promise<unknown>) => run(call.catch(({ code, message }) => `${code}: ${message}`));
  expect(await refusal(ben.client.removeMember(ada.did, { room: 'lab' }))).toMatch(/^not_authorized: Only an admin/);
  expect(await refusal(ada.client.removeMember(ada.did))).toMatch(/^invalid_input: An admin cannot remove itself/);
  expect(await refusal(ada.client.removeMember(stranger, { room: 'lab' }))).toMatch(
    /^not_found: .* no member of "lab"/,
  );

  const open = await lab({ a: {}, b: {} });
  await expect(open.run(open.a.client.removeMember(open.b.did, { room: 'lab' }))).rejects.toThrow('is an open room');
});

const WITH_RESEARCH = { services: { missionKind: researchKind(new Library({})) } };

test('removing a node warns of the research agents that bear its name', async () => {
  const { ada, eve, run, ...hosts } = await privateLab(['eve', 'eve/research-1'], {}, WITH_RESEARCH);
  const { warnings } = await run(ada.client.removeMember(eve.did));
  expect(warnings).toMatchObject([
    { code: 'agents_remain', remedy: `Remove them too: ${hosts['eve/research-1'].did}` },
  ]);
});

test('leaving a room sheds a false first secret, but never a later one', async () => {
  const { ada, ben, eve, world, run, join, invite, peersOf } = await privateLab(['ben', 'eve']);
  const { key, addresses } = decodeInvite(invite);
  const cyd = await join('cyd', encodeInvite({ key: { ...key, secret: new Uint8Array(32) }, addresses }));
  await run(cyd.client.leaveRoom('lab'));
  await run(cyd.client.joinRoom(invite));
  await world.advance(SETTLE_MS);
  expect(await peersOf(cyd)).toEqual(['ada', 'ben', 'eve']);

  await run(ada.client.removeMember(eve.did));
  await world.advance(SETTLE_MS);
  await run(ben.client.leaveRoom('lab'));
  world.partition([ben], [ada, cyd]);
  await run(ben.client.joinRoom(invite));
  expect(decodeInvite((await run(ben.client.getInvite('lab'))).invite).key.epoch).toBe(1);
});
