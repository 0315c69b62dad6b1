/** Damages a drive, lets the node meet the damage, and then repairs it as a start on a real home would. */
import { SocietyError } from '../../src/errors.js';
import { rebuildStore } from '../../src/node/repair/rebuild.js';
import { settingsSchema } from '../../src/node/settings.js';
import { FORMAT_KEY } from '../../src/state/checksum.js';
import { DamagedStore, EVERY_KEY, type KeyRange } from '../../src/state/damage.js';
import { SimDisk } from '../../test/sim/disk.js';
import type { Backup, Machine } from '../../test/sim/machine.js';
import type { Random } from '../../test/sim/random.js';
import type { Host } from '../../test/sim/world.js';
import { startAgent } from './agents.js';
import { apart, someProgress } from './restores.js';
import type { Run, Work } from './run.js';

/** From goals, memos and cards. A flip that puts a second letter in capitals leaves a record that still decodes. */
const TEXTS = ['Survive', 'Dance the', 'Done by', 'Long. ', 'found '];
const CASE_BIT = 0x20;
const GARBLED = new RegExp(TEXTS.map((text) => text.replace(/(?<=^.)./, (letter) => letter.toUpperCase())).join('|'));

const keysOf = ({ drive }: Host): string[] => [...drive.entries.keys()].filter((key) => key !== FORMAT_KEY).sort();

/** Returns the damaged record. */
function flipBit(host: Host, random: Random, isInText: boolean): [string, Uint8Array] {
  const bytesAt = (key: string): Buffer => Buffer.from(host.drive.entries.get(key) as Uint8Array);
  const texts = (isInText ? keysOf(host) : []).flatMap((key) =>
    TEXTS.map((text) => ({ key, at: bytesAt(key).lastIndexOf(text) + 1 })).filter(({ at }) => at > 0),
  );
  const text = texts.length > 0 ? random.pick(texts) : undefined;
  const key = text?.key ?? random.pick(keysOf(host));
  const value = bytesAt(key);
  const at = text?.at ?? random.between([0, value.length - 1]);
  value[at] = (value[at] as number) ^ (text ? CASE_BIT : 1 << random.between([0, 7]));
  return [key, value];
}

/** Whatever it shows must be what was written. It may refuse instead. */
async function readAll({ recorder }: Run, { client, name }: Host, { id, isMission }: Work): Promise<void> {
  const reads = [
    () => (isMission ? client.getMission(id) : client.getChain(id)),
    () => client.listChains(),
    () => client.searchCards({}),
    () => client.auditLog(id),
  ];
  for (const read of reads) {
    const [garbled] = GARBLED.exec(JSON.stringify((await read().catch(recorder.unlessRefused)) ?? '')) ?? [];
    if (garbled) recorder.violate(`Kept: ${name} served damage as data: "${garbled}"`);
  }
}

const unlessDamaged = (error: unknown): undefined => {
  if (!(error instanceof DamagedStore)) throw error;
};

/** The node runs on, or starts, with the damage. Returns what the drive would hold without it. */
async function runWithFlippedBits(run: Run, victim: Host, work: Work, isInText: boolean): Promise<Backup> {
  const { world, random, recorder, checker } = run;
  const { entries } = victim.drive;
  const isRestarted = random.chance(0.6);
  if (isRestarted) victim.crash();
  const sound = victim.backup();
  const flipped = new Map(Array.from({ length: random.between([1, 3]) }, () => flipBit(victim, random, isInText)));
  for (const [key, value] of flipped) entries.set(key, value);
  recorder.trace(`${victim.name} has damage in ${[...flipped.keys()]}`);
  const remaining = (): string[] => [...flipped.keys()].filter((key) => entries.get(key) === flipped.get(key));

  checker.damaged.add(victim);
  const isRunning = !isRestarted || (await victim.restart().catch(unlessDamaged));
  if (isRunning) {
    if (isRestarted) startAgent(run, victim);
    await world.run(readAll(run, victim, work));
    await world.advance(random.between([0, 1_500]));
    const found = await world.run(victim.client.checkStore()).catch((error: unknown) => error);
    if (!(found instanceof SocietyError) && remaining().length > 0)
      recorder.violate(`Kept: ${victim.name} checked its store, and missed the damage in ${remaining()}`);
  }
  victim.crash();
  checker.damaged.delete(victim);
  return new Map([...entries, ...remaining().map((key) => [key, sound.get(key) as Uint8Array] as const)]);
}

/** `sound` is what the drive would hold without the damage, and `gaps` are where the files show that records are gone. */
async function repair(run: Run, victim: Host, sound: Backup, gaps: KeyRange[], others: readonly Machine[]) {
  const { world, random, recorder, checker, backups } = run;
  const { clock, entropy, disk } = victim.boot();
  const rebuilt = { entries: new Map<string, Uint8Array>(), isFull: false };
  const owner = { identity: victim.identity, settings: settingsSchema.parse({}), clock, entropy };
  const losses = await world.run(
    rebuildStore(Object.assign(disk, { gaps }), new SimDisk(rebuilt, clock, () => 1), owner),
  );
  recorder.trace(`${victim.name} is rebuilt, and has lost ${JSON.stringify(losses)}`);
  // A real node would refuse to start, and its operator would reach for a backup.
  const isRepaired = losses.every(({ isRepairable }) => isRepairable);
  recorder.count(isRepaired ? 'rebuilds' : 'rebuilds refused');
  victim.restore(isRepaired ? rebuilt.entries : (backups.get(victim) as Backup), { isDetected: !isRepaired });
  checker.logs.replaced(victim, sound, true);
  const healed = apart(run, victim, others, random.chance(0.5) ? [random.pick(others)] : []);
  startAgent(run, await victim.restart());
  // No member can return its choice of a default room.
  await world.run(victim.client.useRoom('lab'));
  await healed;
}

export const flipBits =
  (isInText: boolean) =>
  async (run: Run, victim: Host, others: readonly Machine[], work: Work): Promise<void> => {
    await someProgress(run, victim, work.id);
    await repair(run, victim, await runWithFlippedBits(run, victim, work, isInText), [], others);
  };

/** A write-ahead log that is cut short loses the latest writes, and a table that is loses a range of keys. */
export async function truncate(run: Run, victim: Host, others: readonly Machine[], work: Work): Promise<void> {
  const { random } = run;
  const earlier = victim.backup();
  await someProgress(run, victim, work.id);
  victim.crash();
  const sound = victim.backup();
  if (random.chance(0.5)) {
    victim.restore(earlier);
    return repair(run, victim, sound, [EVERY_KEY], others);
  }
  const keys = keysOf(victim);
  const start = random.between([0, keys.length - 1]);
  const gone = keys.slice(start, start + random.between([1, keys.length >> 1]));
  for (const key of gone) victim.drive.entries.delete(key);
  return repair(run, victim, sound, [{ from: gone[0], to: gone.at(-1) }], others);
}
