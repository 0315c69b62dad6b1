/** How an agent seems, from how long it has been silent. `failing.ts` has the rule for one that is failing. */

export const HEALTHS = ['healthy', 'failing', 'late', 'gone'] as const;
export type Health = (typeof HEALTHS)[number];

export const BEAT_INTERVAL_MS = 3_000;
const LONGEST_REST_MS = 30_000;
/** Every member checks every beat, so this many a second is what a room at rest costs each of them. */
const RESTING_BEATS_A_SECOND = 5;
export const GONE_REMEMBERED_MS = 3_600_000;

/** The time between the beats of an agent with no lease and no news, if its room is large enough for a longer one. */
export function restAmong(members: number): number | undefined {
  const restMs = Math.min(LONGEST_REST_MS, (1_000 * members) / RESTING_BEATS_A_SECOND);
  return restMs > BEAT_INTERVAL_MS ? restMs : undefined;
}

/** What is believed of the rest that a beat announces. */
export const intervalOf = (restMs = 0): number => Math.max(BEAT_INTERVAL_MS, Math.min(LONGEST_REST_MS, restMs));

/** One lost beat is forgiven. */
export const isLateAfter = (silentMs: number, intervalMs: number): boolean => silentMs > 2 * intervalMs + 500;

export const goneAfter = (intervalMs: number): number => 3 * intervalMs + 1_000;
export const GONE_AFTER_MS = goneAfter(BEAT_INTERVAL_MS);
