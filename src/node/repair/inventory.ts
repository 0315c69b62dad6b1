/** The first half of a rebuild: copies the records that are whole and cannot be rebuilt, and lists the logs and blobs. */
import { decodeTrusted } from '../../protocol/codec.js';
import type { LogId } from '../../protocol/ids.js';
import { FORMAT_KEY, ifWhole } from '../../state/checksum.js';
import type { ReadableDisk } from '../../state/disk.js';
import type { Base } from '../../state/log-snapshots.js';
import type { Store } from '../../state/store.js';
import { checksumRule, formatOf, MIGRATED_KEY } from '../../state/store-format.js';
import { listingsIn, type TailRecord } from '../../state/tails.js';

/** The tables of a room that replaying its logs writes again. A table that is not named here is copied. */
const REBUILT = new Set([
  ...['heads', 'digests', 'tails', 'acts', 'replay', 'snapshots', 'summaries', 'missions', 'mentions', 'blobs'],
  ...[
    'verdicts',
    'parked',
    'parked-details',
    'usage',
    'charged',
    'card-steps',
    'card-logs',
    'card-journal',
    'prune-logs',
    'spare',
    'unread',
    'bases',
    'next-bases',
    'log-snapshots',
    'gaps',
  ],
]);
const TAG = /^[0-9a-f]{32}$/;
const BATCH_BYTES = 4 * 2 ** 20;

export class RoomInventory {
  /** The number of the last commit that each log is known to have had. */
  readonly logs = new Map<LogId, number>();
  /** The key of each whole commit, by its log, including those that an earlier repair kept as orphans. */
  readonly commitKeys = new Map<LogId, string[]>();
  readonly blobs = new Set<string>();
  readonly cards: string[] = [];
  /** How many of its records failed their checksums and cannot be rebuilt. Commits and blobs are counted apart. */
  damaged = 0;

  noteKey(log: string, key: string): void {
    const keys = this.commitKeys.get(log as LogId);
    if (keys) keys.push(key);
    else this.commitKeys.set(log as LogId, [key]);
  }

  noteCommit(log: string, seq: number): void {
    this.logs.set(log as LogId, Math.max(seq, this.logs.get(log as LogId) ?? 0));
  }

  /** In format 1, damage can make the record anything. */
  noteTails(key: string, record: TailRecord | undefined): void {
    for (const [log, , last] of listingsIn(key, Array.isArray(record) ? record : [])) this.noteCommit(log, last ?? 0);
  }
}

/** The records of a damaged store that pass their checksums. In format 1 all do, so one may still not decode. */
export class WholeRecords {
  private constructor(
    readonly disk: ReadableDisk,
    private readonly hasChecksum: (key: string) => boolean,
  ) {}

  static async of(disk: ReadableDisk): Promise<WholeRecords> {
    const format = formatOf(disk);
    if (format !== undefined) return new WholeRecords(disk, checksumRule(disk, format));
    // The record of the format is lost too. One good checksum shows that there are checksums.
    for await (const [key, stored] of disk.entries())
      if (key !== FORMAT_KEY && ifWhole(key, stored)) return new WholeRecords(disk, checksumRule(disk, 2));
    return new WholeRecords(disk, checksumRule(disk, 1));
  }

  bytes(key: string, stored = this.disk.get(key)): Uint8Array | undefined {
    return stored && this.hasChecksum(key) ? ifWhole(key, stored) : stored;
  }

  record<Value>(key: string): Value | undefined {
    const bytes = this.bytes(key);
    try {
      return bytes && decodeTrusted<Value>(bytes);
    } catch {
      return undefined;
    }
  }
}

/** Flushes a store whenever a batch's worth has been put, so that a large one is not held in memory. */
export function batching(store: Store): (bytes: number) => Promise<void> {
  let pending = 0;
  return async (bytes) => {
    pending += bytes;
    if (pending < BATCH_BYTES) return;
    pending = 0;
    await store.flush();
  };
}

/** By each room's tag. `damaged` counts the records that belong to no room. */
export async function takeInventory(
  from: WholeRecords,
  to: Store,
): Promise<{ rooms: Map<string, RoomInventory>; damaged: number }> {
  const rooms = new Map<string, RoomInventory>();
  const outside = new RoomInventory();
  const wrote = batching(to);
  for await (const [key, stored] of from.disk.entries()) {
    if (key === FORMAT_KEY || key === MIGRATED_KEY) continue;
    const [tag = '', kind = '', name = '', more = ''] = key.split('/');
    const table = TAG.test(tag) ? kind : undefined;
    const room = table === undefined ? outside : (rooms.get(tag) ?? new RoomInventory());
    if (room !== outside) rooms.set(tag, room);

    const value = from.bytes(key, stored);
    if (value && (table === 'commits' || table === 'orphans')) room.noteKey(name, key);
    if (table === 'chunks' || table === 'blobs') room.blobs.add(name);
    else if (table === 'cards') room.cards.push(name);
    else if (table === 'commits') room.noteCommit(name, (value && Number(more)) || 0);
    else if (table === 'orphans') room.noteCommit(name, 0);
    else if (table === 'heads' && value) room.noteCommit(more, from.record<{ seq?: number }>(key)?.seq ?? 0);
    else if (table === 'bases' && value) room.noteCommit(name, from.record<Base>(key)?.head.seq ?? 0);
    else if (table === 'tails' && value) room.noteTails(name, from.record<TailRecord>(key));
    else if (table !== undefined && REBUILT.has(table)) continue;
    else if (value) to.put(key, value);
    else room.damaged++;
    await wrote(table === 'chunks' || table === 'commits' ? 0 : stored.length);
  }
  return { rooms, damaged: outside.damaged };
}
