/** Ways to damage a store. Each hits only what LevelDB still needs, and does nothing if the store has no such file. */
import { createHash } from 'node:crypto';
import {
  closeSync,
  existsSync,
  openSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  truncateSync,
  writeSync,
} from 'node:fs';
import { join } from 'node:path';
import { type Manifest, readManifest } from '../../src/state/leveldb/log-file.js';
import { logName, MARK_FILE, parseMark } from '../../src/state/leveldb/synced-mark.js';
import type { Random } from '../../test/sim/random.js';
import { MEMO_PREFIX } from './memos.js';

/** Both end in padding, in which a flipped bit harms nothing. */
const TABLE_FOOTER_BYTES = 48;
const LOG_BLOCK = { bytes: 32_768, paddingBytes: 6 };

/** Returns the name of the file that it hit. */
export type Damage = (store: string, random: Random) => string | undefined;

function manifestOf(store: string): Manifest | undefined {
  return readManifest(readFileSync(join(store, readFileSync(join(store, 'CURRENT'), 'utf8').trim())));
}

function syncedLogOf(store: string): { name: string; bytes: number } | undefined {
  const mark = parseMark(readFileSync(join(store, MARK_FILE)));
  const isNeeded = mark && mark.bytes > 0 && mark.log >= (manifestOf(store)?.firstLog ?? 0);
  return isNeeded ? { name: logName(mark.log), bytes: mark.bytes } : undefined;
}

/** Half of the time it turns one digit of a memo into another, which only a checksum can show. */
function flipBit(path: string, anywhere: number, end: number, random: Random): void {
  const bytes = readFileSync(path).subarray(0, end);
  const digits = [...bytes.toString('latin1').matchAll(new RegExp(`(?<=${MEMO_PREFIX})\\d`, 'g'))];
  const isMemo = digits.length > 0 && random.chance(0.5);
  const [at, bit] = isMemo ? [random.pick(digits).index, 0] : [anywhere, random.between([0, 7])];
  // In place, so that a daemon that has the file open sees it.
  const file = openSync(path, 'r+');
  writeSync(file, Uint8Array.of(bytes.readUInt8(at) ^ (1 << bit)), 0, 1, at);
  closeSync(file);
}

export const flipInTable: Damage = (store, random) => {
  const tables = [...(manifestOf(store)?.tables ?? [])];
  if (tables.length === 0) return undefined;
  const name = `${String(random.pick(tables)).padStart(6, '0')}.ldb`;
  const end = statSync(join(store, name)).size - TABLE_FOOTER_BYTES;
  flipBit(join(store, name), random.between([0, end - 1]), end, random);
  return name;
};

export const flipInLog: Damage = (store, random) => {
  const log = syncedLogOf(store);
  if (!log) return undefined;
  const at = random.between([0, log.bytes - 1]);
  const isPadding = at % LOG_BLOCK.bytes >= LOG_BLOCK.bytes - LOG_BLOCK.paddingBytes;
  flipBit(join(store, log.name), isPadding ? at - LOG_BLOCK.paddingBytes : at, log.bytes, random);
  return log.name;
};

export const halveLog: Damage = (store) => {
  const log = syncedLogOf(store);
  if (log) truncateSync(join(store, log.name), Math.floor(log.bytes / 2));
  return log?.name;
};

export const deleteCurrent: Damage = (store) => {
  rmSync(join(store, 'CURRENT'));
  return 'CURRENT';
};

export const hashOf = (path: string): string => createHash('sha256').update(readFileSync(path)).digest('hex');

/** The hash of each file that holds data, by its name. */
export function dataFilesIn(store: string): Map<string, string> {
  const names = readdirSync(store).filter((name) => /\.(ldb|log)$|^MANIFEST-/.test(name));
  return new Map(names.map((name) => [name, hashOf(join(store, name))]));
}

/** Each repair leaves one. */
export function foldersSetAsideIn(home: string): string[] {
  return readdirSync(home).flatMap((name) => (name.startsWith('store.damaged-') ? join(home, name) : []));
}

export function isSetAside(home: string, name: string, hash: string): boolean {
  return foldersSetAsideIn(home).some(
    (folder) => existsSync(join(folder, name)) && hashOf(join(folder, name)) === hash,
  );
}
