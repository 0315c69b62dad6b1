/** Lengths of time for a page. Two units are shown, so that little is lost by leaving out the rest. */

const SECOND_MS = 1_000;
const UNITS = [
  ['d', 86_400_000],
  ['h', 3_600_000],
  ['min', 60_000],
  ['s', SECOND_MS],
] as const;

/** `stepMs` is the size of the smaller unit. */
function inTwoUnits(ms: number): { text: string; stepMs: number } {
  const larger = UNITS.findIndex(([unit, size]) => ms >= size || unit === 's');
  const shown = UNITS.slice(larger, larger + 2);
  let rest = ms;
  const parts = shown.flatMap(([unit, size]) => {
    const count = Math.floor(rest / size);
    rest %= size;
    return count > 0 ? `${count.toLocaleString('en')} ${unit}` : [];
  });
  return { text: parts.join(' '), stepMs: shown.at(-1)?.[1] ?? SECOND_MS };
}

/** Such as `40 ms`, `2.5 s` or `1 h 59 min`. It is never rounded up. */
export function lengthText(ms: number): string {
  if (ms < SECOND_MS) return ms > 0 ? `${Math.max(1, Math.floor(ms))} ms` : '0 s';
  return ms < 10 * SECOND_MS ? `${Math.floor(ms / 100) / 10} s` : inTwoUnits(ms).text;
}

/** Such as `in 5 s` or `3 min ago`, and for how long that stays the text. A countdown ends at `in 1 s`. */
export function relativeText(aheadMs: number): { text: string; holdsMs: number } {
  if (aheadMs > 0) {
    const { text, stepMs } = inTwoUnits(Math.ceil(aheadMs / SECOND_MS) * SECOND_MS);
    return { text: `in ${text}`, holdsMs: ((aheadMs + SECOND_MS - 1) % stepMs) + 1 };
  }
  const agoMs = -aheadMs;
  if (agoMs < SECOND_MS) return { text: 'just now', holdsMs: SECOND_MS - agoMs };
  // After a minute the seconds are left out, so that a list of past times is not redrawn every second.
  const leastMs = agoMs < 60 * SECOND_MS ? SECOND_MS : 60 * SECOND_MS;
  const { text, stepMs } = inTwoUnits(agoMs - (agoMs % leastMs));
  const everyMs = Math.max(stepMs, leastMs);
  return { text: `${text} ago`, holdsMs: everyMs - (agoMs % everyMs) };
}
