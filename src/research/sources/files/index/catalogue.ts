/** Which files are indexed, as of which change, and their words. A catalogue never changes: an update makes another. */
import { SocietyError } from '../../../../errors.js';
import { joinSections, splitSections } from '../../../../search/sections.js';
import { WordIndex } from '../../../../search/word-index.js';
import type { Skipped, SourceRecord } from '../../record.js';
import { faultOf, isSameStamp, type Stamp, type Stamped } from '../listing.js';
import type { Pacer } from '../pacer.js';
import { chunksOf, keyOf, sectionsOf } from './pieces.js';

/** Raise it when the entries, or the pieces that a text is cut into, change. */
export const CATALOGUE_VERSION = 1;

export interface Entry {
  readonly id: string;
  readonly stamp: Stamp;
  /** For each of the file's records: how many slots it takes in the word index, then the keys of its chunks. */
  readonly records: readonly (readonly [sections: number, ...chunks: number[]])[];
  /** Why it has no records, or lacks a part. */
  readonly fault?: string;
}

export interface Update {
  readonly read: (file: Stamped) => Promise<readonly SourceRecord[]>;
  /** For a fault that can clear with no change to the file, such as too many open files. It is not catalogued. */
  readonly onPassingFault: (skipped: Skipped) => void;
  readonly onProgress: (done: number, total: number) => void;
  readonly pacer: Pacer;
}

export class Catalogue {
  static readonly EMPTY = new Catalogue([], new WordIndex());

  /** The entries are in the order of their slots. */
  private constructor(
    readonly entries: readonly Entry[],
    readonly words: WordIndex,
    private readonly wordBytes?: Uint8Array,
  ) {}

  /** Gives nothing if the terms are of another version. */
  static fromBytes(bytes: Uint8Array): Catalogue | undefined {
    const [entries, wordBytes] = splitSections(bytes) ?? [];
    const words = wordBytes && WordIndex.fromBytes(wordBytes);
    return words && new Catalogue(JSON.parse(new TextDecoder().decode(entries)), words, wordBytes);
  }

  toBytes(): Uint8Array {
    return joinSections([Buffer.from(JSON.stringify(this.entries)), this.wordBytes ?? new Uint8Array()]);
  }

  chunkKeys(): Set<number> {
    const keys = new Set<number>();
    for (const { records } of this.entries) {
      for (const record of records) for (let at = 1; at < record.length; at++) keys.add(record[at] as number);
    }
    return keys;
  }

  /** This very catalogue, if it holds just those files. */
  async updated(files: ReadonlyMap<string, Stamped>, update: Update): Promise<Catalogue> {
    const kept = this.entries.filter(({ id, stamp }) => {
      const file = files.get(id);
      return file && isSameStamp(file.stamp, stamp);
    });
    if (kept.length === this.entries.length && kept.length === files.size) return this;

    const keptIds = new Set(kept.map(({ id }) => id));
    const words = this.#wordsOf(keptIds);
    const unread = [...files.values()].filter(({ id }) => !keptIds.has(id));
    const entries = [...kept];
    for (const [done, file] of unread.entries()) {
      update.onProgress(done, unread.length);
      if (update.pacer.isDue) await update.pacer.pause();
      const entry = await entryOf(file, words, update);
      if (entry) entries.push(entry);
    }
    if (unread.length > 0) update.onProgress(unread.length, unread.length);
    if (kept.length === this.entries.length && kept.length === entries.length) return this;

    const packing = words.toBytes();
    for (let step = packing.next(); ; step = packing.next()) {
      if (step.done) return new Catalogue(entries, WordIndex.fromBytes(step.value) as WordIndex, step.value);
      if (update.pacer.isDue) await update.pacer.pause();
    }
  }

  /** A copy of the word index, with only those files. */
  #wordsOf(ids: ReadonlySet<string>): WordIndex {
    const words = (this.wordBytes && WordIndex.fromBytes(this.wordBytes)) ?? new WordIndex();
    let slot = 0;
    for (const { id, records } of this.entries) {
      const end = records.reduce((sum, [sections]) => sum + sections, slot);
      for (; slot < end; slot++) if (!ids.has(id)) words.remove(slot);
    }
    return words;
  }
}

async function entryOf(file: Stamped, words: WordIndex, update: Update): Promise<Entry | undefined> {
  const { id, stamp } = file;
  let read: readonly SourceRecord[];
  try {
    read = await update.read(file);
  } catch (error) {
    if (error instanceof SocietyError) return { id, stamp, records: [], fault: error.message };
    update.onPassingFault({ id, reason: faultOf(error) });
    return undefined;
  }
  const records: Entry['records'][number][] = [];
  for (const record of read) {
    const before = words.size;
    for (const section of sectionsOf(record)) {
      if (update.pacer.isDue) await update.pacer.pause();
      words.add(section);
    }
    records.push([words.size - before, ...chunksOf(record).map(keyOf)]);
  }
  return { id, stamp, records, fault: read[0]?.unread };
}
