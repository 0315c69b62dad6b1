/**
 * What is worth telling: the state, a memory and the time in; news and the next memory out. It looks at how things stand
 * rather than at events, so that it makes no difference whether the node was there when they happened.
 */
import { z } from 'zod';
import type { MissionInfo } from '../../operations/missions.js';
import type { Approval } from '../../operations/shapes.js';
import { windowAt } from '../../rules/mission/window.js';
import { approvalNeeded, cycleEnded, missionEnded, missionStalled, type Notification } from './notification.js';

const STALL_GRACE_MS = 60_000;
const RECENT_CYCLES = 20;
const STALL_REASONS = ['no_eligible_agent', 'leader_offline', 'no_majority', 'escalated', 'set_aside'];

export const memorySchema = z.object({
  /** When each room was first watched. What ended before then is history. */
  rooms: z.record(z.string(), z.number()),
  /** By mission. `progress` tells a new stall from an old one when the movement between them went unseen. */
  stalls: z.record(z.string(), z.object({ since: z.number(), progress: z.string() })),
  /** The IDs that need no more sending, for as long as they could come up again. */
  settled: z.array(z.string()),
});
export type Memory = z.infer<typeof memorySchema>;

export const NO_MEMORY: Memory = { rooms: {}, stalls: {}, settled: [] };

export interface Scene {
  readonly now: number;
  readonly startedAt: number;
  readonly rooms: readonly string[];
  readonly missions: readonly MissionInfo[];
  readonly approvals: readonly Approval[];
}

/** An absent leader is no loss while the mission would be resting anyway. */
function isStalled({ waiting, pausedBy, nextCycleAt = 0, window, cycles }: MissionInfo, now: number): boolean {
  if (!waiting || !STALL_REASONS.includes(waiting.reason) || pausedBy !== undefined) return false;
  const hours = window && windowAt(window, now);
  if (hours && !hours.isOpen && hours.changesAt !== undefined) return false;
  return cycles.at(-1)?.status === 'running' || nextCycleAt <= now;
}

function stallsIn({ missions, now }: Scene, earlier: Memory['stalls']): Memory['stalls'] {
  const stalled = missions.filter((mission) => isStalled(mission, now));
  return Object.fromEntries(
    stalled.map(({ id, cycles, spent }) => {
      const progress = `${cycles.length}/${spent.steps}`;
      return [id, earlier[id]?.progress === progress ? earlier[id] : { since: now, progress }];
    }),
  );
}

/** Of the cycles that ended while the node was down, only the latest is news. */
function endingsOf(mission: MissionInfo, watchedSince: number, startedAt: number): Notification[] {
  const ended = mission.cycles.filter(({ endedAt }) => endedAt !== undefined).slice(-RECENT_CYCLES);
  const cycles = ended.flatMap((cycle, at) => {
    const { endedAt = 0 } = cycle;
    return endedAt >= startedAt || at === ended.length - 1 ? cycleEnded(mission, cycle, endedAt) : [];
  });
  const ending = mission.endedAt === undefined ? [] : [missionEnded(mission, mission.endedAt)];
  return [...cycles, ...ending].filter(({ time }) => time >= watchedSince);
}

/** `news` is oldest first, and stays news until its ID is put in `settled`. */
export function newsIn(scene: Scene, earlier: Memory): { news: Notification[]; memory: Memory } {
  const { now, startedAt, missions, approvals } = scene;
  const rooms = Object.fromEntries(scene.rooms.map((room) => [room, earlier.rooms[room] ?? now]));
  const stalls = stallsIn(scene, earlier.stalls);
  const names = new Map(missions.map(({ id, name }) => [id, name]));
  const standing = [
    ...approvals.map((approval) => approvalNeeded(approval, names.get(approval.mission_id ?? ''))),
    ...missions.flatMap((mission) => {
      const stall = stalls[mission.id];
      const endings = endingsOf(mission, rooms[mission.room] ?? now, startedAt);
      return stall ? [...endings, missionStalled(mission, stall.since)] : endings;
    }),
  ];

  const settled = new Set(earlier.settled);
  // A node that has just started has yet to meet the leader, so the grace runs from its start as well.
  const isRipe = ({ kind, time }: Notification): boolean =>
    kind !== 'stalled' || now - Math.max(time, startedAt) >= STALL_GRACE_MS;
  return {
    news: standing.filter((one) => !settled.has(one.id) && isRipe(one)).sort((a, b) => a.time - b.time),
    memory: { rooms, stalls, settled: standing.map(({ id }) => id).filter((id) => settled.has(id)) },
  };
}
