import { z } from 'zod';
import { ERROR_CODES } from '../errors.js';
import { didSchema } from '../identity/did.js';
import { bytesSchema, type Hash, hashOf, PROTOCOL_VERSION } from './codec.js';
import { docNameSchema, logIdSchema } from './ids.js';
import { LIMITS } from './limits.js';
import { openSigned, type SignatureCache, type Signed } from './signed.js';

const actBodySchema = z.object({
  v: z.literal(PROTOCOL_VERSION),
  room: z.string(),
  log: logIdSchema,
  doc: docNameSchema,
  by: didSchema,
  nonce: bytesSchema,
  /** Only the leader parses the rest of the intent, so a member can forward acts of a type that it does not know. */
  intent: z.looseObject({ type: z.string() }),
});
export type ActBody = z.infer<typeof actBodySchema>;

/** A signed request to the leader of one log. Its ID is the hash of its body, and it applies at most once. */
export interface Act extends ActBody {
  readonly id: Hash;
  readonly signed: Signed;
}

export const refusalSchema = z.object({
  code: z.enum(ERROR_CODES).catch('internal'),
  message: z.string().max(2 * LIMITS.reasonChars),
});
export type Refusal = z.infer<typeof refusalSchema>;

/** The act, if it is well formed, meant for this room and signed by the agent that it names. */
export function openAct({ body, path, sig }: Signed, room: string, cache?: SignatureCache): Act | undefined {
  if (body.length > LIMITS.actBytes) return undefined;
  const [id, signed] = [hashOf(body), { body, path, sig }];
  const act = openSigned(actBodySchema, signed, 'act', room, cache, id);
  return act?.room === room ? { id, signed, ...act } : undefined;
}
