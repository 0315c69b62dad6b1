import { createPrivateKey, createPublicKey, type KeyObject, sign, verify } from 'node:crypto';
import { promisify } from 'node:util';
import QuickLRU from 'quick-lru';
import { count } from '../counts.js';
import { type Did, didOf, publicKeyOf } from './did.js';
import { loadSodium } from './sodium.js';

export const SEED_BYTES = 32;
const SIGNATURE_BYTES = 64;

// The fixed DER headers of RFC 8410, which is how `node:crypto` takes raw ed25519 keys.
const PKCS8_HEADER = Buffer.from('302e020100300506032b657004220420', 'hex');
const SPKI_HEADER = Buffer.from('302a300506032b6570032100', 'hex');

/** One ed25519 key: the node's DID, its signature and its libp2p peer ID. */
export class Identity {
  readonly did: Did;
  readonly #seed: Uint8Array;
  readonly #key: KeyObject;
  readonly #sodiumKey: Uint8Array;

  constructor(seed: Uint8Array) {
    this.#seed = seed;
    this.#key = createPrivateKey({ key: Buffer.concat([PKCS8_HEADER, seed]), format: 'der', type: 'pkcs8' });
    const publicKey = createPublicKey(this.#key).export({ format: 'der', type: 'spki' }).subarray(SPKI_HEADER.length);
    this.#sodiumKey = Uint8Array.of(...seed, ...publicKey);
    this.did = didOf(publicKey);
  }

  /** Returns the secret seed. It is kept in a private field, so that logging an identity does not print it. */
  exportSeed(): Uint8Array {
    return Uint8Array.from(this.#seed);
  }

  /** Ed25519 is deterministic, so both libraries give the same bytes. */
  sign(message: Uint8Array): Uint8Array {
    count('signatures');
    const sodium = loadSodium();
    if (!sodium) return sign(null, message, this.#key);
    const signature = Buffer.alloc(SIGNATURE_BYTES);
    sodium.crypto_sign_detached(signature, message, this.#sodiumKey);
    return signature;
  }
}

interface VerifyingKey {
  readonly raw: Uint8Array;
  readonly key: KeyObject;
}

/** Validating a key costs as much as verifying twenty signatures, so valid and invalid keys are both cached. */
const verifyingKeys = new QuickLRU<string, VerifyingKey | null>({ maxSize: 4096 });

function verifyingKeyOf(did: string): VerifyingKey | null {
  let known = verifyingKeys.get(did);
  if (known === undefined) {
    const raw = publicKeyOf(did);
    known = raw
      ? { raw, key: createPublicKey({ key: Buffer.concat([SPKI_HEADER, raw]), format: 'der', type: 'spki' }) }
      : null;
    verifyingKeys.set(did, known);
  }
  return known;
}

export function hasSoundKey(did: string): boolean {
  return verifyingKeyOf(did) !== null;
}

/**
 * Every member must give the same answer, which is that of `node:crypto`. libsodium checks the same equation but refuses
 * more: a signature whose R is the neutral point. So it can settle that a signature is good, but not that it is bad.
 */
export function isSignedBy(did: string, message: Uint8Array, signature: Uint8Array): boolean {
  count('checks');
  const known = verifyingKeyOf(did);
  if (!known || signature.length !== SIGNATURE_BYTES) return false;
  const { raw, key } = known;
  return loadSodium()?.crypto_sign_verify_detached(signature, message, raw) || verify(null, message, key, signature);
}

export type CheckSignature = (...signed: Parameters<typeof isSignedBy>) => Promise<boolean>;

/** The same answer from the thread pool, on which only `node:crypto` can run. */
export const checkSignature: CheckSignature = async (did, message, signature) => {
  count('checks');
  const known = verifyingKeyOf(did);
  return known !== null && promisify(verify)(null, message, known.key, signature);
};
