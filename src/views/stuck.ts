/** Work that will not move until somebody acts or comes back. */
import type { Finding } from '../operations/rooms.js';
import type { FoundChain } from '../operations/search.js';
import { STUCK_SHOWN, type StuckWork, stuckLine } from '../operations/upkeep.js';
import type { LogId } from '../protocol/ids.js';
import { isWithin, leadingSteps, type Offer, type Stall } from '../rules/chain/at-rest.js';
import type { StepNode } from '../rules/chain/graph.js';
import { offlineLeader, RECOVERING, type Waiting, waitingOf } from '../rules/chain/waiting.js';
import type { Demand } from '../rules/swarm/demand.js';
import type { ChainDoc, MissionDoc } from '../state/doc.js';
import { oldestFirst, type ParkedChain } from '../state/parked-record.js';
import { holdOnLog, lackOfMajority, outlookOf } from './chain.js';
import { waitingView } from './mission.js';
import type { RoomState } from './room.js';

/** Waits that end by themselves. */
const PASSING = new Set([
  ...['dependencies', 'review', 'backoff', 'no_free_agent', 'no_healthy_agent'],
  ...['cadence', 'planning', 'window', 'budget'],
]);

/** The waits of a step in a chain that is getting on. */
const MOVING = new Set(['dependencies', 'review', 'backoff', 'no_free_agent', 'no_healthy_agent', 'deciding', 'sleep']);

type Stalled = Pick<Stall, 'step_id' | 'steps' | 'waiting'>;

/** One entry for each reason, which names the first step that has it. */
function byReason(id: string, stalls: readonly Stalled[]): StuckWork[] {
  const entries = new Map<string, StuckWork & { steps: number }>();
  for (const { step_id, steps, waiting } of stalls) {
    // A mission's pause is reported once, for the mission.
    if (!waiting || PASSING.has(waiting.reason) || waiting.reason === 'paused') continue;
    const entry = entries.get(waiting.reason) ?? { id, step_id, steps: 0, ...waiting };
    entry.steps += steps;
    entries.set(waiting.reason, entry);
  }
  return [...entries.values()];
}

function stuckSteps(room: RoomState, doc: ChainDoc, now: number): StuckWork[] {
  const outlook = outlookOf(room, doc, now);
  const stalled = (node: StepNode) => ({ step_id: node.id, steps: 1, waiting: waitingOf(doc.state, node, outlook) });
  return byReason(doc.id, [...leadingSteps(doc.state)].map(stalled));
}

/** Gives the same for a parked chain. One chain is loaded for each demand, to explain it for all that share it. */
function stuckParked(room: RoomState, now: number): (parked: ParkedChain) => StuckWork[] {
  const { ledger, presence, standing } = room;
  const explained = new Map<Demand, Waiting | undefined>();
  function forAgent(log: LogId, step: string, { demand, backoff }: Offer): Waiting | undefined {
    if (isWithin(backoff, now)) return undefined;
    const doc = explained.has(demand) ? undefined : ledger.chain(log);
    if (doc) explained.set(demand, waitingOf(doc.state, doc.state.node(step), outlookOf(room, doc, now)));
    return explained.get(demand);
  }

  return (parked) => {
    const { head, roles, offers } = parked;
    const { stalls } = ledger.parked.detailsOf(parked);
    if (stalls.length === 0) return [];
    const hold = holdOnLog(room, head.log) ?? lackOfMajority(room, head.log);
    const hasApprover = standing.holdersOf(roles.approvers).length > 0;
    // In the order in which `waitingOf` looks for a reason.
    const reasonFor = ({ step_id, waiting: usual, ifNoApprover = usual, offer }: Stall): Waiting | undefined => {
      const waiting = hasApprover ? usual : ifNoApprover;
      if (waiting?.reason === 'escalated') return waiting;
      if (hold === RECOVERING) return hold;
      if (!presence.isLive(head.leader)) return offlineLeader(head.leader);
      if (waiting?.reason === 'approval' || waiting?.reason === 'question') return waiting;
      return hold ?? waiting ?? forAgent(head.log, step_id, offers[offer as number] as Offer);
    };
    return byReason(
      head.log,
      stalls.map((stall) => ({ ...stall, waiting: reasonFor(stall) })),
    );
  };
}

/** For a chain's row in a list, which also mentions a pause, a budget or a signal. */
export function whyStuck(room: RoomState, doc: ChainDoc, now: number): FoundChain['stuck'] {
  const chain = doc.state;
  const outlook = outlookOf(room, doc, now);
  for (const node of chain.graph.values()) {
    const isBehindOthers = node.form === 'agent' && !chain.isReady(node) && !chain.due.has(node);
    if (isBehindOthers && chain.step(node).status === 'pending') continue;
    const waiting = waitingOf(chain, node, outlook);
    if (waiting && !MOVING.has(waiting.reason)) return { step_id: node.id, ...waiting };
  }
  return undefined;
}

function stuckMission(room: RoomState, { id, state }: MissionDoc, now: number): StuckWork[] {
  const { runningChain, course, finished } = state;
  // Whatever else holds up a running cycle is reported for that cycle's steps.
  if (finished || (runningChain && !course.paused_by && !course.request)) return [];
  const waiting = waitingView(room, state, runningChain && room.ledger.chain(runningChain), now);
  return waiting && !PASSING.has(waiting.reason) ? [{ id, ...waiting }] : [];
}

/** Oldest first. */
export function stuckWork(room: RoomState, now: number): StuckWork[] {
  const { ledger } = room;
  const inParked = stuckParked(room, now);
  const dated = ({ created_at }: { created_at: number }, stuck: StuckWork[]) => ({ created_at, stuck });
  const all = [
    ...[...ledger.parked.all()].map((parked) => dated(parked, inParked(parked))),
    ...[...ledger.activeChains()].map((doc) => dated(doc.state.header, stuckSteps(room, doc, now))),
    ...[...ledger.liveMissions()].map((doc) => dated(doc.state.header, stuckMission(room, doc, now))),
  ];
  return all.sort(oldestFirst).flatMap(({ stuck }) => stuck);
}

export function stuckFindings(stuck: readonly StuckWork[]): Finding[] {
  const findings = stuck.slice(0, STUCK_SHOWN).map((work) => `Stuck: ${stuckLine(work, work.id)}`);
  const more = stuck.length > STUCK_SHOWN ? [`And ${stuck.length - STUCK_SHOWN} more, which status --json lists.`] : [];
  return [...findings, ...more].map((message) => ({ level: 'warning', code: 'stuck', message }));
}
