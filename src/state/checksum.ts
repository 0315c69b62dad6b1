/** Each stored value ends with a CRC-32 of its key and itself, because LevelDB does not check what it reads. */
import { crc32 } from 'node:zlib';
import { DamagedStore, recordNamed } from './damage.js';

/** The one record with no checksum, since every release must be able to read it. */
export const FORMAT_KEY = 'format';
const CHECKSUM_BYTES = 4;

// `crc32` forgets its running value when it is given an empty array that has no memory behind it.
const checksumOf = (key: string, value: Uint8Array): number =>
  value.length === 0 ? crc32(key) : crc32(value, crc32(key));

export function withChecksum(key: string, value: Uint8Array): Uint8Array {
  if (key === FORMAT_KEY) return value;
  const stored = Buffer.allocUnsafe(value.length + CHECKSUM_BYTES);
  stored.set(value);
  stored.writeUInt32LE(checksumOf(key, value), value.length);
  return stored;
}

/** The value, unless it fails its checksum. */
export function ifWhole(key: string, stored: Uint8Array): Uint8Array | undefined {
  if (key === FORMAT_KEY) return stored;
  const end = stored.length - CHECKSUM_BYTES;
  if (end < 0) return undefined;
  const value = stored.subarray(0, end);
  return new DataView(stored.buffer, stored.byteOffset).getUint32(end, true) === checksumOf(key, value)
    ? value
    : undefined;
}

export function checked(key: string, stored: Uint8Array): Uint8Array {
  const value = ifWhole(key, stored);
  if (!value) throw new DamagedStore(`${recordNamed(key)} fails its checksum`);
  return value;
}
