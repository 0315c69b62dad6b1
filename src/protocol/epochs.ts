/**
 * Key rotation for a private room. An admin signs the epoch number, a hash of the new secret, a hash of the member list
 * (`roll`) and one of the removals that it knows. That signature (`warrant`) is sent with the secret, so any member can
 * forward a new key but none can forge one.
 */
import { z } from 'zod';
import { type Did, didSchema } from '../identity/did.js';
import type { Identity } from '../identity/identity.js';
import { bytesSchema, decode, encode, type Hash, hashOf, hashOfParts, hashSchema } from './codec.js';
import { BOUNDS } from './limits.js';
import { epochOfFrame, HEADER_PREFIX_BYTES, headerPrefixOf, type RoomKey, SECRET_BYTES } from './room.js';
import { isAuthentic, type Signed, signedSchema, signOne } from './signed.js';
import { isAppointed } from './statements.js';

/** A reserved epoch number. In a frame's header it marks a key note, which is not sealed with any of the room's secrets. */
const KEY_NOTE = 0xffff_ffff;

const bytesOf = (length: number) => bytesSchema.refine((bytes) => bytes.length === length);

export const epochShape = {
  epoch: z.uint32().max(KEY_NOTE - 1),
  secret: bytesOf(SECRET_BYTES),
  warrant: z
    .object({
      roll: bytesOf(32),
      sig: bytesOf(64),
      removals: hashSchema.optional(),
      by: didSchema.optional(),
      appointments: z.array(signedSchema).max(BOUNDS.appointmentsInLine).optional(),
    })
    .optional(),
};
const rollSchema = z.array(didSchema).max(BOUNDS.rememberedMembers);

/** What two members tell each other whether or not they share a secret. */
const keyNoteSchema = z.object({
  /** The IDs of all the sender's statements. With none, the note asks for no answer. */
  has: z.array(hashSchema).optional(),
  statements: z.array(signedSchema).max(BOUNDS.statementsPerNote).optional(),
  key: z.object({ ...epochShape, roll: rollSchema }).optional(),
});
export type KeyNote = z.infer<typeof keyNoteSchema>;

/** A room key and the members entitled to it. The first epoch has no member list, and an invite carries none. */
export interface Epoch {
  readonly key: RoomKey;
  readonly roll?: readonly Did[];
}

const digestOf = (roll: readonly Did[]): Buffer => Buffer.from(hashOfParts(...roll), 'hex');

function statementOf(
  { epoch, secret }: RoomKey,
  { roll, removals }: { roll: Uint8Array; removals?: Hash },
): Uint8Array {
  return encode({ epoch, secret: hashOf(secret), roll, removals });
}

export function nextEpoch(
  admin: Identity,
  last: RoomKey,
  secret: Uint8Array,
  roll: readonly Did[],
  { removals, appointments = [] }: { removals?: Hash; appointments?: Signed[] } = {},
): Epoch {
  const key = { ...last, epoch: Math.min(last.epoch + 1, KEY_NOTE - 1), secret };
  const covered = { roll: digestOf(roll), removals };
  const { sig } = signOne(admin, 'epoch', key.id, statementOf(key, covered));
  const maker = appointments.length > 0 && { by: admin.did, appointments };
  return { key: { ...key, warrant: { ...covered, sig, ...maker } }, roll };
}

/** Nobody, in an open room. */
export function makerOf({ warrant, origin }: RoomKey): Did | undefined {
  return warrant?.by ?? origin?.founder;
}

/** Whether a key that was once an admin signed this secret. The first needs no signature, because it replaces no other. */
export function isWarranted(key: RoomKey): boolean {
  const { id, origin, epoch, warrant } = key;
  if (!origin || !warrant) return epoch === 0 && !warrant;
  const maker = makerOf(key) as Did;
  const signed = { body: statementOf(key, warrant), path: new Uint8Array(), sig: warrant.sig };
  return isAuthentic(signed, maker, 'epoch', id) && isAppointed(id, origin, maker, warrant.appointments ?? []);
}

export function isRollOf({ warrant }: RoomKey, roll: readonly Did[]): boolean {
  return warrant !== undefined && digestOf(roll).equals(warrant.roll);
}

/**
 * Whether `key` is later than `other`. Two admins, or one restored from a backup, can sign two secrets for one epoch,
 * so the secret's bytes break the tie in the same way on every member.
 */
export function supersedes(key: RoomKey, other: RoomKey): boolean {
  return key.epoch > 0 && (key.epoch - other.epoch || Buffer.compare(key.secret, other.secret)) > 0;
}

/** Names a secret without revealing it. */
export const fingerprintOf = ({ secret }: RoomKey): Hash => hashOf(secret);

/** Proves to members that an agent held the secret. It is bound to the agent and the secret, so nobody can reuse it. */
export function enrolmentProof({ secret }: RoomKey, agent: Did): string {
  return hashOfParts('society enrolment', Buffer.from(secret).toString('hex'), agent);
}

/**
 * A key note is not encrypted with the room key, which its recipient may lack. Send it only over a direct connection to
 * that peer, where the transport encrypts it.
 */
export function encodeKeyNote(
  room: string,
  note: Omit<KeyNote, 'key'>,
  { key, roll }: Partial<Epoch> = {},
): Uint8Array {
  const offered = key && roll && { epoch: key.epoch, secret: key.secret, warrant: key.warrant, roll };
  return Buffer.concat([headerPrefixOf(room, KEY_NOTE), encode({ ...note, key: offered })]);
}

export function isKeyNote(frame: Uint8Array): boolean {
  return epochOfFrame(frame) === KEY_NOTE;
}

export function openKeyNote(frame: Uint8Array): KeyNote | undefined {
  return decode(keyNoteSchema, frame.subarray(HEADER_PREFIX_BYTES));
}

/** The epoch in a key note, if it is warranted for the room of `current`. */
export function epochIn({ key: offered }: KeyNote, current: RoomKey): Epoch | undefined {
  if (!offered) return undefined;
  const { roll, epoch, secret, warrant } = offered;
  const key = { ...current, epoch, secret, warrant };
  return isRollOf(key, roll) && isWarranted(key) ? { key, roll } : undefined;
}
