/** Puts a drive back as it was, while the work goes on and often out of some members' reach, so that logs fork. */
import type { Backup, Machine } from '../../test/sim/machine.js';
import type { Range } from '../../test/sim/random.js';
import type { Host } from '../../test/sim/world.js';
import { startAgent } from './agents.js';
import { lineTo } from './commit-tree.js';
import { atMost, type Run, type Work } from './run.js';

const SETTLE_MS = 100;
const PROGRESS_WAIT_MS = 3_000;
/** Long enough for a node to stop waiting for members, and then to get some work done. */
const APART_MS: Range = [2_500, 8_000];

/** Cuts the victim off, alone or with some of the others, or not at all. Resolves when that has ended. */
export async function apart({ world, random }: Run, victim: Host, others: readonly Machine[]): Promise<void> {
  const share = random.pick([0, 0.5, 0.5, 1, 1]);
  const far = others.filter(() => random.chance(share));
  const heal = world.partition([victim, ...others.filter((other) => !far.includes(other))], far);
  await world.advance(far.length > 0 ? random.between(APART_MS) : 0);
  heal();
}

/** Once each host has stored that it has met a member, so that it would wait for one. */
export async function backUpAll({ world, backups }: Run): Promise<void> {
  await world.run(Promise.all(world.hosts.map(({ client }) => client.waitForPeers(1))));
  await world.advance(SETTLE_MS);
  for (const host of world.hosts) backups.set(host, host.backup());
}

export function putBack(run: Run, victim: Host, backup: Backup, isDetected: boolean): void {
  const before = victim.backup();
  victim.restore(backup, { isDetected });
  run.checker.logs.replaced(victim, before, isDetected);
}

export const restore =
  (isDetected: boolean) =>
  async (run: Run, victim: Host, others: readonly Machine[], { id }: Work): Promise<void> => {
    const { world, random, recorder, checker, backups, down } = run;
    const backup = (random.chance(0.25) && backups.get(victim)) || victim.backup();
    if (random.chance(0.5)) backups.set(victim, victim.backup());
    // A member that misses what comes next can later confirm the backup, or follow the second branch.
    const lagging = random.chance(0.4) ? [random.pick(others)] : [];
    const healLagging = world.partition(lagging, [victim, ...others.filter((other) => other !== lagging[0])]);
    const seqNow = (): number => checker.logs.headOn(victim, id)?.seq ?? -1;
    const targetSeq = seqNow() + random.between([1, 4]);
    await atMost(run, PROGRESS_WAIT_MS, () => seqNow() >= targetSeq);
    await world.advance(random.between([0, 300]));
    healLagging();
    if (down.has(victim)) return;

    down.add(victim);
    recorder.count(`restores ${isDetected ? 'detected' : 'not detected'}`);
    recorder.count(`restores of ${roleOf(run, victim, id)}`);
    putBack(run, victim, backup, isDetected);
    recorder.trace(`${victim.name} is put back, to commit ${seqNow()} of ${id.slice(-6)}`);
    const healed = apart(run, victim, others);
    startAgent(run, await victim.restart());
    down.delete(victim);
    await healed;
  };

function roleOf({ checker: { logs } }: Run, host: Host, log: string): string {
  if (logs.headOn(host, log)?.leader === host.did) return 'leaders';
  return lineTo(logs.lastOn(host, log))[0]?.charter?.voters.includes(host.did) ? 'deputies' : 'workers';
}
