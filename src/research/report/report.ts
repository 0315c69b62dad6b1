/** A mission's report, from calls that any member can make. */
import { SocietyError } from '../../errors.js';
import type { SocietyClient } from '../../operations/client.js';
import type { MissionInfo } from '../../operations/missions.js';
import type { Chain } from '../../operations/shapes.js';
import type { Card } from '../../rules/knowledge/cards.js';
import { SEARCH_LOG } from '../agent/artifacts.js';
import { cardsOf, resultsAt, unlessMissing } from '../agent/history.js';
import { bibtexOf } from './bibtex.js';
import type { ReportContext } from './context.js';
import { contradictionsOf } from './contradictions.js';
import type { ReportData } from './data.js';
import { findingsOf } from './findings.js';
import { hypothesesOf } from './hypotheses.js';
import { markdownOf } from './markdown.js';
import { References } from './references.js';
import { reviewsOf, stepsOf } from './work.js';

export type { ReportData };

export interface MissionReport {
  markdown: string;
  bibtex: string;
  data: ReportData;
}

export interface ReportOptions {
  /** The mission as it stood after this cycle. Default: the last that ran its course, or else the latest. */
  cycle?: number;
}

function cycleMeant({ cycles }: MissionInfo, asked: number | undefined): ReportData['cycle'] {
  if (asked === undefined) {
    return cycles.findLast(({ status }) => status === 'completed' || status === 'failed') ?? cycles.at(-1);
  }
  const found = cycles.find(({ cycle }) => cycle === asked);
  if (found) return found;
  const remedy = cycles.length === 0 ? 'None has started yet.' : `Give one from 1 to ${cycles.at(-1)?.cycle}.`;
  throw new SocietyError('not_found', `The mission has no cycle ${asked}. ${remedy}`);
}

async function chainsOf(client: SocietyClient, ids: readonly (string | undefined)[]): Promise<Map<string, Chain>> {
  const chains = new Map<string, Chain>();
  for (const id of new Set(ids)) {
    const chain = id === undefined ? undefined : await unlessMissing(client.getChain(id));
    if (chain) chains.set(chain.chain_id, chain);
  }
  return chains;
}

async function dataOf(client: SocietyClient, mission: MissionInfo, reported: ReportData['cycle']): Promise<ReportData> {
  const cycle = reported?.cycle ?? 0;
  const [allCards, checkpoints, { agents }] = await Promise.all([
    cardsOf(client, mission),
    client.listCheckpoints(mission.id),
    client.getSwarmStatus(mission.room),
  ]);
  const wasThere = ({ source, created_at }: Card): boolean =>
    source?.mission_id === mission.id ? (source.cycle ?? 0) <= cycle : created_at <= mission.createdAt;
  const cards = allCards.filter((card) => !card.retracted && wasThere(card));
  const chains = await chainsOf(client, [reported?.chain_id, ...cards.map(({ source }) => source?.chain_id)]);
  const names = new Map(agents.map(({ did, name }) => [did, name]));
  const agentOf = (did: string) => ({ did, name: names.get(did) });
  const context: ReportContext = { client, mission, cycle, chains, references: new References(), agentOf };

  const chain = chains.get(reported?.chain_id ?? '');
  const own = [...chains.values()].filter(({ mission_id }) => mission_id === mission.id);
  const findings = findingsOf(cards, context);
  const learnt = checkpoints.findLast((checkpoint) => checkpoint.cycle <= cycle) ?? mission;
  const earlier = checkpoints.find((checkpoint) => checkpoint.cycle === cycle - 1);
  const { id, name, goal, status, reason, template, researchPolicy } = mission;
  return {
    mission: { id, name, goal, status, reason, template, researchPolicy },
    cycle: reported,
    isExtractive: findings.length > 0 && findings.every(({ isExtractive }) => isExtractive),
    findings,
    hypotheses: hypothesesOf(learnt.hypotheses, earlier, context),
    contradictions: await contradictionsOf(cards, findings, context),
    reviews: own.flatMap((one) => reviewsOf(one, context)).sort((a, b) => a.cycle - b.cycle),
    steps: chain ? stepsOf(chain, context) : [],
    frontier: learnt.frontier,
    search: chain && (await SEARCH_LOG.read(client, ...resultsAt(chain, 'gather'))),
    references: context.references.list,
  };
}

export async function missionReport(
  client: SocietyClient,
  id: string,
  { cycle }: ReportOptions = {},
): Promise<MissionReport> {
  const mission = await client.getMission(id);
  const data = await dataOf(client, mission, cycleMeant(mission, cycle));
  return { markdown: markdownOf(data), bibtex: bibtexOf(data.references), data };
}
