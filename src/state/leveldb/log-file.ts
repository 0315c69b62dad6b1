/** LevelDB's log format, which its write-ahead logs and its manifest are in. */
import { parses, Reader, storedCrcOf } from './encoding.js';

const BLOCK_BYTES = 32_768;
/** A CRC, a length and a type. */
const HEADER_BYTES = 7;
const FRAGMENT = { full: 1, first: 2, middle: 3, last: 4 } as const;
const BATCH_HEADER_BYTES = 12;

export interface LogRecord {
  readonly bytes: Buffer;
  /** `cut` is a record that the file ends within. */
  readonly state: 'whole' | 'damaged' | 'cut';
  /** Its end in the file. */
  readonly end: number;
}

const blockEndOf = (at: number): number => at - (at % BLOCK_BYTES) + BLOCK_BYTES;

function matchesCrc(file: Buffer, at: number, length: number): boolean {
  const end = at + HEADER_BYTES + length;
  if (end > Math.min(file.length, blockEndOf(at))) return false;
  return storedCrcOf(file.subarray(at + HEADER_BYTES - 1, end)) === file.readUInt32LE(at);
}

const isFragmentAt = (file: Buffer, at: number): boolean =>
  at + HEADER_BYTES <= file.length && matchesCrc(file, at, file.readUInt16LE(at + 4));

/** Where a fragment that fails its CRC ends. Nothing is searched for, since a value may hold what looks like a header. */
function endOfDamaged(file: Buffer, at: number): number {
  const length = file.readUInt16LE(at + 4);
  const oneBitOff = Array.from({ length: 16 }, (_, bit) => length ^ (1 << bit));
  const end = at + HEADER_BYTES + (oneBitOff.find((other) => matchesCrc(file, at, other)) ?? length);
  return end < blockEndOf(at) && (end >= file.length || isFragmentAt(file, end)) ? end : blockEndOf(at);
}

/** Every record, whole or not. */
export function readLog(file: Buffer): LogRecord[] {
  const records: LogRecord[] = [];
  let fragments: Buffer[] = [];
  let isWhole = true;
  const finish = (state: LogRecord['state'], end: number): void => {
    records.push({ bytes: fragments.length === 1 ? (fragments[0] as Buffer) : Buffer.concat(fragments), state, end });
    [fragments, isWhole] = [[], true];
  };

  let at = 0;
  while (at + HEADER_BYTES <= file.length) {
    const isSound = isFragmentAt(file, at);
    const type = file[at + HEADER_BYTES - 1];
    const end = isSound ? at + HEADER_BYTES + file.readUInt16LE(at + 4) : endOfDamaged(file, at);
    const starts = type === FRAGMENT.full || type === FRAGMENT.first;
    if (starts && fragments.length > 0) finish('damaged', at);
    isWhole &&= isSound && (starts || fragments.length > 0);
    fragments.push(file.subarray(at + HEADER_BYTES, end));
    if (end <= file.length && (type === FRAGMENT.full || type === FRAGMENT.last))
      finish(isWhole ? 'whole' : 'damaged', end);
    at = blockEndOf(end) - end < HEADER_BYTES ? blockEndOf(end) : end;
  }
  if (fragments.length > 0 || at < file.length) finish('cut', file.length);
  return records;
}

/** The sequence numbers of a whole batch: its first, and the one after its last. */
export function sequencesOf(batch: Buffer): [first: number, next: number] {
  const first = batch.readUIntLE(0, 6);
  return [first, first + batch.readUInt32LE(8)];
}

/** The writes of a batch, as far as they can be read. One with no value is a deletion. */
export function writesOf(batch: Buffer): [key: string, value: Buffer | undefined][] {
  const writes: [string, Buffer | undefined][] = [];
  const reader = new Reader(batch.subarray(BATCH_HEADER_BYTES));
  parses(() => {
    while (!reader.isDone) {
      const isDeletion = reader.uint() === 0;
      writes.push([reader.sized().toString(), isDeletion ? undefined : reader.sized()]);
    }
  });
  return writes;
}

export interface Manifest {
  /** Logs with lower numbers have been written to tables. */
  readonly firstLog: number;
  readonly tables: ReadonlySet<number>;
}

/**
 * Undefined if it is damaged. A last record that is not whole is passed over, as a crash can leave one. If it was ever
 * whole, then files that the earlier records name have been deleted since, and are missed.
 */
export function readManifest(file: Buffer): Manifest | undefined {
  const records = readLog(file);
  if (records.at(-1)?.state === 'cut') records.pop();
  const tables = new Set<number>();
  let firstLog: number | undefined;
  for (const { bytes, state } of records) {
    if (state !== 'whole') return undefined;
    const reader = new Reader(bytes);
    // The tags are those of db/version_edit.cc. An edit lists the tables that it deletes before those that it adds.
    while (!reader.isDone) {
      const tag = reader.varint();
      // For tags 5 to 7 it is a level, and for tag 1 the length of a name.
      const value = reader.varint();
      if (tag === 1) reader.bytes(value);
      if (tag === 2) firstLog = value;
      if (tag === 5) reader.sized();
      if (tag === 6) tables.delete(reader.varint());
      if (tag !== 7) continue;
      tables.add(reader.varint());
      // Its size, its first key and its last.
      reader.varint();
      reader.sized();
      reader.sized();
    }
  }
  return firstLog === undefined ? undefined : { firstLog, tables };
}
