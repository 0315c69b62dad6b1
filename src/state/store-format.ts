/** Which format a store is in, and the migration from format 1, whose records have no checksums. */
import { SocietyError } from '../errors.js';
import { checked, FORMAT_KEY, ifWhole, withChecksum } from './checksum.js';
import { DamagedStore } from './damage.js';
import type { Disk, DiskWrite, ReadableDisk } from './disk.js';
import { FORMAT_VERSION } from './store.js';
import { checkRecords } from './store-check.js';

/** Present only during the migration. It holds the last key that has been given its checksum. */
export const MIGRATED_KEY = 'format-migrated';
const BATCH_BYTES = 2 ** 20;

/** Undefined if the record is missing or holds no number. Throws `unsupported_format` if a newer release wrote it. */
export function formatOf(disk: ReadableDisk): number | undefined {
  const text = Buffer.from(disk.get(FORMAT_KEY) ?? []).toString();
  const format = /^[1-9]\d*$/.test(text) ? Number(text) : undefined;
  if (format === undefined || format <= FORMAT_VERSION) return format;
  throw new SocietyError(
    'unsupported_format',
    `The store is in format ${format}, which is newer than this release's ${FORMAT_VERSION}. Upgrade society-node to open it.`,
  );
}

/** Tells which keys have a checksum: none in format 1, some during the migration, and otherwise all. */
export function checksumRule(disk: ReadableDisk, format: number): (key: string) => boolean {
  if (format === 1) return () => false;
  const stored = disk.get(MIGRATED_KEY);
  const last = stored && ifWhole(MIGRATED_KEY, stored);
  return last ? (key) => key === MIGRATED_KEY || Buffer.compare(Buffer.from(key), last) <= 0 : () => true;
}

/** Undefined for an empty disk. */
async function requireFormat(disk: ReadableDisk): Promise<number | undefined> {
  const format = formatOf(disk);
  if (format !== undefined) return format;
  for await (const _ of disk.entries()) throw new DamagedStore('the record of its format is missing or unreadable');
  return undefined;
}

/** Checks every record of a store that no node is using, whatever its format. Returns how many there are. */
export async function checkDisk(disk: ReadableDisk): Promise<number> {
  const hasChecksum = checksumRule(disk, (await requireFormat(disk)) ?? FORMAT_VERSION);
  const unwrap = (key: string, stored: Uint8Array): Uint8Array => (hasChecksum(key) ? checked(key, stored) : stored);
  return checkRecords({
    get(key) {
      const stored = disk.get(key);
      return stored && unwrap(key, stored);
    },
    async *entries() {
      for await (const [key, stored] of disk.entries()) yield [key, unwrap(key, stored)];
    },
  });
}

/**
 * Brings a store to the present format, in place. Each batch says how far it has got, so a start after a crash goes on
 * from there. The first batch also raises the format, so an earlier release never opens a store that is half done.
 */
export async function migrateStore(disk: Disk): Promise<void> {
  const format = await requireFormat(disk);
  if (format === undefined || (format === FORMAT_VERSION && !disk.get(MIGRATED_KEY))) return;
  // First, since a checksum would vouch for whatever damage is there already.
  await checkDisk(disk);

  const hasChecksum = checksumRule(disk, format);
  let batch: DiskWrite[] = [];
  let bytes = 0;
  const write = async (last: string | undefined): Promise<void> => {
    const progress = last === undefined ? undefined : withChecksum(MIGRATED_KEY, Buffer.from(last));
    await disk.write([...batch, [MIGRATED_KEY, progress], [FORMAT_KEY, Buffer.from(String(FORMAT_VERSION))]]);
    [batch, bytes] = [[], 0];
  };
  for await (const [key, value] of disk.entries()) {
    if (key === FORMAT_KEY || hasChecksum(key)) continue;
    batch.push([key, withChecksum(key, value)]);
    bytes += key.length + value.length;
    if (bytes >= BATCH_BYTES) await write(key);
  }
  await write(undefined);
}
