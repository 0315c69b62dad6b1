/** Faults that begin and end. Several may be under way at once. */
import { ELECTION_TIMEOUT_MS } from '../../src/node/consensus/raft-leader.js';
import type { Faults } from '../../test/sim/faults.js';
import type { Machine } from '../../test/sim/machine.js';
import type { Random, Range } from '../../test/sim/random.js';
import type { Host } from '../../test/sim/world.js';
import { startAgent } from './agents.js';
import { flipBits, truncate } from './damage.js';
import { remove } from './removal.js';
import { restore } from './restores.js';
import { atMost, LEASE_MS, type Run, type Work } from './run.js';

/** Long enough for a lease to expire and a leader to be replaced. */
const OUTAGE_MS: Range = [1_500, 7_000];
const WRITE_WAIT_MS = 2_000;
const EXCEPTION_WAIT_MS = 3_000;
/** How long a stopped node is watched before its process is killed. */
const AFTER_EXCEPTION_MS: Range = [50, 2_500];
const DAY_MS = 24 * 3_600_000;

/** `others` is everyone else on the network. */
type Fault = (run: Run, victim: Host, others: readonly Machine[], work: Work) => Promise<void>;

export function drawLinkFaults(random: Random): Partial<Faults> {
  return {
    loss: random.pick([0, 0, 0.05, 0.2]),
    duplication: random.pick([0, 0.05]),
    reordering: random.pick([0, 0.1]),
    delayMs: [1, random.pick([3, 30, 200])],
    writeMs: [1, random.pick([2, 30, 300])],
  };
}

const outage = ({ world, random }: Run): Promise<void> => world.advance(random.between(OUTAGE_MS));

async function restart(run: Run, victim: Host): Promise<void> {
  await (run.random.chance(0.5) ? outage(run) : run.world.advance(run.random.between([0, 300])));
  startAgent(run, await victim.restart());
}

async function cut(run: Run, from: readonly Machine[], to: readonly Machine[], oneWay = false): Promise<void> {
  const heal = run.world.partition(from, to, { oneWay });
  await outage(run);
  heal();
}

/** Resolves while a commit is on its way to the victim's disk, or when none has been for a while. */
async function duringCommitWrite(run: Run, { drive }: Host): Promise<void> {
  const { world, random } = run;
  let isWriting = false;
  drive.onWriting = (batch) => {
    isWriting ||= batch.some(([key]) => key.includes('/commits/'));
  };
  await atMost(run, WRITE_WAIT_MS, () => isWriting);
  drive.onWriting = undefined;
  await world.advance(random.between([0, world.faults.writeMs[1] >> 1]));
}

const HOST_FAULTS = {
  async crashes(run, victim) {
    if (run.random.chance(0.7)) await duringCommitWrite(run, victim);
    victim.crash();
    await restart(run, victim);
  },
  /** It restarts while still cut off, so no peer can send it the writes that it lost. */
  async 'power cuts'(run, victim, others) {
    await duringCommitWrite(run, victim);
    victim.crash();
    await Promise.all([cut(run, [victim], others), restart(run, victim)]);
  },
  /** It crashes in the very moment that it acknowledges a write. */
  async 'crashes after a call'(run, victim) {
    await run.world.run(run.cards.add(victim));
    victim.crash();
    await restart(run, victim);
  },
  async shutdowns(run, victim) {
    await victim.stop();
    await restart(run, victim);
  },
  async 'full disks'(run, victim) {
    victim.drive.isFull = true;
    await outage(run);
    victim.crash();
    victim.drive.isFull = false;
    startAgent(run, await victim.restart());
  },
  /** A port throws at a drawn call. The node must stop at once, unless only a read failed. */
  async exceptions(run, victim) {
    const { world, random, recorder, checker } = run;
    // Calls to the clock outnumber all others, so the port is drawn first.
    const port = random.pick(['clock', 'clock', 'entropy', 'disk', 'disk', 'network'] as const);
    const injection = victim.injectException(random.between([0, port === 'clock' ? 120 : 15]), port);
    await atMost(run, EXCEPTION_WAIT_MS, () => injection.thrownIn !== undefined);
    if (!injection.thrownIn) {
      victim.injection = undefined;
      return;
    }
    recorder.count(`exceptions thrown by the ${port}`);
    recorder.trace(`${injection.thrownIn} threw on ${victim.name}`);
    checker.injected.add(victim);
    await world.advance(random.between(AFTER_EXCEPTION_MS));
    for (const fault of injection.faults) recorder.violate(`Stops on a bug: ${victim.name} ${fault}`);
    if (!injection.hasStopped) return;
    victim.crash();
    await restart(run, victim);
  },
  async freezes(run, victim) {
    victim.freeze();
    await outage(run);
    victim.thaw();
  },
  sleeps: ({ random }, victim) => victim.sleep(random.between(OUTAGE_MS)),
} satisfies Record<string, Fault>;

const OTHER_FAULTS = {
  partitions(run, victim, others) {
    const companion = run.random.chance(0.3) ? [run.random.pick(others)] : [];
    return cut(
      run,
      [victim, ...companion],
      others.filter((other) => !companion.includes(other)),
    );
  },
  'one-way partitions': (run, victim, others) =>
    run.random.chance(0.5) ? cut(run, [victim], others, true) : cut(run, others, [victim], true),
  async 'clock jumps'({ random }, victim) {
    victim.jumpClock(random.pick([-1, 1]) * random.pick([5_000, DAY_MS]));
  },
} satisfies Record<string, Fault>;

/** One host falls behind, then the victim is cut off, and the first returns just as the rest would vote. */
const staggeredPartition: Fault = async (run, victim, others, { id, voters }) => {
  const { world, random, checker } = run;
  const lagging = random.pick((voters.length > 0 ? voters : world.hosts).filter((host) => host !== victim));
  const rest = others.filter((other) => other !== lagging);
  const healLagging = world.partition([lagging], [victim, ...rest]);
  const seqOn = (host: Host): number => checker.logs.headOn(host, id)?.seq ?? -1;
  await atMost(run, LEASE_MS + 1_000, () => seqOn(victim) > seqOn(lagging));
  await world.advance(random.between([0, 300]));
  const healVictim = world.partition([victim], others);
  await world.advance(ELECTION_TIMEOUT_MS + random.between([-500, 500]));
  healLagging();
  await world.advance(random.between([1_000, 2_000]));
  healVictim();
};

/** Every run draws a few of these. */
export const COMMON_FAULTS = {
  ...HOST_FAULTS,
  ...OTHER_FAULTS,
  'staggered partitions': staggeredPartition,
} satisfies Record<string, Fault>;

const DISK_FAULTS = {
  'flipped bits': flipBits(false),
  'garbled text': flipBits(true),
  truncations: truncate,
} satisfies Record<string, Fault>;

/** Only one of these at a time can have a host. */
export const takesDown = (name: FaultName): boolean => name in HOST_FAULTS || name in DISK_FAULTS;

export const FAULTS = {
  ...COMMON_FAULTS,
  backups: restore(true),
  snapshots: restore(false),
  ...DISK_FAULTS,
  removals: remove(false),
  replacements: remove(true),
} satisfies Record<string, Fault>;

export type FaultName = keyof typeof FAULTS;
