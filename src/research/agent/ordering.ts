/** Puts all of a mission's standing findings in order. It may need a model, which the reader of a report may lack. */
import type { Card, CardFields } from '../../rules/knowledge/cards.js';
import type { Findings } from '../../rules/knowledge/findings.js';
import { BACKGROUND_TAG, EXTRACTIVE_TAG, PARTIAL_TAG, RANKING, type Ranking, SECTION_TAG } from './artifacts.js';
import { cardsOf, resultsAt, unlessMissing } from './history.js';
import type { Job } from './job.js';
import { MATCH } from './text/choosing.js';
import { type RankingOptions, scoredFor } from './text/ranking.js';

/** Later cycles read records that the search ranked lower, so a new finding must be this much better to go first. */
const EARLIER_LEAD = 1;

export interface Ordering extends RankingOptions {
  readonly goal: string;
  /** Those that stand. */
  readonly cards: readonly Card[];
  /** The last order that was recorded. */
  readonly earlier: Ranking | undefined;
  /** The goal that a card was made for, unless its cycle is pruned. */
  readonly goalOf: (card: Card) => Promise<string | undefined>;
  /** The findings of the steps that were accepted since. */
  readonly results: readonly (Findings | undefined)[];
}

const isPartial = ({ tags }: Card): boolean => tags.includes(PARTIAL_TAG);

async function earlierOrder({ client, mission, step }: Job): Promise<Ranking | undefined> {
  for (const { chain_id, status } of mission.cycles.toReversed()) {
    if (status !== 'completed' || chain_id === step.chain_id) continue;
    const chain = await unlessMissing(client.getChain(chain_id));
    return chain && RANKING.read(client, ...resultsAt(chain, 'digest'));
  }
  return undefined;
}

/** Each step's quotations, in the order that it gave them. It saw their whole records, so it ranked them better. */
function quotedLists({ cards, earlier, results }: Ordering): Card[][] {
  const own = cards.filter(({ id, tags }) => !earlier?.cards.includes(id) && tags.includes(EXTRACTIVE_TAG));
  const standing = ({ content }: CardFields): Card[] => own.filter((card) => card.content === content);
  return results.map((findings) => findings?.cards?.flatMap(standing) ?? []);
}

async function scoresOf({ goal, cards, embedder, signal }: Ordering) {
  const excerpts = cards.map(({ content, tags, citations = [] }) => ({
    text: content,
    paragraph: citations.map(({ quote = '' }) => quote).join(' '),
    heading: tags.find((tag) => tag.startsWith(SECTION_TAG))?.slice(SECTION_TAG.length) ?? '',
    record: { title: citations[0]?.title ?? '' },
  }));
  const scored = await scoredFor(goal, excerpts, { embedder, signal });
  return new Map(cards.map((card, at) => [card, scored[at]]));
}

/** Each list keeps its own order: its best score goes to its first card, its second best to the next, and so on. */
function merged(lists: readonly Card[][], scoreOf: (card: Card) => number): Card[] {
  return lists
    .flatMap((list) => {
      const scores = list.map(scoreOf).sort((a, b) => b - a);
      return list.map((card, at) => ({ card, score: scores[at] as number }));
    })
    .sort((a, b) => b.score - a.score)
    .map(({ card }) => card);
}

export const isOrderFor = (goal: string, ranking: Ranking): boolean => (ranking.goal ?? goal) === goal;

/** A card that was made for a hypothesis or for another goal answers only if it is found to match this one. */
async function aheadOfAnswer(
  order: readonly Card[],
  { goal, goalOf }: Ordering,
  matchOf: (card: Card) => Promise<number>,
) {
  const ahead: string[] = [];
  for (const card of order) {
    const isForGoal = !card.tags.includes(BACKGROUND_TAG) && ((await goalOf(card)) ?? goal) === goal;
    if (isForGoal ? !isPartial(card) : (await matchOf(card)) >= MATCH.answers) break;
    ahead.push(card.id);
  }
  return ahead;
}

export async function orderOf(ordering: Ordering): Promise<Ranking> {
  const { goal, cards, embedder } = ordering;
  const byId = new Map(cards.map((card) => [card.id, card]));
  const kept = ordering.earlier && isOrderFor(goal, ordering.earlier) ? ordering.earlier.cards : [];
  const earlier = new Set(kept.flatMap((id) => byId.get(id) ?? []));
  const ordered = [[...earlier], ...quotedLists(ordering)].filter(({ length }) => length > 0);
  const placed = new Set(ordered.flat());
  const lists = [...ordered, ...cards.flatMap((card) => (placed.has(card) ? [] : [[card]]))];

  let scores = lists.length > 1 ? await scoresOf(ordering) : undefined;
  const best = merged(lists, (card) => (scores?.get(card)?.score ?? 0) + (earlier.has(card) ? EARLIER_LEAD : 0));
  const order = [...new Set(best)].sort((a, b) => Number(isPartial(a)) - Number(isPartial(b)));
  const passedOver = await aheadOfAnswer(order, ordering, async (card) => {
    scores ??= await scoresOf(ordering);
    return scores.get(card)?.match ?? 0;
  });
  return {
    by: embedder ? 'meaning' : 'words',
    cards: order.map(({ id }) => id),
    hasAnswer: passedOver.length < order.length,
    passedOver,
    goal,
  };
}

export async function rankingOf(job: Job): Promise<Ranking> {
  const { step, meaning, context } = job;
  const cards = (await cardsOf(job.client, job.mission)).filter(({ retracted, withdrawn }) => !retracted && !withdrawn);
  return orderOf({
    goal: step.goal,
    cards,
    earlier: await earlierOrder(job),
    goalOf: async ({ source }) => source?.chain_id && (await unlessMissing(job.client.getChain(source.chain_id)))?.goal,
    results: step.inputs.map(({ findings }) => findings),
    embedder: await meaning.embedder(),
    signal: context.signal,
  });
}
