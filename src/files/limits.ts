import { SocietyError } from '../errors.js';
import { formatBytes, LIMITS } from '../protocol/limits.js';

export function requireFileWithinLimit(label: string, bytes: number): void {
  if (bytes <= LIMITS.fileBytes) return;
  throw new SocietyError('too_large', `${label} is over the limit of ${formatBytes(LIMITS.fileBytes)}. Split it.`);
}

export function tooManyEntries(label: string): SocietyError {
  const limit = `${LIMITS.entriesPerFolder} entries, whose paths may come to ${formatBytes(LIMITS.manifestBytes)}`;
  return new SocietyError('too_large', `${label} is over a folder's limit of ${limit}. Pack it into an archive.`);
}
