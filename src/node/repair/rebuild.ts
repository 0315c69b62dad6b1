/** Builds a new store from what still checks in a damaged one, and says what is lost and whether a member may have it. */
import { z } from 'zod';
import { bytesSchema, decode, safeParse } from '../../protocol/codec.js';
import { counted } from '../../protocol/counted.js';
import { tagOf } from '../../protocol/room.js';
import { type KeyRange, overlaps } from '../../state/damage.js';
import type { Disk, ReadableDisk } from '../../state/disk.js';
import { type RoomRecord, RoomRecords, spareKeyOf } from '../../state/room-records.js';
import { Store } from '../../state/store.js';
import { commitKey } from '../../state/tails.js';
import { RoomInventory, takeInventory, WholeRecords } from './inventory.js';
import { type Owner, RoomReplay } from './replay.js';

export interface Loss {
  /** Such as `chain_… from commit 4 on`. */
  readonly what: string;
  /** Whether the node can go on: a member may have it, or no work depends on it. */
  readonly isRepairable: boolean;
}

/** The part of a room's record without which it cannot be opened. */
const roomSchema = z.object({ key: z.object({ id: z.string(), name: z.string(), secret: bytesSchema }) });

function recordOf(from: WholeRecords, tag: string): RoomRecord | undefined {
  const copies = [`rooms/${tag}`, spareKeyOf(tag)].map((key) => from.record<RoomRecord>(key));
  return copies.find((copy) => copy && safeParse(roomSchema, copy).success && tagOf(copy.key.id) === tag);
}

/** Every commit names its room. */
function roomNamedIn(from: WholeRecords, tag: string, { logs }: RoomInventory): string | undefined {
  const schema = z.object({ room: z.string() });
  for (const log of logs.keys()) {
    const body = from.record<{ body?: Uint8Array }>(`${tag}/commits/${commitKey(log, 0)}`)?.body;
    const room = body && decode(schema, body)?.room;
    if (room !== undefined && tagOf(room) === tag) return room;
  }
  return undefined;
}

async function replayRoom(
  replay: RoomReplay,
  { blobs, logs, cards, damaged }: RoomInventory,
  pruned: ReadonlySet<string>,
): Promise<string[]> {
  const lost: string[] = [];
  let lostBlobs = 0;
  for (const cid of blobs) if (!(await replay.blob(cid))) lostBlobs++;
  for (const [log, last] of logs) if (!pruned.has(log)) lost.push(...(await replay.log(log, last)));
  const lostCards = cards.filter((id) => replay.losesCard(id, pruned)).length;
  if (lostCards > 0) lost.push(counted(lostCards, 'card'));
  if (lostBlobs > 0) lost.push(counted(lostBlobs, 'blob'));
  if (damaged > 0) lost.push(counted(damaged, 'other record'));
  return lost;
}

/**
 * `from` is only read, and `to` must be empty. `gaps` are the keys among which records may have vanished with no trace.
 * A node that starts on `to` counts as restored, so it asks its members for the rest before it writes.
 */
export async function rebuildStore(
  damagedDisk: ReadableDisk & { readonly gaps?: readonly KeyRange[] },
  to: Disk,
  owner: Owner,
): Promise<Loss[]> {
  const { gaps = [] } = damagedDisk;
  const from = await WholeRecords.of(damagedDisk);
  const store = new Store(to, { dirtied() {}, failed() {} });
  const records = new RoomRecords(store);
  const { rooms, damaged } = await takeInventory(from, store);
  for (const [key] of await store.scan('rooms/')) {
    const tag = key.slice('rooms/'.length);
    rooms.set(tag, rooms.get(tag) ?? new RoomInventory());
    store.put(key, undefined);
  }

  const losses: Loss[] = [];
  let hasMembers = false;
  for (const [tag, inventory] of rooms) {
    const record = recordOf(from, tag);
    const id = record?.key.id ?? roomNamedIn(from, tag, inventory);
    if (id === undefined) {
      // A flipped bit in a key makes up a tag. The room that the record came from misses it.
      if (inventory.logs.size + inventory.blobs.size + inventory.damaged > 1)
        losses.push({ what: 'a whole room', isRepairable: false });
      continue;
    }
    const replay = new RoomReplay(from, store, id, owner);
    const pruned = await replay.prunedLogs();
    const lost = await replayRoom(replay, inventory, pruned);
    if (!record) {
      losses.push({ what: `the key of the room ${id}, which must be joined again`, isRepairable: false });
      continue;
    }
    // The write that noted the first member may be among those lost.
    const founder = record.key.origin?.founder ?? owner.identity.did;
    const isShared = record.hasHadMembers || replay.hasOtherWriters || founder !== owner.identity.did;
    records.put({ ...record, hasHadMembers: isShared });
    hasMembers ||= isShared;
    if (isShared) await replay.keepGaps(inventory, pruned);
    if (inventory.logs.size > 0 && gaps.some((gap) => overlaps(gap, `${tag}/`))) lost.push('perhaps other work');
    if (lost.length > 0) losses.push({ what: `in "${record.key.name}", ${listOf(lost)}`, isRepairable: isShared });
  }
  if (gaps.length > 0 && losses.length === 0) losses.push({ what: 'perhaps some work', isRepairable: hasMembers });
  if (damaged > 0) losses.push({ what: `${counted(damaged, 'record')} of the node's own`, isRepairable: true });
  records.markRestored();
  await store.flush();
  return losses;
}

const LISTED = 5;

function listOf(items: readonly string[]): string {
  const more = items.length - LISTED;
  return more > 1 ? `${items.slice(0, LISTED).join(', ')} and ${more} more` : items.join(', ');
}
