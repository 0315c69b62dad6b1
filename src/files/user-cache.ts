/** What all of a user's nodes share and can make again: the local models, and the indexes of folders. */
import { mkdirSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { homedir } from 'node:os';
import { isAbsolute, join } from 'node:path';

/** A path in the cache. Nothing is created. The XDG specification says to ignore a relative XDG_CACHE_HOME. */
export function userCache(...names: string[]): string {
  const given = process.env.XDG_CACHE_HOME ?? '';
  return join(isAbsolute(given) ? given : join(homedir(), '.cache'), 'society-node', ...names);
}

/** A sandbox can hide only what exists, and a command must not get to create the cache and fill it. */
export function existingUserCache(): string {
  try {
    mkdirSync(userCache(), { recursive: true, mode: 0o700 });
  } catch {
    // Then a command of this user cannot create it either.
  }
  return userCache();
}

/** Creates a folder that only the user can enter, since an index holds the words of private documents. */
export async function makePrivateFolder(path: string): Promise<string> {
  await mkdir(path, { recursive: true, mode: 0o700 });
  return path;
}
