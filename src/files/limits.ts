import { SocietyError } from '../errors.js';
import { formatBytes, LIMITS } from '../protocol/limits.js';

/** Left free for the store, since a node stops if it cannot write that. */
const RESERVED_BYTES = 256 * 2 ** 20;

export function lackOfSpace(freeBytes: number, bytes: number): SocietyError | undefined {
  if (bytes + RESERVED_BYTES <= freeBytes) return undefined;
  const message = `The node's disk has no room for the file, with ${formatBytes(RESERVED_BYTES)} to spare. Free some space, or prune.`;
  return new SocietyError('storage_failed', message);
}

export function requireFileWithinLimit(label: string, bytes: number): void {
  if (bytes <= LIMITS.fileBytes) return;
  throw new SocietyError('too_large', `${label} is over the limit of ${formatBytes(LIMITS.fileBytes)}. Split it.`);
}

export function tooManyEntries(label: string): SocietyError {
  const limit = `${LIMITS.entriesPerFolder} entries, whose paths may come to ${formatBytes(LIMITS.manifestBytes)}`;
  return new SocietyError('too_large', `${label} is over a folder's limit of ${limit}. Pack it into an archive.`);
}
