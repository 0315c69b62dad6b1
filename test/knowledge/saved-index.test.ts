/** Whatever has become of the saved index, a search gives what it would give with none. */
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Prose } from '../../scripts/bench/scale/prose.js';
import { SocietyError } from '../../src/errors.js';
import { createNode } from '../../src/index.js';
import { repairHome } from '../../src/node/home-repair.js';
import { settingsSchema } from '../../src/node/settings.js';
import { DamagedStore } from '../../src/state/damage.js';
import type { Host } from '../sim/world.js';
import { tempFolder } from '../support/daemon.js';
import { lab, task } from '../support/sim.js';
import { contentsOf, sameEverywhere } from './support.js';

const indexFiles = ({ fileStore }: Host) => [...fileStore.files.keys()].filter((name) => name.includes('/words-'));

const SEARCHES = [
  { query: 'the heron walrus topic1', limit: 1000 },
  { query: 'the', type: 'question', tags: ['topic1'] },
  { limit: 1000, includeRetracted: true },
] as const;
const answers = ({ world, client }: Host) =>
  world.scheduler.run(Promise.all(SEARCHES.map((search) => client.searchCards(search as object))));

/** Two members with 500 cards from a result that `a` leads, one that links to a card added by hand, and that card. */
async function savedPool() {
  const room = await lab({ a: {}, b: {} });
  const { a, b, run, world, summon, ended } = room;
  const prose = new Prose();
  const heron = await run(a.client.addCard({ content: 'heron' }));
  const add = async (cards: unknown[]) => {
    const worker = a.client.work(() => ({ cards }));
    await ended(await summon([task('read')]));
    await run(worker.stop());
  };
  const linking = { content: 'egret', links: [{ type: 'contradicts', to: heron.id }] };
  await add([linking, ...Array.from({ length: 500 }, () => prose.card())]);
  await world.until(() => indexFiles(a).length === 1 && indexFiles(b).length === 1);
  await world.advance(100);
  return { ...room, add, heron, prose };
}

test('the index is saved before any search, and serves after a crash with the changes made since', async () => {
  const { a, run, add, heron } = await savedPool();
  const saved = indexFiles(a);
  await add(['walrus']);
  await run(a.client.addCard({ content: 'walrus by hand' }));
  await run(a.client.voteOnCard(heron.id, 'up'));
  const before = await answers(a);
  expect(before[2]).toHaveLength(504);

  await a.restart();
  expect(await answers(a)).toEqual(before);
  expect(await run(a.client.getCard(heron.id))).toMatchObject({ contested: true });
  // An index that had been built again would have been saved under a new name.
  expect(indexFiles(a)).toEqual(saved);
});

test('an index that is missing, cut short, damaged or from earlier is built and saved again', async () => {
  const { a, world, add, prose } = await savedPool();
  const { files } = a.fileStore;
  const earlier = files.get(indexFiles(a)[0]);
  await add(Array.from({ length: 500 }, () => prose.words(3)));
  await world.advance(1_000);
  const before = await answers(a);

  const faults = [
    (name: string) => files.delete(name),
    (name: string) => files.set(name, { ...files.get(name), length: 4_096 }),
    (name: string) => files.get(name).buffer.fill(7, 30_000, 30_004),
    (name: string) => files.set(name, earlier),
  ];
  for (const spoil of faults) {
    const [name] = indexFiles(a);
    spoil(name);
    await a.restart();
    expect(await answers(a)).toEqual(before);
    expect(indexFiles(a)).toEqual([expect.not.stringContaining(name)]);
  }
});

test('the cards of a pruned chain are still found through the saved index', async () => {
  const { a, run, world } = await savedPool();
  const before = await answers(a);
  await world.advance(60_000);
  expect((await run(a.client.prune({ olderThanMs: 0 }))).removed).toHaveLength(1);
  const saved = indexFiles(a);
  await a.restart();
  expect(await answers(a)).toEqual(before);
  expect(indexFiles(a)).toEqual(saved);
});

