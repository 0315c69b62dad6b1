/**
 * Key rotation for a private room. The founder signs the epoch number, a hash of the new secret and a hash of the
 * member list (`roll`). That signature (`warrant`) is sent with the secret, so any member can forward a new key but
 * none can forge one.
 */
import { z } from 'zod';
import { type Did, didSchema } from '../identity/did.js';
import type { Identity } from '../identity/identity.js';
import { bytesSchema, decode, encode, hashOf, hashOfParts } from './codec.js';
import { BOUNDS } from './limits.js';
import { epochOfFrame, HEADER_PREFIX_BYTES, headerPrefixOf, type RoomKey, SECRET_BYTES } from './room.js';
import { isAuthentic, signOne } from './signed.js';

/** A reserved epoch number. In a frame's header it marks a key note: a message that delivers a new room key. */
const KEY_NOTE = 0xffff_ffff;

const bytesOf = (length: number) => bytesSchema.refine((bytes) => bytes.length === length);

export const epochShape = {
  epoch: z.uint32().max(KEY_NOTE - 1),
  secret: bytesOf(SECRET_BYTES),
  warrant: z.object({ roll: bytesOf(32), sig: bytesOf(64) }).optional(),
};
export const rollSchema = z.array(didSchema).max(BOUNDS.rememberedMembers);
const keyNoteSchema = z.object({ ...epochShape, roll: rollSchema });

/** A room key and the members entitled to it. The first epoch has no member list, and an invite carries none. */
export interface Epoch {
  readonly key: RoomKey;
  readonly roll?: readonly Did[];
}

const digestOf = (roll: readonly Did[]): Buffer => Buffer.from(hashOfParts(...roll), 'hex');

function statementOf({ epoch, secret }: Pick<RoomKey, 'epoch' | 'secret'>, roll: Uint8Array): Uint8Array {
  return encode({ epoch, secret: hashOf(secret), roll });
}

export function nextEpoch(founder: Identity, last: RoomKey, secret: Uint8Array, roll: readonly Did[]): Epoch {
  const key = { ...last, epoch: last.epoch + 1, secret };
  const { sig } = signOne(founder, 'epoch', key.id, statementOf(key, digestOf(roll)));
  return { key: { ...key, warrant: { roll: digestOf(roll), sig } }, roll };
}

/** Whether the founder signed this key. The first key needs no signature, because it replaces no other. */
export function isWarranted(key: RoomKey): boolean {
  const { id, origin, epoch, warrant } = key;
  if (!origin || !warrant) return epoch === 0 && !warrant;
  const signed = { body: statementOf(key, warrant.roll), path: new Uint8Array(), sig: warrant.sig };
  return isAuthentic(signed, origin.founder, 'epoch', id);
}

export function isRollOf({ warrant }: RoomKey, roll: readonly Did[]): boolean {
  return warrant !== undefined && digestOf(roll).equals(warrant.roll);
}

/**
 * Whether `key` replaces `other`. A founder restored from a backup can sign two secrets for one epoch, so the secret's
 * bytes break the tie in the same way on every member.
 */
export function supersedes(key: RoomKey, other: RoomKey): boolean {
  return key.epoch > 0 && (key.epoch - other.epoch || Buffer.compare(key.secret, other.secret)) > 0;
}

/** Proves to members that an agent held the secret. It is bound to the agent and the secret, so nobody can reuse it. */
export function enrolmentProof({ secret }: RoomKey, agent: Did): string {
  return hashOfParts('society enrolment', Buffer.from(secret).toString('hex'), agent);
}

/**
 * A key note is not encrypted with the room key, which its recipient lacks. Send it only over a direct connection to
 * that peer, where the transport encrypts it.
 */
export function encodeKeyNote({ id, epoch, secret, warrant }: RoomKey, roll: readonly Did[]): Uint8Array {
  return Buffer.concat([headerPrefixOf(id, KEY_NOTE), encode({ epoch, secret, warrant, roll })]);
}

export function isKeyNote(frame: Uint8Array): boolean {
  return epochOfFrame(frame) === KEY_NOTE;
}

/** The epoch in a key note, if it is the founder's and replaces `current`. */
export function openKeyNote(frame: Uint8Array, current: RoomKey): Epoch | undefined {
  const note = decode(keyNoteSchema, frame.subarray(HEADER_PREFIX_BYTES));
  if (!note) return undefined;
  const { roll, epoch, secret, warrant } = note;
  const key = { ...current, epoch, secret, warrant };
  return supersedes(key, current) && isRollOf(key, roll) && isWarranted(key) ? { key, roll } : undefined;
}
