/** A pass stands in for the token until it expires, so that the token itself never reaches a browser. */
import { createHmac, timingSafeEqual } from 'node:crypto';

const MINUTE_MS = 60_000;
/** A link stays in a terminal's scrollback and a browser's history, so the page trades its pass for another. */
export const LINK_PASS_MS = 15 * MINUTE_MS;
export const PAGE_PASS_MS = 7 * 24 * 60 * MINUTE_MS;

const PASS = /^(\d{1,16})\.[\w-]{43}$/;

/** A pass is bound to a port, because a page keeps sending it after the daemon stops, to whoever has the port then. */
export interface Issuer {
  readonly token: string;
  readonly port: number | undefined;
}

export function issuePass({ token, port }: Issuer, expiresAt: number): string {
  return `${expiresAt}.${createHmac('sha256', token).update(`society pass ${port} ${expiresAt}`).digest('base64url')}`;
}

export function isValidPass(offered: string, issuer: Issuer, now: number): boolean {
  const expiresAt = Number(PASS.exec(offered)?.[1]);
  if (!(expiresAt > now)) return false;
  const [given, expected] = [Buffer.from(offered), Buffer.from(issuePass(issuer, expiresAt))];
  return given.length === expected.length && timingSafeEqual(given, expected);
}
