import { randomFillSync } from 'node:crypto';
import type { Entropy } from '../ports/index.js';

/** Every act and frame takes a nonce, and each call into OpenSSL has a fixed cost, so bytes are fetched in bulk. */
let pool = new Uint8Array();

export const systemEntropy: Entropy = {
  bytes(length) {
    if (length > pool.length) pool = randomFillSync(new Uint8Array(Math.max(length, 4096)));
    const bytes = pool.slice(0, length);
    // Some of these bytes become secrets, so the pool's copy is erased.
    pool = pool.fill(0, 0, length).subarray(length);
    return bytes;
  },
};
