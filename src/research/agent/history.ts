/** Reads a mission's earlier cycles and cards, through calls that any member can make. */
import { SocietyError } from '../../errors.js';
import type { Stage } from '../../mission-kinds/research.js';
import type { SocietyClient } from '../../operations/client.js';
import type { MissionInfo } from '../../operations/missions.js';
import type { Chain, Step } from '../../operations/shapes.js';
import type { Card } from '../../rules/knowledge/cards.js';

const CARDS_PER_PAGE = 1_000;

/** Gives undefined for something that was pruned, or that never reached this node. */
export function unlessMissing<Value>(asked: Promise<Value>): Promise<Value | undefined> {
  return asked.catch((error) => {
    if (error instanceof SocietyError && error.code === 'not_found') return undefined;
    throw error;
  });
}

export function resultsAt({ steps }: Chain, stage: Stage): Step['result'][] {
  return steps.filter((step) => step.stage === stage && step.status === 'completed').map(({ result }) => result);
}

async function lineageOf(client: SocietyClient, mission: MissionInfo): Promise<Set<string>> {
  const lineage = new Set([mission.id]);
  for (const id of lineage) {
    const from = id === mission.id ? mission.from : (await unlessMissing(client.getMission(id)))?.from;
    if (from !== undefined) lineage.add(from);
  }
  return lineage;
}

/** The cards of a mission and of those whose checkpoints it began from, retracted ones included. */
export async function cardsOf(client: SocietyClient, mission: MissionInfo): Promise<Card[]> {
  const cards: Card[] = [];
  for (const id of await lineageOf(client, mission)) {
    for (let offset = 0; ; offset += CARDS_PER_PAGE) {
      const search = { mission: id, includeRetracted: true, limit: CARDS_PER_PAGE, offset };
      const page = (await unlessMissing(client.searchCards(search))) ?? [];
      cards.push(...page);
      if (page.length < CARDS_PER_PAGE) break;
    }
  }
  return cards;
}
