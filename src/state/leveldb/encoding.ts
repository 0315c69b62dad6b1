/** The encodings that LevelDB's files share: CRC-32C, varints and Snappy. LevelDB offers no way to check its files. */

const CASTAGNOLI = 0x82f63b78;
/** Eight tables of 256, so that eight bytes are taken at a time. */
const TABLES = new Int32Array(8 * 256);
const lookUp = (table: number, byte: number): number => TABLES[(table << 8) | (byte & 0xff)] as number;
for (let byte = 0; byte < 256; byte++) {
  let crc = byte;
  for (let bit = 0; bit < 8; bit++) crc = crc & 1 ? (crc >>> 1) ^ CASTAGNOLI : crc >>> 1;
  TABLES[byte] = crc;
}
for (let at = 256; at < TABLES.length; at++) {
  const previous = TABLES[at - 256] as number;
  TABLES[at] = (previous >>> 8) ^ lookUp(0, previous);
}

export const CRC_START = ~0;
export const crcWith = (crc: number, byte: number): number => (crc >>> 8) ^ lookUp(0, crc ^ byte);
/** LevelDB stores a CRC rotated and offset. */
export const storedCrc = (crc: number): number => (((~crc >>> 15) | (~crc << 17)) + 0xa282ead8) >>> 0;

export function storedCrcOf(bytes: Uint8Array): number {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  let crc = CRC_START;
  let at = 0;
  for (const last = bytes.length - 8; at <= last; at += 8) {
    const low = crc ^ view.getInt32(at, true);
    const high = view.getInt32(at + 4, true);
    crc = lookUp(7, low) ^ lookUp(6, low >>> 8) ^ lookUp(5, low >>> 16) ^ lookUp(4, low >>> 24);
    crc ^= lookUp(3, high) ^ lookUp(2, high >>> 8) ^ lookUp(1, high >>> 16) ^ lookUp(0, high >>> 24);
  }
  for (; at < bytes.length; at++) crc = crcWith(crc, view.getUint8(at));
  return storedCrc(crc);
}

/** Reads fields in turn. It throws a `RangeError` for one that runs past the end. */
export class Reader {
  at = 0;

  constructor(private readonly source: Buffer) {}

  get isDone(): boolean {
    return this.at >= this.source.length;
  }

  bytes(length: number): Buffer {
    if (!(this.at + length <= this.source.length)) throw new RangeError('a field runs past the end');
    this.at += length;
    return this.source.subarray(this.at - length, this.at);
  }

  /** Little-endian. */
  uint(length = 1): number {
    this.at += length;
    return this.source.readUIntLE(this.at - length, length);
  }

  varint(): number {
    for (let value = 0, scale = 1; ; scale *= 128) {
      const byte = this.uint();
      value += (byte & 127) * scale;
      if (byte < 128) return value;
    }
  }

  sized(): Buffer {
    return this.bytes(this.varint());
  }
}

/** Runs a parser over bytes that may be damaged. Returns whether it got to their end. */
export function parses(parse: () => void): boolean {
  try {
    parse();
    return true;
  } catch (error) {
    if (error instanceof RangeError) return false;
    throw error;
  }
}

/** Snappy makes at most 64 bytes out of 3. */
const MAX_EXPANSION = 22;

/** Of damaged input, as much as can be decompressed. */
export function unsnappy(compressed: Buffer): Buffer {
  const input = new Reader(compressed);
  let output = Buffer.alloc(0);
  let at = 0;
  parses(() => {
    output = Buffer.alloc(Math.min(input.varint() || 0, compressed.length * MAX_EXPANSION));
    while (!input.isDone && at < output.length) {
      const tag = input.uint();
      const [kind, size] = [tag & 3, tag >>> 2];
      if (kind === 0) {
        at += input.bytes(1 + (size < 60 ? size : input.uint(size - 59))).copy(output, at);
        continue;
      }
      const distance = kind === 1 ? ((size >>> 3) << 8) | input.uint() : input.uint(kind === 2 ? 2 : 4);
      const end = Math.min(output.length, at + (kind === 1 ? 4 + (size & 7) : size + 1));
      for (; at < end; at++) output[at] = output[at - distance] ?? 0;
    }
  });
  return output.subarray(0, at);
}
