/** Keeps a folder's catalogue and texts up to date with its files. */
import pLimit from 'p-limit';
import { raceSignal } from 'race-signal';
import type { Skipped } from '../../record.js';
import { READERS_VERSION } from '../formats.js';
import type { Stamped } from '../listing.js';
import { Pacer } from '../pacer.js';
import { type Listing, WatchedListing } from '../watched-listing.js';
import { CATALOGUE_VERSION, Catalogue, type Update } from './catalogue.js';
import { CATALOGUE, type IndexFolders, TEXTS, UNFINISHED } from './layout.js';
import { Texts } from './texts.js';

const VERSION = `${CATALOGUE_VERSION} ${READERS_VERSION}`;

/** The folder at one moment. */
export interface Snapshot {
  readonly catalogue: Catalogue;
  readonly files: ReadonlyMap<string, Stamped>;
  readonly skipped: readonly Skipped[];
}

export class TextIndex {
  readonly texts: Texts;
  readonly #listing: WatchedListing;
  /** Searches update in turn, so each finds done what the others did, and goes on from where an aborted one stopped. */
  readonly #inTurn = pLimit(1);
  #catalogue?: Catalogue;
  #settled?: { readonly listing: Listing; readonly snapshot: Snapshot };

  constructor(
    root: string,
    private readonly folders: IndexFolders,
    private readonly onProgress: Update['onProgress'],
  ) {
    this.#listing = new WatchedListing(root);
    this.texts = new Texts(folders.own.child(TEXTS));
  }

  /** Holds every change that was made before the call. */
  current(signal?: AbortSignal): Promise<Snapshot> {
    return raceSignal(
      this.#inTurn(() => this.#update(signal)),
      signal,
    );
  }

  async #update(signal?: AbortSignal): Promise<Snapshot> {
    signal?.throwIfAborted();
    const listing = await this.#listing.current(signal);
    if (this.#settled?.listing === listing) return this.#settled.snapshot;
    this.folders.markUsed();

    const files = new Map<string, Stamped>();
    for (const file of listing.files) files.set(file.id, file);
    const passing: Skipped[] = [];
    const catalogue = await this.#catalogued(files, (file) => passing.push(file), new Pacer(signal));
    const faulty = catalogue.entries.filter(({ fault }) => fault !== undefined);
    const skipped = [...listing.skipped, ...passing, ...faulty.map(({ id, fault = '' }) => ({ id, reason: fault }))];
    const snapshot = { catalogue, files, skipped: skipped.sort((a, b) => (a.id < b.id ? -1 : 1)) };
    this.#settled = passing.length === 0 ? { listing, snapshot } : undefined;
    return snapshot;
  }

  async #catalogued(files: Snapshot['files'], onPassingFault: Update['onPassingFault'], pacer: Pacer) {
    const { own } = this.folders;
    const stored = this.#catalogue ? undefined : own.read(CATALOGUE, VERSION);
    const before = this.#catalogue ?? (stored && Catalogue.fromBytes(stored)) ?? Catalogue.EMPTY;
    let isMarked = own.read(UNFINISHED, UNFINISHED) !== undefined;
    const read = (file: Stamped) => {
      isMarked ||= own.write(UNFINISHED, UNFINISHED, new Uint8Array());
      return this.texts.keep(file);
    };
    const after = await before.updated(files, { read, onPassingFault, onProgress: this.onProgress, pacer });
    if (after !== before || isMarked || before === Catalogue.EMPTY) {
      const readable = after.entries.filter(({ records }) => records.length > 0);
      await this.texts.keepOnly(new Set(readable.map(({ id }) => id)), pacer);
    }
    if (after !== before) {
      // The old catalogue has the words of deleted files, so it goes even if the disk is too full for the new one.
      if (!own.write(CATALOGUE, VERSION, after.toBytes())) own.remove(CATALOGUE);
    } else if (after === Catalogue.EMPTY) own.remove(CATALOGUE);
    if (isMarked) own.remove(UNFINISHED);
    this.#catalogue = after;
    return after;
  }
}
