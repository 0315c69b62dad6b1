/** The knowledge of every joined room: the cards in the agents' own docs, and those of accepted results. */

import type { CardIndex } from '../../rules/knowledge/card-index.js';
import type { Card, WrittenCard } from '../../rules/knowledge/cards.js';
import { bestFirst, type CardFilter, fits, type Ranked, TopK, weightOfVotes } from '../../rules/knowledge/ranking.js';
import { fused, MOST_BY_MEANING_ALONE } from '../../search/fusion.js';
import type { Room } from '../room.js';
import type { Host } from '../room-loop.js';
import { type IndexPorts, readIndex, readIndexes, saveIfDue } from './card-indexes.js';
import type { CardMeaning, Nearness } from './card-meaning.js';

const CARDS_PER_STEP = 20;
/** However many cards a mission has of its own, a step also gets this many matches, which may be much older. */
const FEWEST_MATCHES_PER_STEP = 5;
const CARDS_PER_WORD_OF_STEP = 500;
/** So many of the best matches by words are ranked by meaning too. It is fixed, so that pages agree with each other. */
const FUSED_MATCHES = 1_000;

export interface Search extends CardFilter {
  readonly query?: string;
  readonly includeRetracted: boolean;
  readonly limit: number;
  readonly offset: number;
}

/** One room's part in a search. */
interface Pool {
  readonly room: Room;
  readonly index: CardIndex;
  keeps(card: WrittenCard): boolean;
}

type Searcher = Host & { readonly cardMeaning: CardMeaning };
type Found = Ranked & { readonly pool: Pool };

export function findCard(ports: IndexPorts, room: Room, id: string): Promise<Card | undefined> {
  return readIndex(ports, room, { withText: false }, ({ catalogue }) => {
    const card = catalogue.cards.get(id);
    return card && catalogue.view(card);
  });
}

export async function searchCards(
  node: Searcher,
  rooms: readonly Room[],
  { query, includeRetracted, limit, offset, ...filter }: Search,
): Promise<Card[]> {
  const words = query?.trim() || undefined;
  const needs = { withText: words !== undefined };
  const nearness = words === undefined ? undefined : await prepare(node, rooms, words);
  return readIndexes(node, rooms, needs, (indexes) => {
    const pools = indexes.map((index, at) => ({
      room: rooms[at] as Room,
      index,
      keeps: (card: WrittenCard) => fits(card, filter) && (includeRetracted || !index.catalogue.isRetracted(card)),
    }));
    const count = Math.max(offset + limit, nearness ? FUSED_MATCHES : 0);
    const found = bestOf(pools, count, ({ index: { text }, keeps }) =>
      words === undefined ? text.newest({ count, keeps }) : text.search(words, { count, keeps }),
    );
    return (nearness ? withMeaning(pools, found, nearness) : found)
      .slice(offset, offset + limit)
      .map(({ card, pool }) => pool.index.catalogue.view(card));
  });
}

/** Does what a search must wait for. An empty pool is no reason to load a model. */
async function prepare(node: Searcher, rooms: readonly Room[], query: string): Promise<Nearness | undefined> {
  const unread = rooms.filter(({ knowledge }) => !knowledge.pool.isKept);
  const hasCards = await readIndexes(node, rooms, { withText: true }, (indexes) =>
    indexes.some(({ catalogue }) => catalogue.cards.size > 0),
  );
  // A command that searches once and exits would otherwise build the same index every time.
  for (const room of unread) if (room.knowledge.pool.wasBuilt) await saveIfDue(node, room);
  return hasCards ? node.cardMeaning.nearness(rooms, query) : undefined;
}

function bestOf(pools: readonly Pool[], count: number, find: (pool: Pool) => Ranked[]): Found[] {
  const found = pools.flatMap((pool) => find(pool).map((ranked) => ({ ...ranked, pool })));
  return found.sort(bestFirst).slice(0, count);
}

function withMeaning(pools: readonly Pool[], byWords: readonly Found[], { to, unrelated }: Nearness): Found[] {
  const best = byWords.slice(0, FUSED_MATCHES);
  const matched = new Set(best.map(({ card }) => card));
  const nearest = bestOf(pools, MOST_BY_MEANING_ALONE, ({ room, index, keeps }) => {
    const top = new TopK(MOST_BY_MEANING_ALONE);
    for (const card of index.catalogue.cards.values()) {
      const near = to(room, card);
      if (near !== undefined && top.admits(card, near) && !matched.has(card) && keeps(card)) top.add(card, near);
    }
    return top.ranked();
  });
  // A card that has yet to be embedded is taken to be as near as the average match, so that it is not pushed down.
  const known = best.flatMap(({ card, pool }) => to(pool.room, card) ?? []);
  const average = known.length > 0 ? known.reduce((sum, near) => sum + near) / known.length : unrelated;
  const candidates = [...best, ...nearest].map((found) => {
    const { card, pool, score } = found;
    const weight = weightOfVotes(pool.index.catalogue.votesOn(card.id));
    return { found, weight, words: matched.has(card) ? score / weight : 0, similarity: to(pool.room, card) ?? average };
  });
  const first = Array.from(fused(candidates, unrelated), ({ found }) => found);
  const taken = new Set(first.map(({ card }) => card));
  return [...first, ...byWords.slice(FUSED_MATCHES).filter(({ card }) => !taken.has(card))];
}

/**
 * For a held step: the newest cards of `missions`, taken in the order given, then the best matches for `query`. They
 * match by words alone, so that a step waits for no model and gets the same cards with or without one.
 */
export function cardsForStep(
  ports: IndexPorts,
  room: Room,
  { missions, query }: { missions: readonly string[]; query: string },
): Promise<Card[]> {
  return readIndex(ports, room, { withText: true }, (index) => {
    const { catalogue } = index;
    const chosen = new Set<WrittenCard>();
    const keeps = (card: WrittenCard): boolean => !chosen.has(card) && !catalogue.isRetracted(card);

    for (const mission of missions) {
      const latest = index.missions.latest(mission, { count: CARDS_PER_STEP - chosen.size, keeps });
      for (const card of latest) chosen.add(card);
    }
    const count = Math.max(FEWEST_MATCHES_PER_STEP, CARDS_PER_STEP - chosen.size);
    const wanted = { count, keeps, wholeWords: true, textsPerWord: CARDS_PER_WORD_OF_STEP };
    for (const { card } of index.text.search(query, wanted)) chosen.add(card);
    return [...chosen].map((card) => catalogue.view(card));
  });
}