test('a saved index follows a change of trust in either direction', async () => {
  const { b, world } = await savedPool();
  const before = await answers(b);
  await b.restart({ trust: [b.did] });
  expect(await answers(b)).toEqual([[], [], []]);
  await world.advance(1_000);
  await b.restart({ trust: 'anyone' });
  expect(await answers(b)).toEqual(before);
});

test('cards that a fork drops after they were saved stay gone, and a restored store takes no later index', async () => {
  const { a, b, c, world, run, summon } = await lab({ a: {}, b: {}, c: {} });
  const finish = async (host: Host, step: string, word: string, count: number) => {
    await run(host.client.claimStep(step));
    await run(host.client.submitStep(step, { cards: Array.from({ length: count }, (_, n) => `${word} ${n}`) }));
  };
  await summon(['s0', 's1', 's2', 's3', 's4'].map((step) => task(step)));
  await finish(b, 's0', 'common', 1);
  const backup = a.backup();
  await finish(b, 's1', 'kept', 1);
  await sameEverywhere(world, 2);

  a.restore(backup);
  world.partition([a], [b, c]);
  await a.restart();
  await finish(a, 's1', 'dropped', 450);
  await finish(a, 's2', 'carried', 50);
  await world.until(() => indexFiles(a).length === 1);
  await finish(a, 's3', 'carried', 1);
  world.heal();
  await world.until(async () => (await a.client.searchCards({ query: 'kept' })).length === 1);
  const pool = await sameEverywhere(world, 53);
  await world.advance(1_000);
  await a.restart();
  expect(await contentsOf(a, { query: 'dropped' })).toEqual([]);
  expect(await sameEverywhere(world, 53)).toEqual(pool);

  a.restore(backup);
  world.partition([a], [b, c]);
  await a.restart();
  expect(indexFiles(a)).toHaveLength(1);
  expect(await contentsOf(a, { query: 'common kept dropped carried' })).toEqual(['common 0']);
});

test('cards that arrive between leaving a room and joining it again are found', async () => {
  const { b, run, world, add } = await savedPool();
  await run(b.client.leaveRoom('lab'));
  expect(await contentsOf(b, { query: 'egret' })).toEqual([]);
  await add(['walrus']);
  await run(b.client.joinRoom('lab'));
  await world.until(async () => (await b.client.searchCards({ query: 'walrus egret' })).length === 2);
});

test('a disk that takes no index gives one warning, and searches go on', async () => {
  const { a, world, summon, ended } = await lab({ a: {} });
  const warnings: string[] = [];
  a.client.on('notice', ({ level, message }) => level !== 'info' && warnings.push(message));
  a.fileStore.write = () => Promise.reject(new SocietyError('storage_failed', 'The disk is full.'));
  a.client.work(() => ({ cards: Array.from({ length: 500 }, (_, n) => `card ${n}`) }));
  await ended(await summon([task('read')]));
  await world.advance(1_000);
  expect(warnings).toEqual([expect.stringMatching(/card index was not saved.*disk is full/)]);
  expect(await contentsOf(a, { query: '499' })).toEqual(['card 499']);
});

test('in a home on disk, a restart uses the saved index, and a repaired store does not', async () => {
  const home = tempFolder();
  const files = () =>
    readdirSync(join(home, 'file-store'), { recursive: true }).filter((name) => name.includes('words-'));
  const searchOnce = async (fill?: string[]) => {
    const client = await createNode({ home, listen: [] });
    try {
      if (fill) {
        client.work(() => ({ cards: fill }));
        await client.waitForChain((await client.summon({ goal: 'Read', steps: [task('read')] })).chain_id);
      }
      return await client.searchCards({ query: 'card 499' });
    } finally {
      await client.close();
    }
  };
  const found = await searchOnce(Array.from({ length: 500 }, (_, n) => `card ${n}`));
  expect(found[0].content).toBe('card 499');
  const saved = files();
  expect(await searchOnce()).toEqual(found);
  expect(files()).toEqual(saved);

  await repairHome(home, new DamagedStore('a record fails its checksum'), settingsSchema.parse({}));
  expect(await searchOnce()).toEqual(found);
  expect(files()).toEqual([expect.not.stringContaining(String(saved[0]))]);
});
