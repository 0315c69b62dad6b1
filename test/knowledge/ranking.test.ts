/** The pool's own index against scoring and sorting every card, on random cards. */
import { expect, test } from 'vitest';
import { commonWords, Prose } from '../../scripts/bench/scale/prose.js';
import { atOnce } from '../../src/job.js';
import type { Card, WrittenCard } from '../../src/rules/knowledge/cards.js';
import { weightOfVotes } from '../../src/rules/knowledge/ranking.js';
import { TextIndex } from '../../src/rules/knowledge/text-index.js';
import { indexTerms, queryTerms, stemOf } from '../../src/search/terms.js';
import { WordIndex } from '../../src/search/word-index.js';
import { lab, task } from '../support/sim.js';

/** BM25 from its definition, with no index. Other forms of a word count for 0.7, and longer words for 0.4. */
function exhaustive(cards: readonly Pick<WrittenCard, 'id' | 'title' | 'tags' | 'content'>[]) {
  const texts = cards.map(({ id, title, tags, content }) => ({
    id,
    words: indexTerms([title, title, ...tags, ...tags, content].join(' ')),
  }));
  const average = texts.reduce((sum, { words }) => sum + words.length + 1, 0) / texts.length;
  const stems = new Map([...new Set(texts.flatMap(({ words }) => words))].map((word) => [word, stemOf(word)]));
  const idf = (matching: number) => Math.log(1 + (texts.length - matching + 0.5) / (matching + 0.5));

  return (query: string): Map<string, number> => {
    const scores = new Map<string, number>();
    const terms = queryTerms(query);
    for (const stem of new Set(terms.map(stemOf))) {
      const asked = terms.filter((term) => stemOf(term) === stem);
      const counted = (shareOf: (word: string) => number) => {
        const shares = new Map([...stems.keys()].map((word) => [word, shareOf(word)] as const).filter(([, n]) => n));
        return texts.map(({ words }) => words.reduce((sum, word) => sum + (shares.get(word) ?? 0), 0));
      };
      const whole = counted((word) => (asked.includes(word) ? 1 : stems.get(word) === stem ? 0.7 : 0));
      const begun = counted((word) => Number(asked.some((term) => term.length >= 4 && word.startsWith(term))));
      const [wholeIdf, begunIdf] = [whole, whole.map((n, at) => n || begun[at])].map((ns) =>
        idf(ns.filter(Boolean).length),
      );
      for (const [at, { id, words }] of texts.entries()) {
        const [count, weight] = whole[at] ? [whole[at], wholeIdf] : [begun[at], 0.4 * begunIdf];
        const score = (weight * count * 2.2) / (count + 1.2 * (0.25 + (0.75 * (words.length + 1)) / average));
        if (count) scores.set(id, (scores.get(id) ?? 0) + score);
      }
    }
    return scores;
  };
}

const queriesFrom = (prose: Prose) => [
  'the',
  'topic1',
  commonWords(64),
  ...Array.from({ length: 12 }, () => prose.words(1, 12)),
];

/** Scores, and not IDs, since rounding may order two equal cards either way. */
const near = (scores: number[]) => scores.map((score) => expect.closeTo(score, 6));

test('a page of results is that page of the exhaustive ranking, with votes, filters and retractions', async () => {
  const { a, run, summon, ended } = await lab({ a: {} });
  const prose = new Prose();
  a.client.work(() => ({ cards: Array.from({ length: 200 }, () => prose.card()) }));
  await ended(await summon([task('one'), task('two'), task('three')]));
  const everyCard = () => run(a.client.searchCards({ limit: 1000, includeRetracted: true }));
  for (const [at, { id }] of (await everyCard()).slice(0, 90).entries()) {
    await run(at % 3 === 2 ? a.client.retractCard(id) : a.client.voteOnCard(id, at % 3 ? 'up' : 'down'));
  }
  const cards = await everyCard();
  const scoresFor = exhaustive(cards);

  for (const [at, query] of [...queriesFrom(prose), ...queriesFrom(prose)].entries()) {
    if (at === 15) await a.restart();
    const [limit, offset, type] = [prose.between(1, 30), prose.between(0, 5), at % 4 ? undefined : 'question'];
    const scores = scoresFor(query);
    const scoreOf = ({ id, votes }: Card) => (scores.get(id) ?? 0) * weightOfVotes(votes);
    const kept = cards.filter((card) => scores.has(card.id) && !card.retracted && (!type || card.type === type));
    const expected = kept.map(scoreOf).sort((x, y) => y - x);
    const found = await run(a.client.searchCards({ query, limit, offset, type }));
    expect(found.map(scoreOf), query).toEqual(near(expected.slice(offset, offset + limit)));
  }
});

