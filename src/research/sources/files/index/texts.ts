/** The records that were read from each file, kept so that a file is parsed once for each change. */
import { setTimeout } from 'node:timers/promises';
import type { SourceRecord } from '../../record.js';
import { readRecords } from '../document.js';
import { READERS_VERSION } from '../formats.js';
import type { Stamped } from '../listing.js';
import type { Pacer } from '../pacer.js';
import { type CacheFolder, nameFor } from './cache-folder.js';

/** How finely disks tell the time of a change: FAT to two seconds, and the others to a tick of the kernel's clock. */
const COARSE_TICK_MS = 2_000;
const FINE_TICK_MS = 20;

type Records = readonly SourceRecord[];

const versionOf = ({ id, stamp }: Stamped): string => `${READERS_VERSION} ${stamp} ${id}`;

/** A second write within one tick can leave the stamp as it is. A file that is read after the tick has both writes. */
async function tickPassed({ stamp: [, , , ctimeMs] }: Stamped): Promise<void> {
  const tickMs = ctimeMs % 1_000 === 0 ? COARSE_TICK_MS : FINE_TICK_MS;
  const ageMs = Date.now() - ctimeMs;
  if (Math.abs(ageMs) < tickMs) await setTimeout(tickMs - ageMs);
}

export class Texts {
  /** So that the results of several queries share one copy of a text. */
  readonly #inUse = new Map<string, { readonly version: string; readonly records: WeakRef<Records> }>();
  /** Holds the records that the cache would not take. */
  readonly #unsaved = new Map<string, Records>();

  constructor(private readonly folder: CacheFolder) {}

  /** Rejects if the file cannot be read. */
  async of(file: Stamped): Promise<Records> {
    return this.#known(file) ?? this.#read(file);
  }

  /** As `of`, and stores them. */
  async keep(file: Stamped): Promise<Records> {
    const stored = this.#stored(file);
    if (stored) return stored;
    const records = await this.of(file);
    const isSaved = this.folder.write(nameFor(file.id), versionOf(file), Buffer.from(JSON.stringify(records)));
    if (isSaved) this.#unsaved.delete(file.id);
    else this.#unsaved.set(file.id, records);
    return records;
  }

  async keepOnly(ids: ReadonlySet<string>, pacer: Pacer): Promise<void> {
    for (const held of [this.#inUse, this.#unsaved]) for (const id of held.keys()) if (!ids.has(id)) held.delete(id);
    const wanted = new Set([...ids].map(nameFor));
    for (const name of this.folder.names()) {
      if (pacer.isDue) await pacer.pause();
      if (!wanted.has(name)) this.folder.remove(name);
    }
  }

  #known(file: Stamped): Records | undefined {
    const used = this.#inUse.get(file.id);
    return (used?.version === versionOf(file) ? used.records.deref() : undefined) ?? this.#stored(file);
  }

  #stored(file: Stamped): Records | undefined {
    const bytes = this.folder.read(nameFor(file.id), versionOf(file));
    return bytes && this.#share(file, JSON.parse(bytes.toString()));
  }

  async #read(file: Stamped): Promise<Records> {
    await tickPassed(file);
    return this.#share(file, await readRecords(file, file.stamp[1]));
  }

  #share(file: Stamped, records: Records): Records {
    this.#inUse.set(file.id, { version: versionOf(file), records: new WeakRef(records) });
    return records;
  }
}
