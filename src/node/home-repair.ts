/** Checks and repairs the store of a home that no node is running in. */
import { existsSync } from 'node:fs';
import { messageOf, SocietyError } from '../errors.js';
import { DamagedStore } from '../state/damage.js';
import { openLevelDisk } from '../state/level-disk.js';
import { readFolder } from '../state/leveldb/folder-reader.js';
import { reserve, whileLocked } from '../state/leveldb/lock.js';
import { finishReplacing, replaceFolder } from '../state/leveldb/replace.js';
import { checkDisk } from '../state/store-format.js';
import { requestAlone } from './adapters/alone-request.js';
import { systemClock } from './adapters/clock.js';
import { systemEntropy } from './adapters/entropy.js';
import { loadIdentity, storePathOf } from './adapters/home.js';
import { forgetStore, hasLostStore } from './adapters/incarnation.js';
import { STORE_GONE } from './adapters/open-stores.js';
import { type Loss, rebuildStore } from './repair/rebuild.js';
import { type Settings, settingsSchema } from './settings.js';

export interface Repair {
  readonly fault: string;
  /** Where the damaged folder is now, if there was one. */
  readonly set_aside?: string;
  readonly lost: readonly string[];
}

type Folder = Awaited<ReturnType<typeof readFolder>>;

async function withFolder<Result>(home: string, task: (folder: Folder) => Promise<Result>): Promise<Result> {
  const path = storePathOf(home);
  finishReplacing(path);
  if (!existsSync(path)) throw new SocietyError('not_found', `There is no store in ${home}. Check --home.`);
  const release = await reserve(path);
  try {
    return await whileLocked(path, async () => task(await readFolder(path)));
  } catch (cause) {
    if (cause instanceof SocietyError) throw cause;
    const message = `Cannot check or repair the store in ${path} (${messageOf(cause)}). Check the disk's space and permissions.`;
    throw new SocietyError('storage_failed', message, { cause });
  } finally {
    release();
  }
}

async function scan(folder: Folder): Promise<{ records: number } | { fault: string }> {
  try {
    return folder.faults[0] ? { fault: folder.faults[0] } : { records: await checkDisk(folder) };
  } catch (error) {
    if (error instanceof DamagedStore) return { fault: error.fault };
    throw error;
  }
}

async function rebuild(
  home: string,
  folder: Folder,
  { fault, settings, isAlone }: { fault: string; settings: Settings; isAlone: boolean },
): Promise<Repair> {
  const owner = { identity: loadIdentity(home), settings, clock: systemClock, entropy: systemEntropy };
  let losses: Loss[] = [];
  const set_aside = await replaceFolder(storePathOf(home), async (path) => {
    const disk = await openLevelDisk(path);
    losses = await rebuildStore(folder, disk, owner).finally(() => disk.close());
    const final = losses.filter(({ isRepairable }) => !isRepairable).map(({ what }) => what);
    if (isAlone || final.length === 0) return;
    throw new DamagedStore(
      fault,
      `No member can return what is lost: ${final.join('; ')}. Nothing in ${storePathOf(home)} was changed. ` +
        'Restore a backup, or run "society-node recover --alone" on this home to go on with what is whole.',
    );
  });
  return { fault, set_aside, lost: losses.map(({ what }) => what) };
}

function isStoreGone(home: string): boolean {
  finishReplacing(storePathOf(home));
  return hasLostStore(home);
}

/** The rooms' secrets went with the store, so members can help only a node that is given its rooms again. */
function startWithoutStore(home: string, { rooms }: Settings): string {
  if (rooms.length === 0)
    throw new DamagedStore(
      STORE_GONE,
      `Put ${storePathOf(home)} back, or restore a backup. Or else give the node its rooms' invites, so that members ` +
        'return what they have, or run "society-node recover --alone" on this home to start empty.',
    );
  forgetStore(home);
  return `The store ${storePathOf(home)} was missing or empty. This node starts with a new one, and has only what the members of its rooms return.`;
}

/** Changes nothing. */
export const scanHome = async (home: string): ReturnType<typeof scan> =>
  isStoreGone(home) ? { fault: STORE_GONE } : withFolder(home, scan);

/** Refuses, and changes nothing, if it would lose what no member can return. Resolves to a notice for the operator. */
export async function repairHome(home: string, damage: DamagedStore, settings: Settings): Promise<string> {
  if (isStoreGone(home)) return startWithoutStore(home, settings);
  const { fault, set_aside, lost } = await withFolder(home, (folder) =>
    rebuild(home, folder, { fault: damage.fault, settings, isAlone: false }),
  );
  const outcome = lost.length > 0 ? `Members are asked for what it lacks: ${lost.join('; ')}.` : 'Nothing was lost.';
  return `The store was damaged (${fault}), and has been rebuilt. ${outcome} The damaged files are kept in ${set_aside}.`;
}

/** Keeps what is whole, whatever is lost. If the store is not damaged, it has the next start wait for no member instead. */
export async function recoverHome(home: string): Promise<Repair | undefined> {
  if (isStoreGone(home)) {
    forgetStore(home);
    return { fault: STORE_GONE, lost: ['every room, chain, mission and card'] };
  }
  return withFolder(home, async (folder) => {
    const found = await scan(folder);
    if ('fault' in found)
      return rebuild(home, folder, { fault: found.fault, settings: settingsSchema.parse({}), isAlone: true });
    requestAlone(home);
    return undefined;
  });
}
