/** Reads a mission's earlier cycles and cards, through calls that any member can make. */
import { SocietyError } from '../../errors.js';
import type { Stage } from '../../mission-kinds/research.js';
import type { SocietyClient } from '../../operations/client.js';
import type { MissionInfo } from '../../operations/missions.js';
import type { Chain, Step } from '../../operations/shapes.js';
import type { Card } from '../../rules/knowledge/cards.js';
import type { SourceRecord } from '../sources/record.js';
import { RECORDS } from './artifacts.js';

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

/** The records that a cycle gathered, or none if it was pruned or no member in reach has them. */
export async function recordsIn(client: SocietyClient, chain_id: string): Promise<SourceRecord[]> {
  const chain = await unlessMissing(client.getChain(chain_id));
  return (chain && (await RECORDS.read(client, ...resultsAt(chain, 'gather')).catch(() => undefined))) ?? [];
}

/** The mission, and then those whose checkpoints it began from, as far as this node has them. */
export async function lineageOf(client: SocietyClient, mission: MissionInfo): Promise<MissionInfo[]> {
  const lineage = [mission];
  for (const { from } of lineage) {
    const isNew = from !== undefined && !lineage.some(({ id }) => id === from);
    const forerunner = isNew && (await unlessMissing(client.getMission(from)));
    if (forerunner) lineage.push(forerunner);
  }
  return lineage;
}

/** The cards of a mission and of those whose checkpoints it began from, retracted and withdrawn ones included. */
export async function cardsOf(client: SocietyClient, mission: MissionInfo): Promise<Card[]> {
  const cards: Card[] = [];
  const lineage = await lineageOf(client, mission);
  for (const id of new Set(lineage.flatMap(({ id, from = id }) => [id, from]))) {
    for (let offset = 0; ; offset += CARDS_PER_PAGE) {
      const search = { mission: id, includeRetracted: true, limit: CARDS_PER_PAGE, offset };
      const page = (await unlessMissing(client.searchCards(search))) ?? [];
      cards.push(...page);
      if (page.length < CARDS_PER_PAGE) break;
    }
  }
  return cards;
}
