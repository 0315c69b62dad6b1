/**
 * A folder's listing, which is reused while the folder is known not to have changed.
 *
 * Only Linux on a local disk can tell that: it queues a change's event before the change returns. macOS and Windows
 * deliver events later, and a network or FUSE disk has none for changes made elsewhere. There, every call lists.
 */
import { type FSWatcher, statfsSync, statSync, watch } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import type { Skipped } from '../record.js';
import { listDocuments, type Stamped } from './listing.js';

/** The magic numbers that statfs gives. */
const LOCAL_DISKS = Object.values({
  ext: 0xef53,
  xfs: 0x58465342,
  btrfs: 0x9123683e,
  zfs: 0x2fc12fc1,
  f2fs: 0xf2f52010,
  tmpfs: 0x01021994,
  overlay: 0x794c7630,
});
/** In the whole process. The user's other programs draw on the same limit, which can be as low as 8,192. */
const MAX_WATCHERS = 2_000;
/** Frees the watchers of a source that is no longer used, and bounds how long a write through mmap goes unseen. */
const WATCH_FOR_MS = 5 * 60_000;

export interface Listing {
  readonly files: readonly Stamped[];
  readonly skipped: readonly Skipped[];
}

const watches = new Set<Watch>();
let watcherCount = 0;

/** A process has one queue of events, and Node does not say when it overflows. So one folder's event ends every watch. */
function endAll(): void {
  for (const one of watches) one.end();
}

/** Differs if the path has come to mean another folder, as when a link or a parent is replaced. */
function identityOf(path: string): string | undefined {
  try {
    const { dev, ino } = statSync(path);
    return `${dev} ${ino}`;
  } catch {
    return undefined;
  }
}

/** Lasts until the first change. It does not keep the process alive. */
class Watch {
  readonly #watchers: FSWatcher[] = [];
  readonly #expiry = setTimeout(() => this.end(), WATCH_FOR_MS).unref();
  readonly #identity: string | undefined;

  constructor(private readonly root: string) {
    this.#identity = identityOf(root);
    watches.add(this);
  }

  add(folder: string): void {
    if (!watches.has(this)) return;
    try {
      if (
        process.platform === 'linux' &&
        watcherCount < MAX_WATCHERS &&
        LOCAL_DISKS.includes(statfsSync(folder).type)
      ) {
        this.#watchers.push(watch(folder, { persistent: false }, endAll).on('error', endAll));
        watcherCount++;
        return;
      }
    } catch {
      // The system is out of watchers, or the folder cannot be read. Listing it each time is still right.
    }
    this.end();
  }

  async isUnchanged(): Promise<boolean> {
    // Between two immediates the event loop polls, and so delivers every event that is queued by now.
    await setImmediate();
    await setImmediate();
    return watches.has(this) && identityOf(this.root) === this.#identity;
  }

  end(): void {
    watches.delete(this);
    clearTimeout(this.#expiry);
    watcherCount -= this.#watchers.length;
    for (const watcher of this.#watchers.splice(0)) watcher.close();
  }
}

export class WatchedListing {
  #last?: { readonly listing: Listing; readonly watch: Watch };

  constructor(private readonly root: string) {}

  /** The folder as it is now. The same object as before, if nothing has changed. */
  async current(signal?: AbortSignal): Promise<Listing> {
    const last = this.#last;
    if (last && (await last.watch.isUnchanged())) return last.listing;
    last?.watch.end();
    const watch = new Watch(this.root);
    const skipped: Skipped[] = [];
    try {
      const onFolder = (path: string): void => watch.add(path);
      const files = await listDocuments(this.root, (file) => skipped.push(file), { signal, onFolder });
      // A write through a link in another folder raises no event in this one.
      if (files.some(({ hasHardLinks }) => hasHardLinks)) watch.end();
      this.#last = { listing: { files, skipped }, watch };
      return this.#last.listing;
    } catch (error) {
      watch.end();
      throw error;
    }
  }
}
