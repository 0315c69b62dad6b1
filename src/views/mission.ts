import type { Did } from '../identity/did.js';
import { kindTermsOf } from '../mission-kinds/index.js';
import type { MissionInfo } from '../operations/missions.js';
import { spentOf } from '../rules/budget/meter.js';
import { NO_APPROVER } from '../rules/chain/gates.js';
import { offlineLeader, RECOVERING, waitingOf } from '../rules/chain/waiting.js';
import { argsIn, paramsOf } from '../rules/mission/arguments.js';
import { missionAccount } from '../rules/mission/budget.js';
import { learntSoFar } from '../rules/mission/checkpoint.js';
import { holdOn } from '../rules/mission/hold.js';
import type { MissionState } from '../rules/mission/state.js';
import { windowAt } from '../rules/mission/window.js';
import type { ChainDoc, MissionDoc } from '../state/doc.js';
import type { JsonObject } from '../values/json.js';
import { creatorOf, lackOfMajority, outlookOf } from './chain.js';
import type { RoomState } from './room.js';
import { limitsView } from './spending.js';

/** When it is due, or the first opening of the window after that. */
function nextCycleAt({ course, window, runs, finished }: MissionState, now: number): number | undefined {
  const { paused_by, request } = course;
  const due = runs.has(course.cycle + 1) && !finished ? Math.floor(now) : course.due;
  if (due === undefined || paused_by || request) return undefined;
  const hours = window && windowAt(window, Math.max(due, now));
  return !hours || hours.isOpen ? due : hours.changesAt;
}

/** A cycle with nothing running is held up by whatever holds up its first stuck step. */
function cycleWaiting(room: RoomState, cycle: ChainDoc, now: number): MissionInfo['waiting'] {
  if (cycle.state.running.size > 0 && cycle.state.openApprovals.size + cycle.state.openQuestions.size === 0)
    return undefined;
  const outlook = outlookOf(room, cycle, now);
  for (const node of cycle.state.graph.values()) {
    const waiting = waitingOf(cycle.state, node, outlook);
    if (!waiting || waiting.reason === 'dependencies' || waiting.reason === 'review') continue;
    return { reason: waiting.reason, detail: `"${node.id}": ${waiting.detail}`, step_id: node.id };
  }
  return undefined;
}

export function waitingView(
  room: RoomState,
  mission: MissionState,
  cycle: ChainDoc | undefined,
  now: number,
): MissionInfo['waiting'] {
  const leader = room.ledger.leaderOf(mission.id) as Did;
  if (mission.finished) return undefined;
  if (room.ledger.showsRecovering(mission.id)) return RECOVERING;
  if (!room.presence.isLive(leader)) return offlineLeader(leader);
  const hold = lackOfMajority(room, mission.id) ?? holdOn(mission, cycle?.state);
  if (hold?.reason === 'budget_renewal' && room.standing.holdersOf(mission.charter.approvers).length === 0)
    return { reason: hold.reason, detail: `The mission needs approval to go past its budget. ${NO_APPROVER}` };
  if (hold || cycle) return hold ?? cycleWaiting(room, cycle as ChainDoc, now);
  if (mission.course.is_reflecting)
    return { reason: 'planning', detail: "The leader's planner is judging the last cycle." };
  const at = nextCycleAt(mission, now);
  if (at === undefined && mission.header.cadence === 'manual')
    return { reason: 'cadence', detail: `It waits to be run: society-node mission run ${mission.id}` };
  const when = at === undefined ? 'shortly' : `at ${new Date(at).toISOString()}`;
  return { reason: 'cadence', detail: `Cycle ${mission.course.cycle + 1} starts ${when}.` };
}

/** Why the cycle that a run asked for has not started, if it has not. */
export function runWaiting(room: RoomState, mission: MissionState, cycle: number, now: number): MissionInfo['waiting'] {
  const { course, runningChain } = mission;
  if (cycle <= course.cycle) return undefined;
  if (course.ending) return { reason: 'ended', detail: `The mission ended first: ${course.ending.reason}` };
  if (!runningChain && (cycle === course.cycle + 1 || mission.status === 'paused'))
    return waitingView(room, mission, undefined, now);
  const hold = mission.status === 'paused' ? holdOn(mission, undefined) : undefined;
  return hold ?? { reason: 'cycle', detail: `Cycles never overlap, so it starts when cycle ${cycle - 1} has ended.` };
}

