/** Puts all of a mission's standing findings in order. It may need a model, which the reader of a report may lack. */
import type { Card, CardFields } from '../../rules/knowledge/cards.js';
import type { Findings } from '../../rules/knowledge/findings.js';
import { EXTRACTIVE_TAG, PARTIAL_TAG, RANKING, type Ranking, SECTION_TAG } from './artifacts.js';
import { cardsOf, resultsAt, unlessMissing } from './history.js';
import type { Job } from './job.js';
import { type RankingOptions, scoredFor } from './text/ranking.js';

/** Later cycles read records that the search ranked lower, so a new finding must be this much better to go first. */
const EARLIER_LEAD = 1;

export interface Ordering extends RankingOptions {
  readonly goal: string;
  /** Those that stand. */
  readonly cards: readonly Card[];
  /** The last order that was recorded. */
  readonly earlier: readonly string[];
  /** The findings of the steps that were accepted since. */
  readonly results: readonly (Findings | undefined)[];
}

export const isPartial = ({ tags }: Card): boolean => tags.includes(PARTIAL_TAG);

async function earlierOrder({ client, mission, step }: Job): Promise<string[]> {
  for (const { chain_id, status } of mission.cycles.toReversed()) {
    if (status !== 'completed' || chain_id === step.chain_id) continue;
    const chain = await unlessMissing(client.getChain(chain_id));
    return (chain && (await RANKING.read(client, ...resultsAt(chain, 'digest')))?.cards) ?? [];
  }
  return [];
}

/** Each step's quotations, in the order that it gave them. It saw their whole records, so it ranked them better. */
function quotedLists({ cards, earlier, results }: Ordering): Card[][] {
  const own = cards.filter(({ id, tags }) => !earlier.includes(id) && tags.includes(EXTRACTIVE_TAG));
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
  return new Map(cards.map((card, at) => [card, scored[at]?.score ?? 0]));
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

export async function orderOf(ordering: Ordering): Promise<Ranking> {
  const { cards, embedder } = ordering;
  const byId = new Map(cards.map((card) => [card.id, card]));
  const earlier = new Set(ordering.earlier.flatMap((id) => byId.get(id) ?? []));
  const ordered = [[...earlier], ...quotedLists(ordering)].filter(({ length }) => length > 0);
  const placed = new Set(ordered.flat());
  const lists = [...ordered, ...cards.flatMap((card) => (placed.has(card) ? [] : [[card]]))];

  const scores = lists.length > 1 ? await scoresOf(ordering) : undefined;
  const order = merged(lists, (card) => (scores?.get(card) ?? 0) + (earlier.has(card) ? EARLIER_LEAD : 0));
  return {
    by: embedder ? 'meaning' : 'words',
    cards: [...new Set(order)].sort((a, b) => Number(isPartial(a)) - Number(isPartial(b))).map(({ id }) => id),
    hasAnswer: !cards.every(isPartial),
  };
}

export async function rankingOf(job: Job): Promise<Ranking> {
  const { step, meaning, context } = job;
  const cards = (await cardsOf(job.client, job.mission)).filter(({ retracted, withdrawn }) => !retracted && !withdrawn);
  return orderOf({
    goal: step.goal,
    cards,
    earlier: await earlierOrder(job),
    results: step.inputs.map(({ findings }) => findings),
    embedder: await meaning.embedder(),
    signal: context.signal,
  });
}
