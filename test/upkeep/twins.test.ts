import { cpSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { createNode, type NodeOptions } from '../../src/index.js';
import { decode } from '../../src/protocol/codec.js';
import { beatSchema } from '../../src/protocol/messages.js';
import { PATIENTLY, tempFolder } from '../support/daemon.js';
import { withMallory } from '../support/mallory.js';
import { agreeable, lab, statuses, task } from '../support/sim.js';

const FIRST = expect.stringContaining('This one came first');
const LATER = expect.stringContaining('this one writes nothing');

async function start(options: NodeOptions) {
  const node = await createNode({ rooms: ['lab'], ...options });
  const notices: string[] = [];
  node.on('notice', ({ message }) => /copy/.test(message) && notices.push(message));
  onTestFinished(() => node.close());
  return Object.assign(node, { notices });
}

test('a copy that starts beside its original is reported on both, and writes only once the original is gone', async () => {
  const [home, copied] = [tempFolder(), tempFolder()];
  const member = await start({});
  const earlier = await start({ home, peers: member.addresses });
  await earlier.waitForPeers(1);
  const { chain_id } = await earlier.summon({ goal: 'Two', steps: [task('one'), task('two', ['one'])] });
  await earlier.close();
  cpSync(home, copied, { recursive: true });

  const original = await start({ home, peers: member.addresses });
  await original.waitForPeers(1);
  const copy = await start({ home: copied, peers: member.addresses });
  copy.work(() => 'by the copy');
  await expect.poll(() => [original.notices, copy.notices], PATIENTLY).toEqual([[FIRST], [LATER]]);
  expect((await original.getStatus()).problems).toEqual([FIRST]);
  expect(await copy.diagnose()).toMatchObject({ ok: false, findings: { 0: { code: 'twin', message: LATER } } });
  await expect(copy.cancelChain(chain_id)).rejects.toMatchObject({ code: 'unavailable', message: LATER });

  await original.claimStep('one');
  await original.submitStep('one', { memo: 'by the original' });
  await expect.poll(async () => statuses(await member.getChain(chain_id)).one, PATIENTLY).toBe('completed');
  await original.close();

  const { steps } = await member.waitForChain(chain_id);
  expect(steps.map(({ result }) => result?.memo)).toEqual(['by the original', 'by the copy']);
  for (const node of [member, copy]) expect((await node.getStatus()).problems).toEqual([]);
}, 90_000);

test('a copy that knows its member only from its store gets through to it too', async () => {
  const [home, copied] = [tempFolder(), tempFolder()];
  const earlier = await start({ home, rooms: ['lab'] });
  const member = await start({ rooms: ['lab'], peers: earlier.addresses });
  await earlier.waitForPeers(1);
  await earlier.close();
  cpSync(home, copied, { recursive: true });
  const original = await start({ home });
  await Promise.all([original.waitForPeers(1), member.waitForPeers(1)]);
  const copy = await start({ home: copied });
  await expect.poll(() => [original.notices, copy.notices], PATIENTLY).toEqual([[FIRST], [LATER]]);
}, 90_000);

/** A second machine with the key and disk of `a`. Each of the two can reach only one of the members. */
async function withCopy({ isDetected = true, skewMs = 0 } = {}) {
  const room = await lab({ a: {}, near: {}, far: {} });
  const { world, a, far } = room;
  const id = await room.summon([task('one'), task('two', ['one'])]);
  await world.advance(20_000);
  const copy = Object.assign(new a.constructor(world, 'copy'), { identity: a.identity, did: a.did });
  const { canConnect } = world.switchboard;
  world.switchboard.canConnect = (...ends) => {
    const at = (host) => ends.includes(world.switchboard.listening.get(host.address));
    return !(at(a) && at(far)) && !(at(copy) && !at(far)) && canConnect.apply(world.switchboard, ends);
  };
  await a.restart();
  await world.advance(20_000);
  copy.restore(a.backup());
  copy.jumpClock(skewMs);
  await copy.restart({ rooms: ['lab'], peers: [far], services: isDetected ? {} : { incarnation: 'a 0' } });
  await world.advance(2_000);
  return { ...room, copy, id, problems: async (host) => (await room.run(host.client.getStatus())).problems };
}

test.each([
  { isDetected: true, skewMs: 3_600_000 },
  { isDetected: false, skewMs: -3_600_000 },
  { isDetected: false, skewMs: 3_600_000 },
])('the later copy gives way for as long as the first runs, and takes over after its crash: %j', async (how) => {
  const { a, near, copy, id, world, run, problems, ended } = await withCopy(how);
  expect([await problems(a), await problems(copy)]).toEqual([[FIRST], [LATER]]);
  copy.client.work(() => 'by the copy');
  await run(near.client.claimStep('one'));
  await run(near.client.submitStep('one', { memo: 'under the original' }));
  await world.advance(5 * 60_000);
  expect([await problems(a), await problems(copy)]).toEqual([[FIRST], [LATER]]);

  a.crash();
  const { steps } = await ended(id, near);
  expect(steps.map(({ result }) => result?.memo)).toEqual(['under the original', 'by the copy']);
  expect([await problems(near), await problems(copy)]).toEqual([[], []]);
});

test.each(['stop', 'crash'])('the report on the first clears after a %s of the later copy', async (end) => {
  const { a, copy, world, problems } = await withCopy();
  await copy[end]();
  await world.advance(end === 'stop' ? 2_000 : 65_000);
  expect(await problems(a)).toEqual([]);
});

test('quick restarts and old beats that are sent again are not taken for a copy', async () => {
  const { a, world, run, summon, ended, overheard, tell } = await withMallory({ a: {}, b: {} });
  for (const isDetected of [false, false, true]) {
    await world.advance(4_000);
    a.restore(a.backup(), { isDetected });
    await a.restart();
  }
  const notices = [];
  a.client.on('notice', ({ message }) => /Another copy/.test(message) && notices.push(message));
  const old = overheard.filter(
    (message) => message.type === 'beat' && decode(beatSchema, message.beat.body).by === a.did,
  );
  expect(old.length).toBeGreaterThan(3);
  await world.advance(5_000);
  for (const message of old) {
    await world.advance(2_000);
    tell(message);
  }
  a.client.work(agreeable);
  const startedAt = world.elapsedMs;
  await ended(await summon([task('t')]));
  expect(world.elapsedMs - startedAt).toBeLessThan(1_000);
  expect([notices, (await run(a.client.getStatus())).problems]).toEqual([[], []]);
});
