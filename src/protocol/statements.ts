/** The signed statements that say who is removed from a room, who is an admin, and who has replaced whom. */
import { z } from 'zod';
import { type Did, didSchema } from '../identity/did.js';
import { bytesSchema, countSchema, type Hash, hashOf, hashSchema } from './codec.js';
import { type LogId, logIdSchema } from './ids.js';
import { LIMITS } from './limits.js';
import { publisherOf } from './revocation.js';
import { type Origin, roomIdOf } from './room.js';
import { openSigned, type Signed, signedSchema } from './signed.js';

/** Keeps a statement well within a frame. A longer list of heads is spread over several statements. */
const HEADS_PER_STATEMENT = 4_000;

export type CutHead = [log: LogId, seq: number, hash: Hash];

/** All that still counts of what a key has signed. */
const cutSchema = z.object({
  /** The IDs of its statements, and of the endings that the cut's maker has without the commits that led to them. */
  kept: z.array(hashSchema),
  /** The last commit of each log that it has written to. */
  heads: z.array(z.tuple([logIdSchema, countSchema, hashSchema])),
  /** With `[index, count]`, the cut says nothing of logs that belong to another part. */
  part: z.tuple([countSchema, countSchema.min(1)]).optional(),
});
export type Cut = z.infer<typeof cutSchema>;

const common = {
  by: didSchema,
  /** The key that it is about. */
  did: didSchema,
  /** The statement that made the signer an admin. The founder needs none. */
  as: hashSchema.optional(),
  /** The earlier statements about the same keys that the signer knew. It overrides only those. */
  after: z.array(hashSchema),
};

const bodySchema = z.discriminatedUnion('type', [
  /** `rekeyed` records a removal whose new secret was made before there were statements. */
  z.object({ type: z.literal('remove'), ...common, cut: cutSchema, rekeyed: z.boolean().optional() }),
  /** Signed by the one-time key that `revocation` names, and so by nobody who lacks the revocation's file. */
  z.object({ type: z.literal('revoke'), ...common, cut: cutSchema, revocation: signedSchema }),
  z.object({ type: z.literal('admit'), ...common }),
  z.object({ type: z.literal('admin'), ...common }),
  z.object({ type: z.literal('replace'), ...common, successor: didSchema }),
]);
export type StatementBody = z.infer<typeof bodySchema>;
export type Statement = StatementBody & { readonly id: Hash; readonly signed: Signed };
export type StatementOf<Type extends Statement['type']> = Extract<Statement, { type: Type }>;
export type Removal = StatementOf<'remove' | 'revoke'>;

export function openStatement(signed: Signed, room: string): Statement | undefined {
  const body = signed.body.length <= LIMITS.commitBytes && openSigned(bodySchema, signed, 'statement', room);
  if (!body || (body.type === 'revoke' && publisherOf(body.revocation, body.did) !== body.by)) return undefined;
  return { ...body, id: hashOf(signed.body), signed };
}

/** Whether its signer was ever entitled to make it, given the statement that its `as` names. */
export function isAuthorised(statement: Statement, founder: Did | undefined, appointment?: Statement): boolean {
  const { type, by, as } = statement;
  if (as === undefined) return type === 'revoke' || by === founder;
  return type !== 'revoke' && appointment?.id === as && appointment.type === 'admin' && appointment.did === by;
}

/** The last of a line of statements, if the founder signed the first and each of them appoints the next one's signer. */
function openLine(room: string, founder: Did, line: readonly Signed[]): Statement | undefined {
  let last: Statement | undefined;
  for (const signed of line) {
    const statement = openStatement(signed, room);
    if (!statement || !isAuthorised(statement, founder, last)) return undefined;
    last = statement;
  }
  return last;
}

/** Whether a key was ever an admin. It may have been removed since. */
export function isAppointed(room: string, origin: Origin, did: Did, appointments: readonly Signed[]): boolean {
  if (roomIdOf(origin) !== room) return false;
  if (appointments.length === 0) return did === origin.founder;
  const last = openLine(room, origin.founder, appointments);
  return last?.type === 'admin' && last.did === did;
}

export const originSchema = z.object({ founder: didSchema, nonce: bytesSchema });

/** A replacement as a commit carries it: the `replace` statement, after the appointments that lead to its signer. */
export const replacementSchema = z.object({ origin: originSchema, line: z.array(signedSchema) });
export type Replacement = z.infer<typeof replacementSchema>;

export function openReplacement({ origin, line }: Replacement, room: string): StatementOf<'replace'> | undefined {
  const last = roomIdOf(origin) === room ? openLine(room, origin.founder, line) : undefined;
  return last?.type === 'replace' ? last : undefined;
}

export function isInPart(log: LogId, [index, count]: NonNullable<Cut['part']> = [0, 1]): boolean {
  return Number.parseInt(log.slice(-8), 16) % count === index;
}

export function cutsOf(kept: Hash[], heads: readonly CutHead[]): Cut[] {
  const count = Math.max(1, Math.ceil(heads.length / HEADS_PER_STATEMENT));
  return Array.from({ length: count }, (_, index) => {
    const part: Cut['part'] = count > 1 ? [index, count] : undefined;
    return { kept, heads: heads.filter(([log]) => isInPart(log, part)), part };
  });
}
