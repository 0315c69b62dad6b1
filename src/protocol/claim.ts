/**
 * A worker's standing claim asks one leader for any steps that suit its capabilities, while its beats offer slots. It
 * names no log, so one signature serves all of that leader's chains. Each chain that grants under it keeps a copy.
 */
import { z } from 'zod';
import { didSchema } from '../identity/did.js';
import { type Hash, hashOf } from './codec.js';
import { capabilitiesSchema } from './intents.js';
import { LIMITS } from './limits.js';
import { openSigned, type Signed } from './signed.js';

const claimBodySchema = z.object({
  by: didSchema,
  room: z.string(),
  leader: didSchema,
  capabilities: capabilitiesSchema,
});
export type ClaimBody = z.infer<typeof claimBodySchema>;

export interface StandingClaim extends ClaimBody {
  /** The hash of its body. */
  readonly id: Hash;
  readonly signed: Signed;
}

/** The claim, if it is well formed, meant for this room and signed by the agent that it names. */
export function openClaim({ body, path, sig }: Signed, room: string): StandingClaim | undefined {
  const signed = { body, path, sig };
  const claim = body.length <= LIMITS.actBytes ? openSigned(claimBodySchema, signed, 'claim', room) : undefined;
  return claim?.room === room ? { id: hashOf(body), signed, ...claim } : undefined;
}
