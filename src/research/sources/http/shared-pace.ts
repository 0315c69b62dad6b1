/** What a user's processes share about one service: a lock that its requests take, and when the last one ended. */

import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { z } from 'zod';
import { unlessDiskFails } from '../../../files/disk-faults.js';
import { userCache } from '../../../files/user-cache.js';
import { decodeJson, hashOf } from '../../../protocol/codec.js';

/** A lock that its holder has not renewed for this long is taken over, since the holder was killed or stopped. */
const STALE_AFTER_MS = 10_000;

const lastRequestSchema = z.object({
  endedAt: z.number(),
  pauseMs: z.number().describe('How long the service was to be left alone after it.'),
});
export type LastRequest = z.infer<typeof lastRequestSchema>;

export interface Lock {
  readonly last: LastRequest | undefined;
  record(last: LastRequest): void;
  release(): void;
}

/** A cache that cannot be written must not stop research. The process then keeps the pace by itself. */
export const UNSHARED: Lock = { last: undefined, record: () => {}, release: () => {} };

const codeOf = (error: unknown): string | undefined => (error as NodeJS.ErrnoException).code;

/** Undefined while another process has the lock. */
export async function tryLock(service: string): Promise<Lock | undefined> {
  // Loading it adds signal handlers, which a program that asks no service should not get.
  const { default: lockfile } = await import('proper-lockfile');
  const path = userCache('pace', `${hashOf(service).slice(0, 16)}.json`);
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    // A holder that loses its lock has already sent its request, so there is nothing for it to undo.
    const release = lockfile.lockSync(path, { realpath: false, stale: STALE_AFTER_MS, onCompromised: () => {} });
    return {
      last: unlessDiskFails(() => decodeJson(lastRequestSchema, readFileSync(path, 'utf8'))),
      record: (last) => unlessDiskFails(() => writeFileSync(path, JSON.stringify(last))),
      release: () => unlessDiskFails(release),
    };
  } catch (error) {
    if (codeOf(error) === undefined) throw error;
    return codeOf(error) === 'ELOCKED' ? undefined : UNSHARED;
  }
}
