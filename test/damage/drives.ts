import { systemClock } from '../../src/node/adapters/clock.js';
import { systemEntropy } from '../../src/node/adapters/entropy.js';
import { rebuildStore } from '../../src/node/repair/rebuild.js';
import { settingsSchema } from '../../src/node/settings.js';
import { openMemoryDisk } from '../../src/state/level-disk.js';
import type { Host } from '../sim/world.js';

export async function rebuildDrive({ drive, identity }: Host) {
  const [from, to] = [await openMemoryDisk(), await openMemoryDisk()];
  await from.write([...drive.entries]);
  const owner = { identity, settings: settingsSchema.parse({}), clock: systemClock, entropy: systemEntropy };
  const losses = await rebuildStore(from, to, owner);
  drive.entries = new Map(await to.scan(''));
  return losses;
}

export function flip({ drive }: Host, key: string, at?: number): void {
  const value = Buffer.from(drive.entries.get(key));
  value[at ?? value.length >> 1] ^= 8;
  drive.entries.set(key, value);
}

export const keysOf = ({ drive }: Host, part = '') => [...drive.entries.keys()].filter((key) => key.includes(part));
