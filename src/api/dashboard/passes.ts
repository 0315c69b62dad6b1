/** A pass stands in for a token until it expires, so that the token itself never reaches a browser. */
import { createHmac, timingSafeEqual } from 'node:crypto';

const MINUTE_MS = 60_000;
/** A link stays in a terminal's scrollback and a browser's history, so the page trades its pass for another. */
export const LINK_PASS_MS = 15 * MINUTE_MS;
export const PAGE_PASS_MS = 7 * 24 * 60 * MINUTE_MS;

const PASS = /^(\d{1,16})\.(\d{1,16})\.(\w{1,32})\.[\w-]{43}$/;

/** The token ID of a pass that was made from the home's own token. */
export const HOME_TOKEN_ID = 'home';

export interface Pass {
  readonly expiresAt: number;
  /** When any pass that it is traded for expires. Trading never moves this. */
  readonly renewableUntil: number;
  /** The token that it came from. It has that token's scope, and ends with it. */
  readonly tokenId: string;
}

/** A pass is bound to a port, because a page keeps sending it after the daemon stops, to whoever has the port then. */
export interface Issuer {
  /** The home's own token. */
  readonly token: string;
  readonly port: number | undefined;
}

export function issuePass({ token, port }: Issuer, { expiresAt, renewableUntil, tokenId }: Pass): string {
  const claims = `${expiresAt}.${renewableUntil}.${tokenId}`;
  return `${claims}.${createHmac('sha256', token).update(`society pass ${port} ${claims}`).digest('base64url')}`;
}

export function readPass(offered: string, issuer: Issuer, now: number): Pass | undefined {
  const [, expiresAt, renewableUntil, tokenId = ''] = PASS.exec(offered) ?? [];
  const pass = { expiresAt: Number(expiresAt), renewableUntil: Number(renewableUntil), tokenId };
  if (!(pass.expiresAt > now)) return undefined;
  const [given, expected] = [Buffer.from(offered), Buffer.from(issuePass(issuer, pass))];
  return given.length === expected.length && timingSafeEqual(given, expected) ? pass : undefined;
}
