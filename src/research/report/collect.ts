/** Puts a report's data together. */
import type { SocietyClient } from '../../operations/client.js';
import type { MissionInfo } from '../../operations/missions.js';
import type { Chain } from '../../operations/shapes.js';
import type { Card } from '../../rules/knowledge/cards.js';
import type { Recheck } from '../../rules/knowledge/citations.js';
import { withdrawalOf, withRechecks } from '../../rules/knowledge/rechecks.js';
import { RANKING, type Ranking, SEARCH_LOG } from '../agent/artifacts.js';
import { cardsOf, resultsAt } from '../agent/history.js';
import { isOrderFor, orderOf } from '../agent/ordering.js';
import { answerOf, gapsIn } from './answer.js';
import type { ReportContext } from './context.js';
import { contradictionsOf } from './contradictions.js';
import { Cycles } from './cycles.js';
import type { ReportData } from './data.js';
import { findingsOf } from './findings.js';
import { hypothesesOf, judgingIn, judgingOf } from './hypotheses.js';
import { References } from './references.js';
import { reviewsOf, stepsOf } from './work.js';

const rechecksIn = (chain: Chain | undefined): Recheck[] =>
  (chain?.steps ?? [])
    .flatMap(({ status, result }) => (status === 'completed' && result?.citations) || [])
    .flatMap(({ recheck }) => recheck ?? []);

/** What the mission has learnt by now, or had by the end of the cycle that was asked for. */
async function learntBy(
  client: SocietyClient,
  mission: MissionInfo,
  cycle: number,
  chain: Chain | undefined,
  isAsked: boolean,
) {
  const [allCards, checkpoints] = await Promise.all([cardsOf(client, mission), client.listCheckpoints(mission.id)]);
  const saved = checkpoints.find((checkpoint) => checkpoint.cycle === cycle);
  const earlier = checkpoints.find((checkpoint) => checkpoint.cycle === cycle - 1);
  const rechecks = saved ? (saved.rechecks ?? []) : withRechecks(earlier?.rechecks ?? [], rechecksIn(chain));
  const past = isAsked ? saved : undefined;
  const cards = allCards
    .filter(({ source, created_at }) =>
      source?.mission_id === mission.id ? (source.cycle ?? 0) <= cycle : created_at <= mission.createdAt,
    )
    .map((card) => ({
      ...card,
      withdrawn: withdrawalOf(card, rechecks) ?? (past ? undefined : card.withdrawn),
      withdrawnNow: card.withdrawn,
    }));
  const { hypotheses, frontier, knowledgeCards } = past ?? mission;
  return { cards, hypotheses, frontier, knowledgeCards, rechecks, earlier };
}

/** The order that the last digest recorded. Cards that it lacks, as those of a cycle cut short, are placed by their words. */
async function rankingOf(cards: readonly Card[], cycles: Cycles, context: ReportContext): Promise<Ranking> {
  const { client, mission, cycle, chains } = context;
  const standing = cards.filter(({ withdrawn }) => !withdrawn);
  const { value: recorded } =
    (await cycles.latest(cycle, (chain) => RANKING.read(client, ...resultsAt(chain, 'digest')))) ?? {};
  const listed = new Set(recorded?.cards);
  const answer = recorded?.cards[recorded.passedOver?.length ?? 0];
  const holds = standing.every(({ id }) => listed.has(id)) && (!answer || standing.some(({ id }) => id === answer));
  if (recorded && holds && isOrderFor(mission.goal, recorded)) return recorded;
  const results = [...chains.values()].flatMap(({ steps }) => steps.map(({ result }) => result?.findings));
  const goalOf = async ({ source }: Card) => chains.get(source?.chain_id ?? '')?.goal;
  return orderOf({ goal: mission.goal, cards: standing, earlier: recorded, goalOf, results });
}

/** What the steps of a research mission recorded for its report. */
async function researchOf(cards: readonly Card[], cycles: Cycles, context: ReportContext) {
  const { client, cycle } = context;
  return {
    ranking: await rankingOf(cards, cycles, context),
    searched: await cycles.latest(cycle, (chain) => SEARCH_LOG.read(client, ...resultsAt(chain, 'gather'))),
    judged: (await cycles.latest(cycle, (chain) => judgingIn(chain, context)))?.value,
  };
}

export async function collect(client: SocietyClient, mission: MissionInfo, asked?: number): Promise<ReportData> {
  const cycles = new Cycles(client, mission);
  const reported = await cycles.reported(asked);
  const cycle = reported?.cycle ?? 0;
  const chain = reported && (await cycles.chain(reported.chain_id));
  const [learnt, agents] = await Promise.all([
    learntBy(client, mission, cycle, chain, asked !== undefined),
    client.listNames(),
  ]);
  const cards = learnt.cards.filter(({ retracted }) => !retracted);
  const chains = await cycles.chains([
    reported?.chain_id,
    ...cards.map(({ source }) => source?.chain_id),
    ...learnt.hypotheses.flatMap(({ evidence }) => evidence.map(({ chain_id }) => chain_id)),
  ]);
  const names = new Map(agents.map(({ did, name }) => [did, name]));
  const agentOf = (did: string) => ({ did, name: names.get(did) });
  const { rechecks } = learnt;
  const context: ReportContext = { client, mission, cycle, chains, rechecks, references: new References(), agentOf };

  const { id, name, goal, status, reason, template, researchPolicy, spent, maxCycles } = mission;
  const research = researchPolicy && (await researchOf(cards, cycles, context));
  const { ranking, searched, judged = [] } = research ?? {};
  const findings = await findingsOf(cards, ranking?.cards ?? [], context);
  const hypotheses = hypothesesOf(learnt.hypotheses, learnt.earlier, context);
  const absentCards = learnt.knowledgeCards - learnt.cards.length;
  const isOwn = ({ mission_id }: Chain): boolean => mission_id === id;
  return {
    mission: { id, name, goal, status, reason, template, researchPolicy },
    cycle: reported,
    answer: ranking && answerOf({ findings, hypotheses }, ranking, gapsIn(searched, goal, absentCards)),
    isExtractive: findings.length > 0 && findings.every(({ isExtractive }) => isExtractive),
    findings,
    rankedBy: ranking?.by,
    hypotheses,
    judging: judgingOf(judged, hypotheses),
    contradictions: await contradictionsOf(cards, findings, context),
    unread: searched?.value.skipped ?? [],
    moreUnread: searched?.value.moreSkipped,
    figures: {
      cycles: mission.cycles.length,
      maxCycles,
      spent,
      cards: learnt.knowledgeCards,
      retractedCards: learnt.cards.length - cards.length,
      absentCards,
    },
    reviews: [...chains.values()]
      .filter(isOwn)
      .flatMap((one) => reviewsOf(one, context))
      .sort((a, b) => a.cycle - b.cycle),
    steps: chain ? stepsOf(chain, context) : [],
    frontier: learnt.frontier,
    search: searched?.chain === chain ? searched?.value : undefined,
    references: context.references.list,
  };
}
