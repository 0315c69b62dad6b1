import { randomFillSync } from 'node:crypto';
import type { Entropy } from '../ports/index.js';

/** Every act and frame takes a nonce, and a call into OpenSSL costs more than the few bytes it gives. */
const pool = new Uint8Array(4096);
let used = pool.length;

export const systemEntropy: Entropy = {
  bytes(length) {
    if (length > pool.length) return randomFillSync(new Uint8Array(length));
    if (used + length > pool.length) {
      randomFillSync(pool);
      used = 0;
    }
    const bytes = pool.slice(used, used + length);
    // Some of these become secrets, which should not linger here.
    pool.fill(0, used, used + length);
    used += length;
    return bytes;
  },
};
