/** Damage to single records, and the migration that gives them checksums, on simulated drives. */
import { describe, expect, test } from 'vitest';
import { systemClock } from '../../src/node/adapters/clock.js';
import { startRepairing } from '../../src/node/repair/repairing-engine.js';
import { checked } from '../../src/state/checksum.js';
import { DamagedStore } from '../../src/state/damage.js';
import { lab, task } from '../support/sim.js';
import { flip, keysOf, rebuildDrive } from './drives.js';

const LONG = 'PAY 100. '.repeat(150_000);
const memosOf = ({ steps }) => steps.map(({ result }) => result?.memo);

/** `a` has led a finished chain with a short memo and a long one, and has stopped. */
async function scene(others = {}, long = LONG.slice(0, 9_000)) {
  const room = await lab({ a: { maxStepsPerDay: 100 }, ...others });
  const { a, summon, ended, world } = room;
  a.client.work(({ step_id }) => (step_id === 'short' ? 'PAY 100' : long));
  const deputies = world.hosts.length > 2 ? world.hosts.slice(1).map(({ did }) => did) : [];
  const id = await summon([task('short'), task('long', ['short'])], { deputies });
  for (const host of world.hosts) await ended(id, host);
  await a.stop();
  return { ...room, id, memos: ['PAY 100', long] };
}

test.each([
  ['one member', { b: {} }],
  ['two deputies', { b: {}, c: {} }],
])('whichever record is damaged, it is found, and nothing is lost with %s', async (_, others) => {
  const { a, run, id, memos, ended, summon, world } = await scene(others);
  const whole = a.backup();
  // A start writes each room's spare record again without reading it.
  for (const key of keysOf(a).filter((one) => !/^format$|spare/.test(one))) {
    a.crash();
    a.drive.entries = new Map(whole);
    flip(a, key);
    const checking = a.restart().then(() => run(a.client.checkStore()));
    await expect(checking, key).rejects.toBeInstanceOf(DamagedStore);
    a.crash();
    for (const { isRepairable } of await rebuildDrive(a)) expect(isRepairable, key).toBe(true);
    await a.restart();
    await run(a.client.waitForPeers(world.hosts.length - 1));
    expect(memosOf(await ended(id)), key).toEqual(memos);
    await run(a.client.checkStore());
  }
  a.client.work(() => 'After');
  await ended(await summon([task('after')]), world.hosts[1]);
  expect((await run(world.hosts[1].client.getStatus())).problems).toEqual([]);
});

test('a rebuild of a whole store loses nothing, and writes the same tables again', async () => {
  const { a, run, id, summon, ended } = await scene({ b: {} });
  await a.restart();
  a.client.work(() => ({ memo: 'Done', cards: ['Tides follow the moon.'] }));
  await ended(await summon([task('pruned')]));
  await run(a.client.prune({ olderThanMs: 0 }));
  await ended(await summon([task('kept')]));
  await a.stop();
  const tables = () =>
    [...a.drive.entries]
      .filter(([key]) => !/^(home|reputation)\/|\/card-(steps|logs|journal)\//.test(key))
      .map(([key, value]) => `${key} ${Buffer.from(value).toString('hex')}`)
      .sort();
  const before = tables();
  expect([keysOf(a, `pruned/${id}`).length, keysOf(a, '/cards/').length]).toEqual([1, 2]);
  expect(await rebuildDrive(a)).toEqual([]);
  expect(tables()).toEqual(before);
});

test.each(['/commits/chain_', '/chunks/'])('a record in %s that has vanished is damage, and is named', async (part) => {
  const { a, run, id } = await scene();
  const key = keysOf(a, part).at(-1);
  a.drive.entries.delete(key);
  await a.restart();
  await expect(run(a.client.getChain(id))).rejects.toThrow(`the record "${key}" is missing`);
  await expect(run(a.client.getStatus())).rejects.toMatchObject({ code: 'storage_failed' });
  expect(await rebuildDrive(a)).toEqual([{ what: expect.stringContaining(`${id} from commit`), isRepairable: false }]);
});

test('a step runs again if the text of its queued result is lost', async () => {
  const { a, b, run, world, summon, ended } = await lab({ a: {}, b: {} });
  const id = await summon([task('t')]);
  await run(b.client.claimStep('t'));
  a.crash();
  expect(await run(b.client.submitStep('t', { memo: LONG.slice(0, 9_000) }))).toEqual({ state: 'queued' });
  await b.stop();
  for (const key of keysOf(b).filter((one) => one.includes('/chunks/'))) flip(b, key);
  await rebuildDrive(b);
  await b.restart();
  await a.restart();
  b.client.work(() => 'Again');
  await world.advance(60_000);
  expect((await run(a.client.getChain(id))).status).toBe('completed');
  expect(memosOf(await ended(id))).toEqual(['Again']);
});

test('a disk that keeps failing is not repaired for ever', async () => {
  let repairs = 0;
  const starting = startRepairing({
    clock: systemClock,
    start: () => Promise.reject(new DamagedStore('it is')),
    repair: async () => `repair ${++repairs}`,
  });
  await expect(starting).rejects.toThrow('Move the home to a sound disk');
  expect(repairs).toBe(3);
});

describe('a store in format 1', () => {
  async function old(long?: string) {
    const made = await scene({}, long);
    const { drive } = made.a;
    drive.entries = new Map([...drive.entries].map(([key, value]) => [key, checked(key, value)]));
    drive.entries.set('format', Buffer.from('1'));
    return made;
  }

  test('is migrated, whichever write a crash follows, and no earlier release would open it half done', async () => {
    const { a, get, run, id, memos } = await old(LONG);
    const states = [];
    a.drive.onWritten = () => states.push(a.backup());
    await a.restart();
    a.drive.onWritten = undefined;
    expect(states.filter((state) => state.has('format-migrated'))).not.toEqual([]);
    for (const state of states) {
      expect(String(Buffer.from(state.get('format')))).toBe('2');
      a.restore(state);
      await a.restart();
      expect(memosOf(await get(id))).toEqual(memos);
      await run(a.client.checkStore());
    }
  });

  test.each(['/commits/chain_', '/chunks/'])('is not given checksums over a forged memo in %s', async (part) => {
    const { a, id } = await old();
    const memoIn = (key: string) => Buffer.from(a.drive.entries.get(key)).indexOf('PAY 100');
    const key = keysOf(a, part).find((one) => memoIn(one) >= 0);
    flip(a, key, memoIn(key) + 4);
    const before = a.backup();
    await expect(a.restart()).rejects.toBeInstanceOf(DamagedStore);
    expect(a.backup()).toEqual(before);
    expect((await rebuildDrive(a))[0].what).toContain(`${id} from commit`);
    expect([...a.drive.entries.values()].some((value) => Buffer.from(value).includes('PAY 900'))).toBe(false);
    await a.restart();
  });
});
