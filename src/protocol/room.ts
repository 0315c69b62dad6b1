/** A room's permanent ID, and the secret that encrypts everything sent within it. */
import { createCipheriv, createDecipheriv, createSecretKey, type KeyObject } from 'node:crypto';
import type { Did } from '../identity/did.js';
import { type Hash, hashOfParts, PROTOCOL_VERSION } from './codec.js';
import { idOf } from './ids.js';
import type { Signed } from './signed.js';

export const SECRET_BYTES = 32;
export const NONCE_BYTES = 12;
const TAG_BYTES = 16;
const EPOCH_BYTES = 4;
export const HEADER_PREFIX_BYTES = TAG_BYTES + EPOCH_BYTES;
const HEADER_BYTES = HEADER_PREFIX_BYTES + NONCE_BYTES;
const MAC_BYTES = 16;
const CIPHER = 'aes-256-gcm';

export interface Origin {
  readonly founder: Did;
  readonly nonce: Uint8Array;
}

export interface RoomKey {
  /** An open room's ID is its name. */
  readonly id: string;
  readonly name: string;
  /** A private room's ID is the hash of this. An open room has none. */
  readonly origin?: Origin;
  /** A room keeps its ID when its secret is replaced. Each secret has the next epoch. */
  readonly epoch: number;
  readonly secret: Uint8Array;
  /** An admin's signature on the secret. The first secret has none. */
  readonly warrant?: {
    readonly roll: Uint8Array;
    readonly sig: Uint8Array;
    /** The digest of the removals that its maker knew. */
    readonly removals?: Hash;
    /** Its maker and the statements that appointed it, unless that is the founder. */
    readonly by?: Did;
    readonly appointments?: readonly Signed[];
  };
}

export function openRoomKey(name: string): RoomKey {
  return { id: name, name, epoch: 0, secret: Buffer.from(hashOfParts('society open room', name), 'hex') };
}

export function roomIdOf({ founder, nonce }: Origin): string {
  return idOf('room', hashOfParts(founder, Buffer.from(nonce).toString('hex')));
}

export function privateRoomKey(key: Omit<RoomKey, 'id'> & Required<Pick<RoomKey, 'origin'>>): RoomKey {
  return { ...key, id: roomIdOf(key.origin) };
}

export function isPrivateRoomId(text: string): boolean {
  return /^room_[0-9a-f]{32}$/.test(text);
}

/** The room's public identifier, for use wherever outsiders can see it. It reveals neither the name nor the secret. */
export function tagOf(roomId: string): string {
  return hashOfParts('society room tag', roomId).slice(0, 2 * TAG_BYTES);
}

export function topicOf(tag: string): string {
  return `/society/${PROTOCOL_VERSION}/${tag}`;
}

export function tagOfFrame(frame: Uint8Array): string {
  return Buffer.from(frame.subarray(0, TAG_BYTES)).toString('hex');
}

/** The epoch in a frame's header. Like the tag, it is plain text, so anyone can read or forge it. */
export function epochOfFrame(frame: Uint8Array): number {
  return frame.length < HEADER_PREFIX_BYTES ? 0 : new DataView(frame.buffer, frame.byteOffset).getUint32(TAG_BYTES);
}

export function headerPrefixOf(roomId: string, epoch: number): Buffer {
  const prefix = Buffer.alloc(HEADER_PREFIX_BYTES);
  prefix.write(tagOf(roomId), 'hex');
  prefix.writeUInt32BE(epoch, TAG_BYTES);
  return prefix;
}

/**
 * Frames are `tag ‖ epoch ‖ nonce ‖ ciphertext ‖ MAC`. The MAC also covers a `route`, which for a direct frame names
 * both ends, so that an outsider cannot pass for a member by repeating what it overheard.
 */
export class Seal {
  readonly #secret: KeyObject;
  readonly #prefix: Buffer;

  constructor({ id, epoch, secret }: RoomKey) {
    this.#secret = createSecretKey(secret);
    this.#prefix = headerPrefixOf(id, epoch);
  }

  close(plain: Uint8Array, route: string, nonce: Uint8Array): Uint8Array {
    const cipher = createCipheriv(CIPHER, this.#secret, nonce).setAAD(Buffer.from(route));
    return Buffer.concat([this.#prefix, nonce, cipher.update(plain), cipher.final(), cipher.getAuthTag()]);
  }

  open(frame: Uint8Array, route: string): Uint8Array | undefined {
    if (frame.length < HEADER_BYTES + MAC_BYTES) return undefined;
    if (!this.#prefix.equals(frame.subarray(0, this.#prefix.length))) return undefined;
    const decipher = createDecipheriv(CIPHER, this.#secret, frame.subarray(this.#prefix.length, HEADER_BYTES));
    decipher.setAAD(Buffer.from(route)).setAuthTag(frame.subarray(-MAC_BYTES));
    const plain = decipher.update(frame.subarray(HEADER_BYTES, -MAC_BYTES));
    try {
      decipher.final();
      return plain;
    } catch {
      return undefined;
    }
  }
}
