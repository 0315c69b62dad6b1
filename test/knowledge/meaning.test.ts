/** Card search with an embedder that knows a few topics, each under several words. */
import { expect, test } from 'vitest';
import type { Embedder } from '../../src/search/embedder.js';
import { lab, task } from '../support/sim.js';
import { contentsOf } from './support.js';

const TOPICS = [/car|automobile/, /doctor|physician/, /volcano/, /ferry/, /eggs/, /prime/, /senate/, /^/];

async function poolOf(...contents: string[]) {
  const seen: string[] = [];
  const embed: Embedder['embed'] = async (texts) => {
    seen.push(...texts);
    return texts.map((text) => {
      const topic = TOPICS.findIndex((words) => words.test(text));
      return Float32Array.from(TOPICS, (_, at) => Number(at === topic));
    });
  };
  const model = { id: 'topics', embed };
  const embedder = async (): Promise<Embedder> => ({ id: model.id, embed: (texts) => model.embed(texts) });
  const room = await lab({ a: { services: { embedder } } });
  const ids: string[] = [];
  for (const content of contents) {
    ids.push((await room.run(room.a.client.addCard({ content }))).id);
    await room.world.advance(5);
  }
  const warnings: string[] = [];
  room.a.client.on('notice', ({ level, message }) => level !== 'info' && warnings.push(message));
  return { ...room, ids, seen, model, embed, warnings };
}

test('a paraphrase finds a card, after one that has the word too, and an unrelated query finds none', async () => {
  const { a } = await poolOf('An automobile rusts', 'The car stalled', 'Ask a physician');
  expect(await contentsOf(a, { query: 'automobile' })).toEqual(['An automobile rusts', 'The car stalled']);
  expect(await contentsOf(a, { query: 'doctor' })).toEqual(['Ask a physician']);
  expect(await contentsOf(a, { query: 'volcano' })).toEqual([]);
});

test('votes, retractions, filters and pages apply to cards found by meaning', async () => {
  const { a, run, ids } = await poolOf('car one', 'car two', 'car three', 'car four');
  await run(a.client.voteOnCard(ids[0], 'up'));
  await run(a.client.voteOnCard(ids[3], 'down'));
  await run(a.client.retractCard(ids[1]));
  const query = 'automobile';
  expect(await contentsOf(a, { query })).toEqual(['car one', 'car three', 'car four']);
  expect(await contentsOf(a, { query, offset: 1, limit: 1 })).toEqual(['car three']);
  expect(await contentsOf(a, { query, type: 'question' })).toEqual([]);
});

test('a card is embedded once, by the first search, and again only for another model or a damaged file', async () => {
  const { a, world, seen, model } = await poolOf('car one', 'car two');
  const embeddedBySearch = async () => {
    expect(await contentsOf(a, { query: 'automobile' })).toEqual(['car two', 'car one']);
    return seen.splice(0).filter((text) => text.startsWith('car'));
  };
  await world.advance(60_000);
  await contentsOf(a);
  expect(seen).toEqual([]);
  expect(await embeddedBySearch()).toEqual(['car two', 'car one']);
  await a.restart();
  expect(await embeddedBySearch()).toEqual([]);

  const [file] = a.fileStore.files.values();
  file.length -= 3;
  await a.restart();
  expect(await embeddedBySearch()).toEqual(['car one']);
  file.buffer[20] ^= 1;
  await a.restart();
  expect(await embeddedBySearch()).toEqual(['car two']);
  model.id = 'another';
  expect(await embeddedBySearch()).toEqual(['car two', 'car one']);
  expect([...a.fileStore.files.values()].map((one) => one === file)).toEqual([false]);
});

test('a slow model holds up one search for a few seconds, and the rest of the pool is embedded meanwhile', async () => {
  const { a, world, summon, ended, embed, model } = await poolOf('Ask a physician');
  a.client.work(() => ({ cards: Array.from({ length: 200 }, (_, n) => `car ${n}`) }));
  await ended(await summon([task('read')]));
  model.embed = async (texts) => {
    if (texts[0] !== 'doctor') await new Promise<void>((done) => world.scheduler.after(1_000, done));
    return embed(texts);
  };
  const waitFor = async (search: object, expected: string[]) => {
    const start = world.scheduler.nowMs;
    expect(await contentsOf(a, search)).toEqual(expected);
    return world.scheduler.nowMs - start;
  };
  expect(await waitFor({ query: 'doctor' }, [])).toBeLessThan(3_500);
  expect(await waitFor({ query: 'doctor' }, [])).toBeLessThan(100);
  await world.advance(30_000);
  await waitFor({ query: 'doctor' }, ['Ask a physician']);
});

test.each<[string, Embedder['embed'], RegExp]>([
  ['throws', () => Promise.reject(new Error('Out of credit.')), /words alone.*Out of credit/],
  ['never answers', () => new Promise(() => {}), /topics gave no answer in 15 s/],
  ['gives no numbers', async (texts) => texts.map(() => Float32Array.of(Number.NaN)), /topics did not give one vector/],
])('a model that %s gives one warning, and words still find cards until it recovers', async (_, fault, warning) => {
  const { a, model, embed, warnings } = await poolOf('An automobile rusts', 'The car stalled');
  model.embed = fault;
  for (const query of ['automobile', 'rusts']) expect(await contentsOf(a, { query })).toEqual(['An automobile rusts']);
  expect(warnings).toEqual([expect.stringMatching(warning)]);
  model.embed = embed;
  expect(await contentsOf(a, { query: 'automobile' })).toHaveLength(2);
});

test("a step's cards come without the model", async () => {
  const { a, run, seen } = await poolOf('An automobile rusts', 'The car stalled');
  await run(a.client.createMission({ goal: 'automobile', steps: [task('t')], maxCycles: 1 }));
  await run(a.client.getPendingSteps({ waitMs: 10_000 }));
  const { cards = [] } = await run(a.client.claimStep('t'));
  expect(cards.map(({ content }) => content)).toEqual(['An automobile rusts']);
  expect(seen).toEqual([]);
});
