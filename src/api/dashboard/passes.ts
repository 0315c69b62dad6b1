/**
 * A pass stands in for a token, so that the token itself never reaches a browser. It holds for one run of the daemon,
 * so it is worthless to whoever takes the port after that. A page signs the next run's pass with a key that it never sends.
 */
import { createHmac } from 'node:crypto';
import { isSameSecret } from '../tokens.js';
import { PASS, type Proof, passText, proofText } from './pass-text.js';

const MINUTE_MS = 60_000;
/** A link stays in a terminal's scrollback and a browser's history, so the page trades its pass for another. */
export const LINK_PASS_MS = 15 * MINUTE_MS;
export const PAGE_PASS_MS = 7 * 24 * 60 * MINUTE_MS;

/** The token ID of a pass that was made from the home's own token. */
export const HOME_TOKEN_ID = 'home';

export interface Pass {
  readonly expiresAt: number;
  /** When any pass that it is traded for expires. Trading never moves this. */
  readonly renewableUntil: number;
  /** The token that it came from. It has that token's scope, and ends with it. */
  readonly tokenId: string;
}

export interface Issuer {
  /** The home's own token. */
  readonly token: string;
  /** Keys are bound to it. Otherwise whoever has the daemon's old port could relay a page's calls to its new one. */
  readonly port: number | undefined;
  readonly run: string;
}

const sign = (key: string, text: string): string => createHmac('sha256', key).update(text).digest('base64url');
const claimsOf = ({ expiresAt, renewableUntil, tokenId }: Pass): string => `${expiresAt}.${renewableUntil}.${tokenId}`;
const keyFor = ({ token, port }: Issuer, claims: string): string => sign(token, `society pass key ${port} ${claims}`);

export const keyOf = (issuer: Issuer, pass: Pass): string => keyFor(issuer, claimsOf(pass));

export function issuePass(issuer: Issuer, pass: Pass): string {
  return `${claimsOf(pass)}.${sign(keyOf(issuer, pass), passText(issuer.run))}`;
}

/** Shows the holder of a key that this is the daemon that issued it. */
export function prove(issuer: Issuer, claims: string, challenge: string): Proof {
  return { run: issuer.run, proof: sign(keyFor(issuer, claims), proofText(issuer.run, challenge)) };
}

/** Gives the pass, or a sentence on why it is refused, or nothing if what was offered is not a pass at all. */
export function readPass(offered: string, issuer: Issuer, now: number): Pass | string | undefined {
  const claims = PASS.exec(offered)?.[1];
  if (!claims) return undefined;
  const [expiresAt, renewableUntil, tokenId = ''] = claims.split('.');
  const pass = { expiresAt: Number(expiresAt), renewableUntil: Number(renewableUntil), tokenId };
  if (pass.expiresAt <= now) return 'The pass has expired.';
  if (isSameSecret(offered, issuePass(issuer, pass))) return pass;
  return 'The pass is from before the daemon restarted, is for another node, or has been altered.';
}
