/**
 * Tells a home from its copies. The marker is a file that records what the file system says of that file and of the
 * store's folder. A copy has the same text in other files, so the record no longer fits.
 */
import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { homeFailure, OWNER_ONLY, storePathOf, syncFolder } from './home.js';

/** What a store's folder may hold when all its data is gone. */
const NO_DATA = ['LOCK', 'LOG', 'LOG.old', 'lost+found'];

export const isMarker = (name: string): boolean => /^incarnation-[0-9a-f]{16}$/.test(name);

const markersIn = (home: string): string[] =>
  fs.readdirSync(home).flatMap((name) => (isMarker(name) ? join(home, name) : []));

/** A marker is written only once there is a store, so a home that has one and no store has lost it. */
export function hasLostStore(home: string): boolean {
  const store = storePathOf(home);
  if (!fs.existsSync(home) || markersIn(home).length === 0) return false;
  const stats = fs.statSync(store, { throwIfNoEntry: false });
  return !stats || (stats.isDirectory() && fs.readdirSync(store).every((name) => NO_DATA.includes(name)));
}

/** Lets the next start make a new store. */
export function forgetStore(home: string): void {
  for (const path of markersIn(home)) fs.rmSync(path);
}

/** It has no device number and no path, since a remount changes the first and a rename the second. */
const originSchema = z.object({ inode: z.string(), birth: z.string() });
const markerSchema = z.object({ id: z.string(), file: originSchema, store: originSchema });
type Origin = z.infer<typeof originSchema>;

const randomId = (): string => randomBytes(8).toString('hex');
const newMarkerPath = (home: string): string => join(home, `incarnation-${randomId()}`);

function originOf(path: string): Origin {
  const { ino, birthtimeNs } = fs.statSync(path, { bigint: true });
  return { inode: String(ino), birth: String(birthtimeNs) };
}

function isSameFile(path: string, { inode, birth }: Origin): boolean {
  const { ino, birthtimeNs, ctimeNs } = fs.statSync(path, { bigint: true });
  const [isSameInode, isSameBirth] = [String(ino) === inode, String(birthtimeNs) === birth];
  // A file system with no birth times reports zero, or the time of the last change.
  if (birthtimeNs === 0n || birthtimeNs === ctimeNs) return isSameInode;
  // Some Linux mounts number their inodes afresh, but no copy there can set a birth time. Elsewhere a copy can.
  return isSameBirth && (isSameInode || process.platform === 'linux');
}

function idIfGenuine(home: string, path: string): string | undefined {
  const text = fs.readFileSync(path, 'utf8');
  let marker: z.infer<typeof markerSchema>;
  try {
    marker = markerSchema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
  return isSameFile(path, marker.file) && isSameFile(storePathOf(home), marker.store) ? marker.id : undefined;
}

function writeMarker(home: string, id: string): void {
  const path = newMarkerPath(home);
  fs.writeFileSync(path, '', { flag: 'wx', mode: OWNER_ONLY.file });
  const marker = { id, file: originOf(path), store: originOf(storePathOf(home)) };
  fs.writeFileSync(path, `${JSON.stringify(marker)}\n`, { flush: true });
}

/** A text that stays the same until the home is copied or restored. Call it at each start, holding the store's lock. */
export function incarnationOf(home: string): string {
  try {
    const found = markersIn(home);
    const [only] = found;
    const kept = only && found.length === 1 ? idIfGenuine(home, only) : undefined;
    const id = kept ?? randomId();
    // Unpacking over a home keeps the inodes of its files. With a new name at each start, that brings back a second marker.
    if (only && kept) fs.renameSync(only, newMarkerPath(home));
    else {
      writeMarker(home, id);
      for (const path of found) fs.rmSync(path);
    }
    syncFolder(home);
    return id;
  } catch (cause) {
    throw homeFailure(home, cause);
  }
}
