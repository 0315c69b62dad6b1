import { statfs } from 'node:fs/promises';

/** Infinite where the file system does not say. */
export function freeBytesAt(path: string): Promise<number> {
  return statfs(path).then(
    ({ bavail, bsize, blocks }) => (blocks > 0 ? bavail * bsize : Number.POSITIVE_INFINITY),
    () => Number.POSITIVE_INFINITY,
  );
}
