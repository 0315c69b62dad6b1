import { expect } from 'vitest';
import type { MissionInfo } from '../../src/index.js';
import { EPOCH_MS } from '../sim/machine.js';
import type { Host } from '../sim/world.js';
import { lab, task } from './sim.js';

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** `lab`, with calls for missions. Its world begins on a Thursday, at midnight UTC. */
export async function missionLab(...args: Parameters<typeof lab>) {
  const room = await lab(...args);
  const { world } = room;
  const first = world.hosts[0] as Host;
  const mission = (id: string, host = first) => world.run(host.client.getMission(id));
  return {
    ...room,
    mission,
    async create(spec: object, host = first) {
      return (
        await world.run(
          host.client.createMission({ goal: 'A test', steps: [task('t')], cadence: { intervalMs: MINUTE }, ...spec }),
        )
      ).id;
    },
    /** The ended mission, once its history has been verified. */
    async over(id: string, host = first) {
      const ended = await world.run(host.client.waitForMission(id), { withinMs: DAY });
      expect(await world.run(host.client.verify(id))).toEqual({ ok: true, problems: [] });
      return ended;
    },
    async once(id: string, holds: (mission: MissionInfo) => unknown, host = first) {
      for (let waitedMs = 0; ; waitedMs += 100) {
        const now = await mission(id, host);
        if (holds(now)) return now;
        if (waitedMs > 10 * MINUTE) throw new Error(`It never came to pass: ${JSON.stringify(now, undefined, 1)}`);
        await world.advance(100);
      }
    },
    /** The open approvals, once there is one. */
    async asked(host = first) {
      for (let waitedMs = 0; waitedMs < 10 * MINUTE; waitedMs += 100) {
        const approvals = await world.run(host.client.listApprovals());
        if (approvals.length > 0) return approvals;
        await world.advance(100);
      }
      throw new Error('Nothing was asked.');
    },
    advanceTo: (iso: string) => world.advance(Date.parse(iso) - EPOCH_MS - world.elapsedMs),
  };
}

/** When each cycle started, to the minute. */
export const startsOf = ({ cycles }: MissionInfo) =>
  cycles.map(({ startedAt }) => new Date(startedAt).toISOString().slice(5, 16));
