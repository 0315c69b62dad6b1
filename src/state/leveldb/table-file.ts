/** LevelDB's table format: blocks of sorted entries, then a filter, an index of the filter and an index of the blocks. */
import { CRC_START, crcWith, parses, Reader, storedCrc, storedCrcOf, unsnappy } from './encoding.js';

const FOOTER_BYTES = 48;
const MAGIC = Buffer.from('57fb808b247547db', 'hex');
/** Whether the block is compressed, and a CRC. */
const TRAILER_BYTES = 5;
/** A sequence number, and whether the entry is a deletion, follow each key. */
const KEY_SUFFIX_BYTES = 8;

export interface Block {
  readonly offset: number;
  /** With its trailer. */
  readonly size: number;
  readonly isWhole: boolean;
}

export interface TableLayout {
  /** No key of a block sorts after its `lastKey`, which is unknown if the index is damaged. */
  readonly blocks: readonly (Block & { readonly lastKey?: string })[];
  readonly isIndexWhole: boolean;
  /** Whether every other part is too, so that LevelDB reads the table as it was written. */
  readonly isWhole: boolean;
}

export interface TableEntry {
  readonly key: string;
  readonly sequence: number;
  /** None for a deletion. */
  readonly value: Buffer | undefined;
}

const bytesOf = (file: Buffer, { offset, size }: Block): Buffer => file.subarray(offset, offset + size);
const userKeyOf = (key: Buffer): string => key.subarray(0, -KEY_SUFFIX_BYTES).toString();

function blockAt(file: Buffer, handle: Reader): Block {
  const [offset, size] = [handle.varint(), handle.varint() + TRAILER_BYTES];
  const crcAt = offset + size - 4;
  const isWhole = crcAt + 4 <= file.length && storedCrcOf(file.subarray(offset, crcAt)) === file.readUInt32LE(crcAt);
  return { offset, size, isWhole };
}

/** Of a damaged block, whatever can be read, some of which is wrong. */
function pairsOf(stored: Buffer, isWhole: boolean): [key: Buffer, value: Buffer][] {
  const body = stored.subarray(0, -TRAILER_BYTES);
  const block = stored.at(-TRAILER_BYTES) === 0 ? body : unsnappy(body);
  // The block ends with the offsets of its uncompressed keys, and their count.
  const reader = new Reader(isWhole ? block.subarray(0, -4 * (block.readUInt32LE(block.length - 4) + 1)) : block);
  const pairs: [Buffer, Buffer][] = [];
  parses(() => {
    for (let key = Buffer.alloc(0); !reader.isDone; ) {
      const [shared, own, valueBytes] = [reader.varint(), reader.varint(), reader.varint()];
      key = Buffer.concat([key.subarray(0, shared), reader.bytes(own)]);
      pairs.push([key, reader.bytes(valueBytes)]);
    }
  });
  return pairs;
}

export function entriesOf(stored: Buffer, isWhole: boolean): TableEntry[] {
  return pairsOf(stored, isWhole)
    .filter(([key]) => key.length >= KEY_SUFFIX_BYTES)
    .map(([key, value]) => ({
      key: userKeyOf(key),
      sequence: key.readUIntLE(key.length - KEY_SUFFIX_BYTES + 1, 6),
      value: key.at(-KEY_SUFFIX_BYTES) === 0 ? undefined : value,
    }));
}

/** With no index, a block ends where the CRC of the bytes so far follows them. Some may hold no entries, so none is trusted. */
function blocksByCrc(file: Buffer): Block[] {
  const blocks: Block[] = [];
  for (let offset = 0, at = 0, crc = CRC_START; at + TRAILER_BYTES <= file.length; ) {
    crc = crcWith(crc, file[at++] as number);
    if (storedCrc(crc) !== file.readUInt32LE(at)) continue;
    at += 4;
    blocks.push({ offset, size: at - offset, isWhole: false });
    [offset, crc] = [at, CRC_START];
  }
  return blocks;
}

export function layoutOf(file: Buffer): TableLayout {
  const listedIn = (index: Block): (Block & { lastKey: string })[] =>
    pairsOf(bytesOf(file, index), true).map(([key, handle]) => ({
      ...blockAt(file, new Reader(handle)),
      lastKey: userKeyOf(key),
    }));
  const footer = new Reader(file.subarray(-FOOTER_BYTES));
  const indexes: Block[] = [];
  parses(() => indexes.push(blockAt(file, footer), blockAt(file, footer)));
  const [filters, index] = indexes;
  if (!filters || !index?.isWhole) return { blocks: blocksByCrc(file), isIndexWhole: false, isWhole: false };

  const blocks = listedIn(index);
  const isFramed = filters.isWhole && MAGIC.equals(file.subarray(-MAGIC.length));
  const isWhole = isFramed && [...blocks, ...listedIn(filters)].every((block) => block.isWhole);
  return { blocks, isIndexWhole: true, isWhole };
}
