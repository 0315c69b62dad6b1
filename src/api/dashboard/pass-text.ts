/** The form of a pass and the texts that its key signs, on which the daemon and the page must agree. */

/** A pass is its claims, a dot and a signature. The claims are `EXPIRES_AT.RENEWABLE_UNTIL.TOKEN_ID`. */
export const PASS = /^(\d{1,16}\.\d{1,16}\.\w{1,32})\.[\w-]{43}/;

export const passText = (run: string): string => `pass ${run}`;

/** It begins differently from `passText`, so no proof can serve as a pass. */
export const proofText = (run: string, challenge: string): string => `proof ${run} ${challenge}`;

/** What `GET /proof` answers. */
export interface Proof {
  /** Drawn at each start of the daemon. It is no secret, but nobody can know the next one. */
  run: string;
  proof: string;
}
