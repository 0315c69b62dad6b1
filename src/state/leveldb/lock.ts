/** Holds the lock of a LevelDB folder without opening the database, which would change the folder. */
import { link, mkdir, mkdtemp, rm, stat, symlink, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { SocietyError } from '../../errors.js';

export function locked(path: string): SocietyError {
  return new SocietyError('home_locked', `Another node is already using ${path}. Stop it, or use a different home.`);
}

export const isLockedError = (error: unknown): boolean =>
  (error as { cause?: { code?: string } }).cause?.code === 'LEVEL_LOCKED';

/** A second open in one process must never reach LevelDB: in failing, it would release the lock of the first. */
const heldInThisProcess = new Set<string>();

/** By inode, because one folder can have many paths. */
async function identityOf(path: string): Promise<string> {
  const { dev, ino } = await stat(path, { bigint: true });
  return `${dev}:${ino}`;
}

/** Makes the folder if need be, and keeps the rest of this process out of it. Returns what lets it in again. */
export async function reserve(path: string): Promise<() => void> {
  await mkdir(path, { recursive: true, mode: 0o700 });
  const folder = await identityOf(path);
  if (heldInThisProcess.has(folder)) throw locked(path);
  heldInThisProcess.add(folder);
  return () => heldInThisProcess.delete(folder);
}

/** Node cannot lock a file, so an empty database does it, whose lock file is a link to this one. Call `reserve` first. */
export async function whileLocked<Result>(path: string, task: () => Promise<Result>): Promise<Result> {
  const { Level } = await import('level');
  const lock = resolve(path, 'LOCK');
  await writeFile(lock, '', { flag: 'a' });
  const holder = await mkdtemp(`${resolve(path)}.lock-`);
  try {
    const alias = join(holder, 'LOCK');
    await link(lock, alias).catch(() => symlink(lock, alias));
    const db = new Level(holder);
    await db.open().catch((error: unknown) => Promise.reject(isLockedError(error) ? locked(path) : error));
    try {
      // Another process may have repaired the store meanwhile, and so have put a new folder here.
      if ((await identityOf(lock)) !== (await identityOf(alias))) throw locked(path);
      return await task();
    } finally {
      await db.close();
    }
  } finally {
    await rm(holder, { recursive: true, force: true });
  }
}
