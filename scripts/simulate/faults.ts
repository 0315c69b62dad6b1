/** Faults that begin and end. Several may be under way at once. */
import { ELECTION_TIMEOUT_MS } from '../../src/node/consensus/raft-leader.js';
import type { Faults } from '../../test/sim/faults.js';
import type { Machine } from '../../test/sim/machine.js';
import type { Random, Range } from '../../test/sim/random.js';
import type { Host } from '../../test/sim/world.js';
import { employ } from './agents.js';
import type { Stage } from './stage.js';

/** Long enough for a lease to expire and a leader to be replaced. */
const OUTAGE_MS: Range = [1_500, 7_000];
const WRITE_WAIT_MS = 2_000;
const DAY_MS = 24 * 3_600_000;

/** `others` is everyone else on the network. */
type Fault = (stage: Stage, victim: Host, others: readonly Machine[]) => Promise<void>;

export function drawLinkFaults(random: Random): Partial<Faults> {
  return {
    loss: random.pick([0, 0, 0.05, 0.2]),
    duplication: random.pick([0, 0.05]),
    reordering: random.pick([0, 0.1]),
    delayMs: [1, random.pick([3, 30, 200])],
    writeMs: [1, random.pick([2, 30, 300])],
  };
}

const outage = ({ world, random }: Stage): Promise<void> => world.advance(random.between(OUTAGE_MS));

async function restart(stage: Stage, victim: Host): Promise<void> {
  await (stage.random.chance(0.5) ? outage(stage) : stage.world.advance(stage.random.between([0, 300])));
  employ(stage, await victim.restart());
}

async function cut(stage: Stage, from: readonly Machine[], to: readonly Machine[], oneWay = false): Promise<void> {
  const mend = stage.world.partition(from, to, { oneWay });
  await outage(stage);
  mend();
}

/** Resolves while a commit is on its way to the victim's disk, or when none has been for a while. */
async function inMidWrite({ world, random }: Stage, { drive }: Host): Promise<void> {
  const deadlineMs = world.elapsedMs + WRITE_WAIT_MS;
  let isWriting = false;
  drive.onWriting = (batch) => {
    isWriting ||= batch.some(([key]) => key.includes('/commits/'));
  };
  world.scheduler.after(WRITE_WAIT_MS, () => {});
  await world.until(() => isWriting || world.elapsedMs >= deadlineMs);
  drive.onWriting = undefined;
  await world.advance(random.between([0, world.faults.writeMs[1] >> 1]));
}

/** These take the victim down, so only one at a time can have it. */
export const HOST_FAULTS = {
  async crashes(stage, victim) {
    if (stage.random.chance(0.7)) await inMidWrite(stage, victim);
    victim.crash();
    await restart(stage, victim);
  },
  /** It comes back before its network does, so nobody can remind it of what it forgot. */
  async 'power cuts'(stage, victim, others) {
    await inMidWrite(stage, victim);
    victim.crash();
    await Promise.all([cut(stage, [victim], others), restart(stage, victim)]);
  },
  async shutdowns(stage, victim) {
    await victim.stop();
    await restart(stage, victim);
  },
  async 'full disks'(stage, victim) {
    victim.drive.isFull = true;
    await outage(stage);
    victim.crash();
    victim.drive.isFull = false;
    employ(stage, await victim.restart());
  },
  async freezes(stage, victim) {
    victim.freeze();
    await outage(stage);
    victim.thaw();
  },
  sleeps: ({ random }, victim) => victim.sleep(random.between(OUTAGE_MS)),
} satisfies Record<string, Fault>;

const OTHER_FAULTS = {
  partitions(stage, victim, others) {
    const companion = stage.random.chance(0.3) ? [stage.random.pick(others)] : [];
    return cut(
      stage,
      [victim, ...companion],
      others.filter((other) => !companion.includes(other)),
    );
  },
  'one-way partitions': (stage, victim, others) =>
    stage.random.chance(0.5) ? cut(stage, [victim], others, true) : cut(stage, others, [victim], true),
  async 'clock jumps'({ random }, victim) {
    victim.jumpClock(random.pick([-1, 1]) * random.pick([5_000, DAY_MS]));
  },
} satisfies Record<string, Fault>;

/** One host falls behind, then the victim is cut off, and the first returns just as the rest would vote. */
export const staggeredPartition: Fault = async (stage, victim, others) => {
  const { world, random } = stage;
  const laggard = random.pick(world.hosts.filter((host) => host !== victim));
  const rest = others.filter((other) => other !== laggard);
  const mendLaggard = world.partition([laggard], [victim, ...rest]);
  await inMidWrite(stage, victim);
  await world.advance(random.between([0, 1_000]));
  const mendVictim = world.partition([victim], others);
  await world.advance(ELECTION_TIMEOUT_MS + random.between([-500, 500]));
  mendLaggard();
  await world.advance(random.between([1_000, 2_000]));
  mendVictim();
};

export const FAULTS: Record<string, Fault> = {
  ...HOST_FAULTS,
  ...OTHER_FAULTS,
  'staggered partitions': staggeredPartition,
};
