/** Puts a drive back as it was, while the work goes on and often out of some members' reach, so that logs fork. */
import type { Backup, Machine } from '../../test/sim/machine.js';
import type { Range } from '../../test/sim/random.js';
import type { Host } from '../../test/sim/world.js';
import { startAgent } from './agents.js';
import { isResult, lineTo } from './commit-tree.js';
import { atMost, type Run, type Work } from './run.js';

const SETTLE_MS = 100;
const PROGRESS_WAIT_MS = 3_000;
/** Long enough for a node to stop waiting for members, and then to get some work done. */
const APART_MS: Range = [2_500, 8_000];

/** Once each host has stored that it has met a member, so that it would wait for one. */
export async function backUpAll({ world, backups }: Run): Promise<void> {
  await world.run(Promise.all(world.hosts.map(({ client }) => client.waitForPeers(1))));
  await world.advance(SETTLE_MS);
  for (const host of world.hosts) backups.set(host, host.backup());
}

/** Resolves when the host has a few more results in the log, or after a while. */
export async function someProgress(run: Run, host: Host, log: string): Promise<void> {
  const { world, random, checker } = run;
  const results = (): number => lineTo(checker.logs.lastOn(host, log)).filter(({ acts }) => acts.some(isResult)).length;
  const target = results() + random.between([0, 3]);
  await atMost(run, PROGRESS_WAIT_MS, () => results() >= target);
  await world.advance(random.between([0, 400]));
}

/** Usually cuts the host and its companions off from the rest. Resolves when that has ended. */
export async function apart(run: Run, host: Host, others: readonly Machine[], companions: readonly Machine[]) {
  const { world, random, recorder } = run;
  if (random.chance(0.1)) return;
  const far = others.filter((other) => !companions.includes(other));
  recorder.trace(`${host.name} is cut off from ${far.map(({ name }) => name)}`);
  const heal = world.partition([host, ...companions], far);
  await world.advance(random.between(APART_MS));
  heal();
}

/** Resolves once the host, with its `companions`, is back among the `others`. */
export async function restoreNow(
  run: Run,
  host: Host,
  backup: Backup,
  { isDetected, others, companions = [] }: { isDetected: boolean; others: readonly Machine[]; companions?: Machine[] },
): Promise<void> {
  const { recorder, checker, down } = run;
  if (down.has(host)) return;
  down.add(host);
  recorder.count(`restores ${isDetected ? 'detected' : 'not detected'}`);
  recorder.trace(`${host.name} is restored, and ${isDetected ? 'knows' : 'does not know'} it`);
  const before = host.backup();
  host.restore(backup, { isDetected });
  checker.logs.replaced(host, before, isDetected);
  const healed = apart(run, host, others, companions);
  startAgent(run, await host.restart());
  down.delete(host);
  await healed;
}

function roleOf({ checker: { logs } }: Run, host: Host, log: string): string {
  if (logs.headOn(host, log)?.leader === host.did) return 'leaders';
  return lineTo(logs.lastOn(host, log))[0]?.charter?.voters.includes(host.did) ? 'deputies' : 'workers';
}

export const restore =
  (isDetected: boolean) =>
  async (run: Run, victim: Host, others: readonly Machine[], { id, voters }: Work): Promise<void> => {
    const { world, random, recorder, backups, down } = run;
    await world.advance(random.between([0, 500]));
    if (down.has(victim)) return;
    const backup = (random.chance(0.2) && backups.get(victim)) || victim.backup();
    if (random.chance(0.5)) backups.set(victim, victim.backup());
    // A member that misses what comes next can confirm the backup, and then follow the second branch or vote for it.
    const lagging = random.chance(voters.length > 0 ? 0.8 : 0.5) ? [random.pick(others)] : [];
    const healLagging = world.partition(lagging, [victim, ...others.filter((other) => other !== lagging[0])]);
    await someProgress(run, victim, id);
    healLagging();
    if (!down.has(victim)) recorder.count(`restores of ${roleOf(run, victim, id)}`);
    await restoreNow(run, victim, backup, { isDetected, others, companions: lagging });
  };
