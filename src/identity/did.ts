import { Point } from '@noble/ed25519';
import { base58btc } from 'multiformats/bases/base58';
import { z } from 'zod';

export { shortDid } from './names.js';

export type Did = `did:society:${string}`;

const PREFIX = 'did:society:';
const ED25519_MULTICODEC = Uint8Array.of(0xed, 0x01);
const DID_PATTERN = /^did:society:z6Mk[1-9A-HJ-NP-Za-km-z]{44}$/;

/** Checks the format only. The key itself is validated when its first signature is verified. */
export const didSchema = z
  .string()
  .regex(DID_PATTERN, 'expected a DID such as did:society:z6Mk…') as unknown as z.ZodType<Did, string>;

export function didOf(publicKey: Uint8Array): Did {
  return `${PREFIX}${base58btc.encode(Buffer.concat([ED25519_MULTICODEC, publicKey]))}`;
}

/**
 * The public key in a DID, or undefined if it is non-canonical, small-order or mixed-order. Verifiers disagree about
 * such keys, and under some of them every message verifies, so they are not accepted as identities.
 */
export function publicKeyOf(did: string): Uint8Array | undefined {
  if (!DID_PATTERN.test(did)) return undefined;
  const key = base58btc.decode(did.slice(PREFIX.length)).subarray(ED25519_MULTICODEC.length);
  try {
    const point = Point.fromBytes(key);
    return didOf(key) === did && !point.isSmallOrder() && point.isTorsionFree() ? key : undefined;
  } catch {
    return undefined;
  }
}
