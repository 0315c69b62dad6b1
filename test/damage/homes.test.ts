/** Damage to the files of real homes, on real libp2p. */
import { readFileSync, renameSync, rmSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { recoverHome, scanHome } from '../../src/node/home-repair.js';
import { openLevelDisk } from '../../src/state/level-disk.js';
import { PATIENTLY, tempFolder } from '../support/daemon.js';
import { task } from '../support/sim.js';
import {
  damagedStoresIn,
  filesIn,
  finishChains,
  flipBit,
  forgeMemo,
  largest,
  MEMO,
  memoOf,
  start,
  storeOf,
} from './support.js';

const MEMOS = [MEMO, ...Array.from({ length: 19 }, (_, n) => `Result ${n}`)];

/** A stopped home that led twenty chains. A start moves the write-ahead log into a table. */
async function scene({ hasMember = false, inTable = false }) {
  const home = tempFolder();
  const member = hasMember ? await start({ rooms: ['lab'] }) : undefined;
  const options = member ? { home, rooms: ['lab'], peers: member.addresses } : { home };
  const node = await start(options);
  if (member) await node.waitForPeers(1);
  const ids = await finishChains(node, MEMOS);
  if (member) for (const id of ids) await member.waitForChain(id);
  await node.close();
  if (inTable) await (await start(options)).close();
  return { home, store: storeOf(home), options, ids, member };
}

async function expectAll(node, ids: string[]) {
  await expect.poll(async () => (await node.listChains()).length, PATIENTLY).toBe(ids.length);
  for (const [at, id] of ids.entries()) expect(await memoOf(node, id)).toBe(MEMOS[at]);
  expect(await node.verify(ids[0])).toEqual({ ok: true, problems: [] });
  expect((await node.checkStore()).records).toBeGreaterThan(ids.length);
}

const halve = (path: string) => truncateSync(path, statSync(path).size >> 1);
const flipMiddle = (path: string) => flipBit(path, statSync(path).size >> 1);

const LOSSES: [string, boolean, (store: string) => void][] = [
  ['a flipped bit in a memo in a table', true, (store) => forgeMemo(largest(store, '.ldb'))],
  ['a halved table', true, (store) => halve(largest(store, '.ldb'))],
  ['a flipped bit in the write-ahead log', false, (store) => flipMiddle(largest(store, '.log'))],
  ['a halved write-ahead log', false, (store) => halve(largest(store, '.log'))],
];

describe.each(LOSSES)('%s', (name, inTable, damage) => {
  test('is repaired from a member, and the damaged files are kept as they were', async () => {
    const { home, store, options, ids, member } = await scene({ hasMember: true, inTable });
    damage(store);
    const damaged = filesIn(store);
    const node = await start(options);
    await expectAll(node, ids);
    expect(damagedStoresIn(home).map(filesIn)).toEqual([damaged]);
    expect(node.notices).toContainEqual(
      expect.objectContaining({ message: expect.stringContaining('store.damaged-') }),
    );
    const [next] = await finishChains(node, ['After']);
    expect(await memoOf(member, next)).toBe('After');
    expect((await member.getStatus()).problems).toEqual([]);
  });

  test('is refused with no member, until the operator accepts the loss', async () => {
    const { home, store, options, ids } = await scene({ inTable });
    damage(store);
    const damaged = filesIn(store);
    for (let starts = 0; starts < 2; starts++) {
      await expect(start(options)).rejects.toMatchObject({
        code: 'storage_failed',
        message: expect.stringMatching(/damaged: .*\d+\.(ldb|log).*Restore a backup.*recover --alone/),
      });
    }
    expect(await scanHome(home)).toHaveProperty('fault');
    expect([filesIn(store), damagedStoresIn(home)]).toEqual([damaged, []]);

    const { lost, set_aside } = await recoverHome(home);
    expect(lost).not.toEqual([]);
    expect(filesIn(set_aside)).toEqual(damaged);
    const node = await start(options);
    const completed = await node.listChains({ status: 'completed' });
    for (const { chain_id } of completed) expect(await memoOf(node, chain_id)).toBe(MEMOS[ids.indexOf(chain_id)]);
    // The second half of a table may hold every commit.
    if (name !== 'a halved table') expect(completed.length).toBeGreaterThanOrEqual(name.includes('bit') ? 18 : 8);
    await finishChains(node, ['After']);
  });
});

test('a store that has lost CURRENT comes back whole, with no member', async () => {
  const { home, store, options, ids } = await scene({ inTable: true });
  rmSync(join(store, 'CURRENT'));
  const damaged = filesIn(store);
  const node = await start(options);
  await expectAll(node, ids);
  expect(damagedStoresIn(home).map(filesIn)).toEqual([damaged]);
  expect(node.notices[0].message).toMatch(/CURRENT is missing.*Nothing was lost/);
});

test('a crash between setting the damaged store aside and moving the new one in does not start it empty', async () => {
  const { store, options, ids } = await scene({});
  renameSync(store, `${store}.rebuilt`);
  await expectAll(await start(options), ids);
});

describe('damage that a running node meets', () => {
  /** A memo so long that it has a block to itself, which nothing reads as the node starts. */
  const LONG = `${MEMO} ${Buffer.from(crypto.getRandomValues(new Uint8Array(20_000))).toString('hex')}`;

  async function running(hasMember: boolean) {
    const { home, store, options, member } = await scene({ hasMember });
    const first = await start(options);
    const [id] = await finishChains(first, [LONG]);
    await member?.waitForChain(id);
    await first.close();
    // Into one table, so that no compaction replaces the file that is about to be damaged.
    const disk = await openLevelDisk(store);
    await disk.compact('').finally(() => disk.close());
    const node = await start(options);
    const table = largest(store, '.ldb');
    flipBit(table, readFileSync(table).indexOf(LONG.slice(100, 120)));
    return { home, node, member, id };
  }

  test('fails that read, and then the true memo comes from a member, with workers and listeners still there', async () => {
    const { home, node, member, id } = await running(true);
    node.work(() => 'Done by the same worker');
    await expect(memoOf(node, id)).rejects.toMatchObject({
      code: 'storage_failed',
      message: expect.stringMatching(/damaged: the record .* fails its checksum.*Try again/),
    });
    expect(await memoOf(node, id)).toBe(LONG);
    expect(damagedStoresIn(home)).toHaveLength(1);
    expect(node.notices.map(({ level }) => level)).not.toContain('fatal');

    const seen: string[] = [];
    node.on('chain', ({ chain_id }) => seen.push(chain_id));
    const { chain_id } = await member.summon({ goal: 'A test', steps: [task('next')] });
    expect(await memoOf(node, chain_id)).toBe('Done by the same worker');
    expect(node.notices.findLast(({ level }) => level === 'warning').message).toContain('has been rebuilt');
    expect(seen).toContain(chain_id);
  });

  test('is found by a scan', async () => {
    const { node, id } = await running(true);
    await expect(node.checkStore()).rejects.toThrow(/\.ldb fails its checksums/);
    expect(await memoOf(node, id)).toBe(LONG);
    await node.checkStore();
  });

  test('stops a node that has no member, with the cause and the remedy', async () => {
    const { home, node, id } = await running(false);
    const remedy = new RegExp(`No member can return .*${id} from commit.*recover --alone`);
    await expect(memoOf(node, id)).rejects.toThrow(remedy);
    await expect(node.getStatus()).rejects.toThrow(remedy);
    await expect
      .poll(() => node.notices.at(-1), PATIENTLY)
      .toMatchObject({ level: 'fatal', message: expect.stringMatching(remedy) });
    expect(damagedStoresIn(home)).toEqual([]);
  });
});
