/** An agent's health, from the time since its last heartbeat. `failing.ts` has the rule for `failing`. */

export const HEALTHS = ['healthy', 'failing', 'late', 'gone'] as const;
export type Health = (typeof HEALTHS)[number];

export const BEAT_INTERVAL_MS = 3_000;
const MAX_IDLE_INTERVAL_MS = 30_000;
/** The total rate of heartbeats in an idle room. Every member verifies every beat, so this bounds its idle cost. */
const IDLE_BEATS_PER_SECOND = 5;
export const GONE_REMEMBERED_MS = 3_600_000;

/** The longer heartbeat interval of an idle agent in a large room, or undefined if the usual one applies. */
export function restMsFor(members: number): number | undefined {
  const restMs = Math.min(MAX_IDLE_INTERVAL_MS, (1_000 * members) / IDLE_BEATS_PER_SECOND);
  return restMs > BEAT_INTERVAL_MS ? restMs : undefined;
}

/** Over 15 members: the size at which beats become rarer, and members pass on each other's commits. */
export const isLargeRoom = (members: number): boolean => restMsFor(members) !== undefined;

/** The heartbeat interval that a peer announces, clamped to the allowed range. */
export const intervalOf = (restMs = 0): number => Math.max(BEAT_INTERVAL_MS, Math.min(MAX_IDLE_INTERVAL_MS, restMs));

/** One lost heartbeat does not make an agent late. */
export const isLateAfter = (silentMs: number, intervalMs: number): boolean => silentMs > 2 * intervalMs + 500;

export const goneAfter = (intervalMs: number): number => 3 * intervalMs + 1_000;
export const GONE_AFTER_MS = goneAfter(BEAT_INTERVAL_MS);
