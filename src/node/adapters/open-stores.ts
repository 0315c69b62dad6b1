/** The stores that nodes in this process have open. LevelDB allows no second opening, so a backup reads through these. */
import { existsSync } from 'node:fs';
import { SocietyError } from '../../errors.js';
import { checked } from '../../state/checksum.js';
import { DamagedStore } from '../../state/damage.js';
import type { Disk } from '../../state/disk.js';
import { openLevelDisk } from '../../state/level-disk.js';
import { finishReplacing } from '../../state/leveldb/replace.js';
import { checkDisk } from '../../state/store-format.js';
import { storePathOf } from './home.js';
import { hasLostStore } from './incarnation.js';

export const STORE_GONE = 'its folder is missing or empty';

const opened = new Map<string, Disk>();

/** Opens a home's store for its node. */
export async function openStoreOf(home: string): Promise<Disk> {
  const path = storePathOf(home);
  finishReplacing(path);
  if (hasLostStore(home)) throw new DamagedStore(STORE_GONE);
  const disk = await openLevelDisk(path);
  const close = disk.close.bind(disk);
  opened.set(path, disk);
  disk.close = () => {
    if (opened.get(path) === disk) opened.delete(path);
    return close();
  };
  return disk;
}

/** Every record of a store at one moment, checked. Throws `home_locked` if another process has it open. */
export async function* recordsOf(home: string): AsyncGenerator<readonly [key: string, value: Uint8Array]> {
  const path = storePathOf(home);
  const running = opened.get(path);
  if (running) {
    await running.checkFiles?.();
    for await (const record of running.entries()) {
      checked(...record);
      yield record;
    }
    return;
  }
  finishReplacing(path);
  if (hasLostStore(home))
    throw new SocietyError('storage_failed', `The store ${path} is missing. Restore an earlier backup.`);
  // There is just a key so far.
  if (!existsSync(path)) return;
  const disk = await openLevelDisk(path);
  try {
    // It may be in an earlier format, with no checksums, and is left in it.
    await disk.checkFiles?.();
    await checkDisk(disk);
    yield* disk.entries();
  } finally {
    await disk.close();
  }
}
