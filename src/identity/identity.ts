import { createPrivateKey, createPublicKey, type KeyObject, sign, verify } from 'node:crypto';
import QuickLRU from 'quick-lru';
import { count } from '../counts.js';
import { type Did, didOf, publicKeyOf } from './did.js';

export const SEED_BYTES = 32;

// The fixed DER headers of RFC 8410, which is how `node:crypto` takes raw ed25519 keys.
const PKCS8_HEADER = Buffer.from('302e020100300506032b657004220420', 'hex');
const SPKI_HEADER = Buffer.from('302a300506032b6570032100', 'hex');

/** One ed25519 key: the node's DID, its signature and its libp2p peer ID. */
export class Identity {
  readonly did: Did;
  readonly #seed: Uint8Array;
  readonly #key: KeyObject;

  constructor(seed: Uint8Array) {
    this.#seed = seed;
    this.#key = createPrivateKey({ key: Buffer.concat([PKCS8_HEADER, seed]), format: 'der', type: 'pkcs8' });
    this.did = didOf(createPublicKey(this.#key).export({ format: 'der', type: 'spki' }).subarray(SPKI_HEADER.length));
  }

  /** Returns the secret seed. It is kept in a private field, so that logging an identity does not print it. */
  exportSeed(): Uint8Array {
    return Uint8Array.from(this.#seed);
  }

  sign(message: Uint8Array): Uint8Array {
    count('signatures');
    return sign(null, message, this.#key);
  }
}

/** Validating a key costs as much as verifying twenty signatures, so valid and invalid keys are both cached. */
const verifyingKeys = new QuickLRU<string, KeyObject | null>({ maxSize: 4096 });

function verifyingKeyOf(did: string): KeyObject | null {
  let key = verifyingKeys.get(did);
  if (key === undefined) {
    const raw = publicKeyOf(did);
    key = raw ? createPublicKey({ key: Buffer.concat([SPKI_HEADER, raw]), format: 'der', type: 'spki' }) : null;
    verifyingKeys.set(did, key);
  }
  return key;
}

export function hasSoundKey(did: string): boolean {
  return verifyingKeyOf(did) !== null;
}

/** The only verifier in the project: two of them would disagree on crafted signatures. */
export function isSignedBy(did: string, message: Uint8Array, signature: Uint8Array): boolean {
  count('checks');
  const key = verifyingKeyOf(did);
  return key !== null && verify(null, message, key, signature);
}
