/** Lengths of time as people type and read them. */

const UNITS = [
  { ms: 604_800_000, spelling: /^(w|wks?|weeks?)$/ },
  { ms: 86_400_000, spelling: /^(d|days?)$/, symbol: 'd' },
  { ms: 3_600_000, spelling: /^(h|hrs?|hours?)$/, symbol: 'h' },
  { ms: 60_000, spelling: /^(m|mins?|minutes?)$/, symbol: 'm' },
  { ms: 1_000, spelling: /^(s|secs?|seconds?)$/, symbol: 's' },
  { ms: 1, spelling: /^(ms|milliseconds?)$/, symbol: 'ms' },
];
const PART = /(\d+(?:\.\d+)?)\s*([a-z]+)\s*/gy;

export const DURATION_FORMS = 'such as 90s, 6h, 1h30m or 2d';
/** The form of a duration, whatever its units. */
export const DURATION_PATTERN = String.raw`^\s*([0-9]+(\.[0-9]+)?\s*[A-Za-z]+\s*)+$`;

/** Every number needs its unit. */
export function parseDuration(typed: string): number | undefined {
  const text = typed.trim().toLowerCase();
  if (text === '' || text.replace(PART, '') !== '') return undefined;
  let total = 0;
  for (const [, amount, unit = ''] of text.matchAll(PART)) {
    total += Number(amount) * (UNITS.find(({ spelling }) => spelling.test(unit))?.ms ?? Number.NaN);
  }
  return Number.isFinite(total) ? Math.round(total) : undefined;
}

export function formatDuration(totalMs: number): string {
  let [text, rest] = ['', totalMs];
  for (const { ms, symbol } of UNITS) {
    if (!symbol || rest < ms) continue;
    text += `${Math.floor(rest / ms)}${symbol}`;
    rest %= ms;
  }
  return text || '0s';
}
