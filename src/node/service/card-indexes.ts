/** Loads each room's card index from its file, and saves it again once enough has changed. */

import { messageOf, SocietyError } from '../../errors.js';
import { atOnce, type Job } from '../../job.js';
import { tagOf } from '../../protocol/room.js';
import type { CardIndex } from '../../rules/knowledge/card-index.js';
import { ifWhole, withChecksum } from '../../state/checksum.js';
import type { Room } from '../room.js';
import type { Host } from '../room-loop.js';
import { randomHex } from '../shared/random.js';
import { inSlices, sliceOf } from '../shared/slices.js';
import { TOPICS } from '../shared/watch.js';
import type { Rooms } from './rooms.js';

const INDEX_FILE = 'words-';
const NAME_BYTES = 8;
const LONGEST_TURN_MS = 200;
/** While a pool grows fast, an index that is loaded only to be saved stays in memory from one save to the next. */
const UNLOAD_AFTER_MS = 30_000;

export type IndexPorts = Pick<Host, 'clock' | 'watch' | 'fileStore'>;

/** In the file store, and apart from the room's own files, so that neither backups nor pruning see it. */
export const searchFolderOf = (room: Room): string => `search-${tagOf(room.id)}`;

function loaded({ fileStore }: IndexPorts, room: Room, options: { keep: boolean }): CardIndex {
  const read = async (file: string): Promise<Uint8Array | undefined> =>
    ifWhole(file, await fileStore.read(`${searchFolderOf(room)}/${file}`, 0, Number.POSITIVE_INFINITY));
  return room.knowledge.pool.load(read, options);
}

/**
 * Calls `read` with each room's index, all up to date at that moment. A card's text may still be in the store, from
 * which a fork can remove it, so `read` must take all that it needs of a card before it returns.
 */
export async function readIndexes<Result>(
  ports: IndexPorts,
  rooms: readonly Room[],
  needs: { withText: boolean },
  read: (indexes: CardIndex[]) => Result,
): Promise<Result> {
  const catchingUp = rooms.map(async (room) => {
    const index = loaded(ports, room, { keep: true });
    await index.loading;
    await inSlices(ports, index.catchUp(needs));
    return index;
  });
  const indexes = await Promise.all(catchingUp);
  for (const index of indexes) atOnce(index.catchUp(needs));
  if (needs.withText) ports.watch.changed(TOPICS.cards);
  return read(indexes);
}

export function readIndex<Result>(
  ports: IndexPorts,
  room: Room,
  needs: { withText: boolean },
  read: (index: CardIndex) => Result,
): Promise<Result> {
  return readIndexes(ports, [room], needs, ([index]) => read(index as CardIndex));
}

/** An index that cannot be saved still serves searches, so a failure is only a warning. */
export async function saveIfDue(node: Host, room: Room): Promise<void> {
  const { fileStore, store, entropy, events } = node;
  const { pool } = room.knowledge;
  await pool.saveIfDue(async () => {
    const index = loaded(node, room, { keep: false });
    await index.loading;
    const packed = await inHalfOfTheTime(node, room, pool.pack(index));
    if (!packed) return;
    // The name is new each time and part of the checksum, so no other file can pass for the one that the store names.
    const [folder, file] = [searchFolderOf(room), INDEX_FILE + randomHex(entropy, NAME_BYTES)];
    const bytes = withChecksum(file, packed.bytes);
    try {
      await fileStore.write(`${folder}/${file}`, 0, bytes);
      await fileStore.sync(`${folder}/${file}`, bytes.length);
    } catch (error) {
      if (!(error instanceof SocietyError)) throw error;
      fileStore.remove(`${folder}/${file}`);
      events.notice('warning', `The card index was not saved, so a restart will rebuild it. ${messageOf(error)}`);
      return;
    }
    if (!room.isOpen) return;
    packed.markSaved(file);
    await store.flush();
    for (const other of await fileStore.list(folder))
      if (other.startsWith(INDEX_FILE) && other !== file) fileStore.remove(`${folder}/${other}`);
  });
}

/**
 * After each pause the job runs for as long as the node's other work took. With one slice at a time it would never
 * catch up with cards that arrive at full speed. Gives nothing if the room closes.
 */
async function inHalfOfTheTime<Result>(
  { clock, watch }: Host,
  room: Room,
  job: Job<Result>,
): Promise<Result | undefined> {
  for (let turnMs = 0; room.isOpen; ) {
    const until = clock.monotonic() + turnMs;
    do {
      const ended = sliceOf(clock, job);
      if (ended) return ended.result;
    } while (clock.monotonic() < until);
    const pausedAt = clock.monotonic();
    await watch.pause(0);
    turnMs = Math.min(LONGEST_TURN_MS, clock.monotonic() - pausedAt);
  }
  return undefined;
}

/** Runs until the node closes, so that the first search of a pool need not index it. */
export async function keepIndexesSaved(node: Host, rooms: Rooms): Promise<void> {
  try {
    const findDue = (): Room | undefined => rooms.all.find(({ knowledge }) => knowledge.pool.isSaveDue);
    for (let due: Room | undefined; ; ) {
      due = await node.watch.until(TOPICS.cards, findDue, { timeoutMs: due && UNLOAD_AFTER_MS });
      await node.watch.pause(0);
      if (due) await saveIfDue(node, due);
      else for (const { knowledge } of rooms.all) knowledge.pool.unloadUnlessKept();
    }
  } catch (error) {
    if (!node.closing.aborted) node.fail(error);
  }
}
