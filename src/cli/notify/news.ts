/**
 * Decides which notifications are due, as a pure function of the node's state, what was remembered, and the time. It
 * reads state rather than events, so the result is the same whether or not the node was running when things happened.
 */

import { z } from 'zod';
import type { MissionInfo } from '../../operations/missions.js';
import type { Question } from '../../operations/questions.js';
import type { Approval } from '../../operations/shapes.js';
import { windowAt } from '../../rules/mission/window.js';
import {
  answerNeeded,
  approvalNeeded,
  cycleEnded,
  missionEnded,
  missionStalled,
  type Notification,
} from './notification.js';

const STALL_GRACE_MS = 60_000;
const RECENT_CYCLES = 20;
const STALL_REASONS = ['no_eligible_agent', 'leader_offline', 'no_majority', 'recovering', 'escalated', 'set_aside'];

export const memorySchema = z.object({
  /** When each room was first watched. Nothing that ended before then is notified. */
  rooms: z.record(z.string(), z.number()),
  /** By mission. `progress` tells a new stall from an old one if the mission moved between two polls. */
  stalls: z.record(z.string(), z.object({ since: z.number(), progress: z.string() })),
  /** By step of a fan-out: the ID of the one notification for its open approvals, and when the last of them was asked. */
  fanOuts: z.record(z.string(), z.object({ id: z.string(), latest: z.number() })).default({}),
  /** The IDs that were sent or dropped. Each is kept for as long as it could become due again. */
  settled: z.array(z.string()),
});
export type Memory = z.infer<typeof memorySchema>;

export const NO_MEMORY: Memory = { rooms: {}, stalls: {}, fanOuts: {}, settled: [] };

export interface NodeState {
  readonly now: number;
  readonly startedAt: number;
  readonly rooms: readonly string[];
  readonly missions: readonly MissionInfo[];
  readonly approvals: readonly Approval[];
  readonly questions: readonly Question[];
}

type Request = Approval | Question;

const ITEM_INDEX = /\[\d+\]/g;
const isOfItem = (request: Request): boolean =>
  'action' in request ? request.index !== undefined : request.step_id.search(ITEM_INDEX) >= 0;

/** A mission that is paused, outside its window or between cycles is not stalled, even if its leader is absent. */
function isStalled({ waiting, pausedBy, nextCycleAt = 0, window, cycles }: MissionInfo, now: number): boolean {
  if (!waiting || !STALL_REASONS.includes(waiting.reason) || pausedBy !== undefined) return false;
  const hours = window && windowAt(window, now);
  if (hours && !hours.isOpen && hours.changesAt !== undefined) return false;
  return cycles.at(-1)?.status === 'running' || nextCycleAt <= now;
}

function stallsIn({ missions, now }: NodeState, earlier: Memory['stalls']): Memory['stalls'] {
  const stalled = missions.filter((mission) => isStalled(mission, now));
  return Object.fromEntries(
    stalled.map(({ id, cycles, spent }) => {
      const progress = `${cycles.length}/${spent.steps}`;
      return [id, earlier[id]?.progress === progress ? earlier[id] : { since: now, progress }];
    }),
  );
}

/** Of the cycles that ended while the node was down, only the latest is notified. */
function endingsOf(mission: MissionInfo, watchedSince: number, startedAt: number): Notification[] {
  const ended = mission.cycles.filter(({ endedAt }) => endedAt !== undefined).slice(-RECENT_CYCLES);
  const cycles = ended.flatMap((cycle, at) => {
    const { endedAt = 0 } = cycle;
    return endedAt >= startedAt || at === ended.length - 1 ? cycleEnded(mission, cycle, endedAt) : [];
  });
  const ending = mission.endedAt === undefined ? [] : [missionEnded(mission, mission.endedAt)];
  return [...cycles, ...ending].filter(({ time }) => time >= watchedSince);
}

/**
 * The items of a fan-out share one notification. Another is due only once every request that was open at the last poll
 * has been answered, since until then somebody has been told to look.
 */
function requestsIn({ approvals, questions, missions }: NodeState, earlier: Memory['fanOuts']) {
  const names = new Map(missions.map(({ id, name }) => [id, name]));
  const groups = new Map<string, Request[]>();
  for (const request of [...approvals, ...questions].sort((a, b) => a.asked_at - b.asked_at)) {
    const { id, chain_id, step_id } = request;
    const what = 'action' in request ? request.action : '?';
    const key = isOfItem(request) ? `${chain_id} ${step_id?.replace(ITEM_INDEX, '')} ${what}` : id;
    if (!groups.get(key)?.push(request)) groups.set(key, [request]);
  }
  const fanOuts: Memory['fanOuts'] = {};
  const needed = [...groups].map(([key, group]) => {
    const [first, last] = [group[0], group.at(-1)] as [Request, Request];
    const [name, count] = [names.get(first.mission_id ?? ''), isOfItem(first) ? group.length : undefined];
    const notification = 'action' in first ? approvalNeeded(first, name, count) : answerNeeded(first, name, count);
    if (count === undefined) return notification;
    const told = earlier[key];
    const id = told && first.asked_at <= told.latest ? told.id : notification.id;
    fanOuts[key] = { id, latest: last.asked_at };
    return { ...notification, id };
  });
  return { needed, fanOuts };
}

/** `due` is oldest first. A notification stays due until its ID is put in `settled`. */
export function dueNotifications(state: NodeState, earlier: Memory): { due: Notification[]; memory: Memory } {
  const { now, startedAt, missions } = state;
  const rooms = Object.fromEntries(state.rooms.map((room) => [room, earlier.rooms[room] ?? now]));
  const stalls = stallsIn(state, earlier.stalls);
  const { needed, fanOuts } = requestsIn(state, earlier.fanOuts);
  const current = [
    ...needed,
    ...missions.flatMap((mission) => {
      const stall = stalls[mission.id];
      const endings = endingsOf(mission, rooms[mission.room] ?? now, startedAt);
      return stall ? [...endings, missionStalled(mission, stall.since)] : endings;
    }),
  ];

  const settled = new Set(earlier.settled);
  // A node that has just started has yet to meet the leader, so the grace runs from its start as well.
  const isPastGrace = ({ kind, time }: Notification): boolean =>
    kind !== 'stalled' || now - Math.max(time, startedAt) >= STALL_GRACE_MS;
  return {
    due: current.filter((one) => !settled.has(one.id) && isPastGrace(one)).sort((a, b) => a.time - b.time),
    memory: { rooms, stalls, fanOuts, settled: current.map(({ id }) => id).filter((id) => settled.has(id)) },
  };
}
