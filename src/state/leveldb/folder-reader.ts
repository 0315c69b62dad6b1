/** The records of a LevelDB folder that may be damaged, read straight from its files, which stay as they are. */
import { closeSync, openSync, readSync } from 'node:fs';
import QuickLRU from 'quick-lru';
import { FORMAT_KEY, ifWhole } from '../checksum.js';
import type { ReadableDisk } from '../disk.js';
import { writesOf } from './log-file.js';
import { type Survey, surveyFolder } from './survey.js';
import { type Block, entriesOf, type TableEntry } from './table-file.js';

/** A key's newest entry. A table's value is read again when it is wanted, so that the store need not fit in memory. */
interface Place {
  readonly sequence: number;
  readonly value: Buffer | { readonly block: Block & { readonly path: string }; readonly at: number } | undefined;
}

/** Of a part that fails LevelDB's checksum, only a record that passes its own is believed. */
const provesItself = (key: string, value: Buffer | undefined): boolean =>
  key !== FORMAT_KEY && value !== undefined && ifWhole(key, value) !== undefined;

function readBlock({ path, offset, size, isWhole }: Block & { path: string }): TableEntry[] {
  const stored = Buffer.alloc(size);
  const file = openSync(path, 'r');
  try {
    readSync(file, stored, 0, size, offset);
  } finally {
    closeSync(file);
  }
  return entriesOf(stored, isWhole);
}

export async function readFolder(folder: string): Promise<ReadableDisk & Survey> {
  const places = new Map<string, Place>();
  const survey = await surveyFolder(folder, {
    table(path, file, { blocks }) {
      for (const { offset, size, isWhole } of blocks) {
        const block = { path, offset, size, isWhole };
        const entries = entriesOf(file.subarray(offset, offset + size), isWhole);
        for (const [at, { key, sequence, value }] of entries.entries()) {
          const isNewest = sequence >= (places.get(key)?.sequence ?? 0);
          if (isNewest && (isWhole || provesItself(key, value)))
            places.set(key, { sequence, value: value && { block, at } });
        }
      }
    },
    batch({ bytes, state }) {
      for (const [key, value] of writesOf(bytes))
        if (state === 'whole' || provesItself(key, value)) places.set(key, { sequence: Infinity, value });
    },
  });

  const recent = new QuickLRU<Block, TableEntry[]>({ maxSize: 64 });
  const get = (key: string): Buffer | undefined => {
    const value = places.get(key)?.value;
    if (!value || value instanceof Uint8Array) return value;
    const entries = recent.get(value.block) ?? readBlock(value.block);
    recent.set(value.block, entries);
    return entries[value.at]?.value;
  };
  return {
    ...survey,
    get,
    async *entries() {
      for (const key of [...places.keys()].sort()) {
        const value = get(key);
        if (value) yield [key, value];
      }
    },
  };
}