// A fork is what removes cards, and one that drops hundreds would be slow to stage.
test('an index that has lost cards ranks as one that never had them', () => {
  const prose = new Prose();
  const index = new TextIndex();
  let cards: WrittenCard[] = [];
  for (let round = 0; round < 4; round++) {
    for (let at = 0; at < 150; at++) {
      const card = { ...prose.card(), id: `${round}-${at}`, author: 'a', confidence: 1, created_at: round };
      cards.push(card);
      index.add(card, 1);
      if (at === 100) Array.from(index.catchUp());
    }
    const lost = new Set(cards.filter(() => prose.between(0, 2) > 0));
    for (const card of lost) index.remove(card);
    cards = cards.filter((card) => !lost.has(card));
    Array.from(index.catchUp());

    const scoresFor = exhaustive(cards);
    for (const query of queriesFrom(prose)) {
      const found = index.search(query, { count: 10, keeps: () => true }).map(({ score }) => score);
      expect(found, query).toEqual(near([...scoresFor(query).values()].sort((x, y) => y - x).slice(0, 10)));
    }
  }
});

test('the forms of a word are found among saved texts and among those added after a search for it', () => {
  const first = new WordIndex();
  for (const text of ['hoping', 'hopeless', 'hop']) first.add([[text, 1]]);
  const index = WordIndex.fromBytes(atOnce(first.toBytes())) as WordIndex;
  const found = (wholeWords: boolean) => [...index.search('hope', { wholeWords }).slots].sort();
  expect(found(true)).toEqual([0]);
  for (const text of ['hoped', 'hoping', 'hope', 'hopewell']) index.add([[text, 1]]);
  expect(found(true)).toEqual([0, 3, 4, 5]);
  expect(found(false)).toEqual([0, 1, 3, 4, 5, 6]);
});

test("a step gets its mission's latest cards that stand, after a restart too", async () => {
  const { a, run } = await lab({ a: {} });
  const mission = { goal: 'Count', steps: [task('t')], cadence: { intervalMs: 1 }, maxCycles: 31 };
  await run(a.client.createMission(mission));
  const nextStep = async () => {
    await run(a.client.getPendingSteps({ waitMs: 10_000 }));
    return run(a.client.claimStep('t'));
  };
  for (let cycle = 1; cycle <= 30; cycle++) {
    await nextStep();
    await run(a.client.submitStep('t', { cards: [`${cycle}`] }));
  }
  const [spoilt] = await run(a.client.searchCards({ query: '29' }));
  await run(a.client.retractCard(spoilt.id));
  await a.restart();
  const { cards = [] } = await nextStep();
  expect(cards.map(({ content }) => Number(content))).toEqual([30, ...Array.from({ length: 19 }, (_, at) => 28 - at)]);
});

test("a step's search reaches the oldest card by a rare word, and only the newest by a common one", () => {
  const index = new TextIndex();
  const contents = ['heron walrus', ...Array.from({ length: 9 }, () => 'walrus')];
  for (const [at, content] of contents.entries()) index.add({ id: `${at}`, created_at: at, tags: [], content }, 1);
  for (const _ of index.catchUp());
  const found = (query: string) => index.search(query, { count: 10, keeps: () => true, textsPerWord: 2 });
  expect(found('heron walrus').map(({ card }) => card.id)).toEqual(['0', '9', '8']);
});
