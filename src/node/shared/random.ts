import type { Entropy } from '../ports/index.js';

export const randomHex = (entropy: Entropy, bytes: number): string => Buffer.from(entropy.bytes(bytes)).toString('hex');

export const randomUint32 = (entropy: Entropy): number => Buffer.from(entropy.bytes(4)).readUInt32BE();

/** In [0, 1). */
export const randomShare = (entropy: Entropy): number => randomUint32(entropy) / 2 ** 32;
