/** How an agent seems, from how long it has been silent. */

export const HEALTHS = ['healthy', 'late', 'gone'] as const;
export type Health = (typeof HEALTHS)[number];

export const BEAT_INTERVAL_MS = 3_000;
export const GONE_AFTER_MS = 10_000;
export const GONE_REMEMBERED_MS = 3_600_000;

/** One lost beat is forgiven. */
export const isLateAfter = (silentMs: number): boolean => silentMs > 2 * BEAT_INTERVAL_MS + 500;