/** Every cause is given, since lifting one leaves the others. */
function pausesOf(mission: MissionState): Pick<MissionInfo, 'pausedBy' | 'budgetRequest' | 'closedWindow'> {
  if (mission.finished) return {};
  const { course, openRequest: id, requests } = mission;
  const request = id === undefined ? undefined : requests.get(id);
  return {
    pausedBy: course.paused_by,
    budgetRequest: id && request ? { id, reason: request.details } : undefined,
    closedWindow: course.hours?.isOpen === false ? { opensAt: course.hours.until } : undefined,
  };
}

export function missionView(room: RoomState, { state: mission }: MissionDoc, now: number): MissionInfo {
  const { header, charter, course, runningChain } = mission;
  const { name, goal, policy, team, cadence, template, from, budget } = header;
  const cycle = runningChain && room.ledger.chain(runningChain);
  const account = missionAccount(mission, cycle?.state);
  const learnt = learntSoFar(mission, cycle?.state, room.ledger.blobs);
  const { frontier = [], hypotheses = [], knowledgeCards = 0 } = learnt ?? {};
  const cycles = [...mission.cycles]
    .sort(([a], [b]) => a - b)
    .map(([cycle, record]) => {
      const isCut = mission.isAbandoned && record.status === 'running';
      const cut = { status: 'cancelled', ended_at: course.ended_at, reason: course.ending?.reason } as const;
      const { status, started_at, ended_at, reason, note } = isCut ? { ...record, ...cut } : record;
      // Release 0.1.0 wrote no counts in a cycle's record.
      const progress = () => record.progress ?? room.ledger.summaries.progressIfIncomplete(mission.chainOf(cycle));
      return {
        cycle,
        chain_id: mission.chainOf(cycle),
        status,
        progress: status === 'completed' ? progress() : undefined,
        startedAt: started_at,
        endedAt: ended_at,
        reason,
        note: [note, mission.notes.get(cycle)].filter(Boolean).join(' ') || undefined,
        key: mission.runs.get(cycle)?.key,
      };
    });
  const waitingRuns = mission.waitingRuns.map(({ key, by }, at) => {
    const cycle = course.cycle + at + 1;
    return { key, cycle, chain_id: mission.chainOf(cycle), by };
  });
  return {
    id: mission.id,
    name,
    goal,
    room: room.id,
    status: mission.status,
    reason: course.ending?.reason,
    ...pausesOf(mission),
    leader: room.ledger.leaderOf(mission.id) as Did,
    creator: creatorOf(room, mission.id),
    policy,
    approvalGates: Array.isArray(charter.gates) ? charter.gates : undefined,
    approvers: room.standing.holdersOf(charter.approvers),
    team: team && room.standing.holdersOf(team),
    cadence,
    window: mission.window,
    template,
    workspace: header.workspace && { repo: header.workspace.repo, base: header.workspace.base },
    params: paramsOf(header, room.ledger.blobs) as JsonObject | undefined,
    args: header.args === undefined ? undefined : argsIn(header.args, room.ledger.blobs),
    ...kindTermsOf(header),
    from,
    fixedTerms: mission.takesRunsAndUpdates ? undefined : true,
    maxCycles: header.max_cycles,
    budget,
    limits: limitsView(account),
    spent: { steps: account.spent.steps, ...spentOf(account.spent) },
    cycles,
    waitingRuns: waitingRuns.length > 0 ? waitingRuns : undefined,
    nextCycleAt: nextCycleAt(mission, now),
    waiting: waitingView(room, mission, cycle, now),
    frontier,
    hypotheses,
    knowledgeCards,
    createdAt: header.created_at,
    endedAt: course.ended_at,
  };
}
