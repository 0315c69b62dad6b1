/** The wait that a `Retry-After` header asks for, in seconds or as a date. Nothing if it is unreadable or past. */
export function retryAfterMs(header: string | null | undefined, now: number): number | undefined {
  if (!header) return undefined;
  const waitMs = /^[\d.]+$/.test(header) ? 1_000 * Number(header) : Date.parse(header) - now;
  return waitMs >= 0 ? waitMs : undefined;
}
