/** A pass stands in for the token until it expires, so that the token itself never reaches a browser. */
import { createHmac, timingSafeEqual } from 'node:crypto';

const MINUTE_MS = 60_000;
/** A link stays in a terminal's scrollback and a browser's history, so the page trades its pass for another. */
export const LINK_PASS_MS = 15 * MINUTE_MS;
export const PAGE_PASS_MS = 7 * 24 * 60 * MINUTE_MS;

const PASS = /^(\d{1,16})\.[\w-]{43}$/;

export function issuePass(token: string, expiresAt: number): string {
  return `${expiresAt}.${createHmac('sha256', token).update(`society pass ${expiresAt}`).digest('base64url')}`;
}

export function isValidPass(offered: string, token: string, now: number): boolean {
  const expiresAt = Number(PASS.exec(offered)?.[1]);
  if (!(expiresAt > now)) return false;
  const [given, expected] = [Buffer.from(offered), Buffer.from(issuePass(token, expiresAt))];
  return given.length === expected.length && timingSafeEqual(given, expected);
}
