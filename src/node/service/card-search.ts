/** The knowledge of every joined room: the cards in the agents' own docs, and those of accepted results. */

import type { CardIndex } from '../../rules/knowledge/card-index.js';
import type { Card, WrittenCard } from '../../rules/knowledge/cards.js';
import { bestFirst, type CardFilter, fits } from '../../rules/knowledge/ranking.js';
import type { Room } from '../room.js';
import { inSlices, type Pauses } from '../shared/slices.js';

const CARDS_PER_STEP = 20;
/** However many cards a mission has of its own, a step also gets this many matches, which may be much older. */
const FEWEST_MATCHES_PER_STEP = 5;
const CARDS_PER_WORD_OF_STEP = 500;

export interface Search extends CardFilter {
  readonly query?: string;
  readonly includeRetracted: boolean;
  readonly limit: number;
  readonly offset: number;
}

export async function findCard(pauses: Pauses, room: Room, id: string): Promise<Card | undefined> {
  const { catalogue } = await indexOf(pauses, room, { withText: false });
  const card = catalogue.cards.get(id);
  return card && catalogue.view(card);
}

export async function searchCards(
  pauses: Pauses,
  rooms: readonly Room[],
  { query, includeRetracted, limit, offset, ...filter }: Search,
): Promise<Card[]> {
  const words = query?.trim() || undefined;
  const ofEachRoom = rooms.map(async (room) => {
    const { catalogue, text } = await indexOf(pauses, room, { withText: words !== undefined });
    const keeps = (card: WrittenCard): boolean =>
      fits(card, filter) && (includeRetracted || !catalogue.isRetracted(card));
    const wanted = { count: offset + limit, keeps };
    return (words === undefined ? text.newest(wanted) : text.search(words, wanted)).map(({ card, score }) => ({
      card,
      score,
      catalogue,
    }));
  });
  return (await Promise.all(ofEachRoom))
    .flat()
    .sort(bestFirst)
    .slice(offset, offset + limit)
    .map(({ card, catalogue }) => catalogue.view(card));
}

/** For a held step: the newest cards of `missions`, taken in the order given, then the best matches for `query`. */
export async function cardsForStep(
  pauses: Pauses,
  room: Room,
  { missions, query }: { missions: readonly string[]; query: string },
): Promise<Card[]> {
  const index = await indexOf(pauses, room, { withText: true });
  const { catalogue } = index;
  const chosen = new Set<WrittenCard>();
  const keeps = (card: WrittenCard): boolean => !chosen.has(card) && !catalogue.isRetracted(card);

  for (const mission of missions) {
    for (const card of index.missions.latest(mission, { count: CARDS_PER_STEP - chosen.size, keeps })) chosen.add(card);
  }
  const count = Math.max(FEWEST_MATCHES_PER_STEP, CARDS_PER_STEP - chosen.size);
  const wanted = { count, keeps, wholeWords: true, cardsPerWord: CARDS_PER_WORD_OF_STEP };
  for (const { card } of index.text.search(query, wanted)) chosen.add(card);
  return [...chosen].map((card) => catalogue.view(card));
}

async function indexOf(
  pauses: Pauses,
  { knowledge: { index } }: Room,
  needs: { withText: boolean },
): Promise<CardIndex> {
  await inSlices(pauses, await index.catchUp(needs));
  return index;
}
