/** The first half of a run: a few kinds of fault, drawn by the seed, strike while the work goes on. */
import { drawLinkFaults, FAULTS, HOST_FAULTS, staggeredPartition } from './faults.js';
import type { Hostile } from './hostile.js';
import type { Operator } from './operator.js';
import { type Stage, supposedLeader, type Undertaking } from './stage.js';

const TICKS = 9;
const MAX_TICK_MS = 1_600;

export async function storm(
  stage: Stage,
  undertaking: Undertaking,
  operator: Operator,
  hostile?: Hostile,
): Promise<void> {
  const { world, random, findings, down } = stage;
  // A run with every fault at once gets little done, and so tests less than many runs with a few each.
  const kinds = Array.from({ length: random.between([1, 4]) }, () => random.pick(Object.entries(FAULTS)));
  if (undertaking.voters.length > 0 && random.chance(0.3)) kinds.push(['staggered partitions', staggeredPartition]);
  const handoverChance = random.pick([0, 0.15]);
  const linkFaults = drawLinkFaults(random);
  Object.assign(world.faults, linkFaults);
  findings.tell(`links: ${JSON.stringify(linkFaults)}`);

  async function strike(): Promise<void> {
    const [name, fault] = random.pick(kinds);
    const victim = random.chance(0.5) ? supposedLeader(stage, undertaking) : random.pick(world.hosts);
    const takesDown = name in HOST_FAULTS;
    if (takesDown && down.has(victim)) return;
    if (takesDown) down.add(victim);
    findings.count(name);
    findings.tell(`${name}: ${victim.name}`);
    const everyone = hostile ? [...world.hosts, hostile.machine] : world.hosts;
    await fault(
      stage,
      victim,
      everyone.filter((machine) => machine !== victim),
    );
    findings.tell(`end of ${name}: ${victim.name}`);
    if (takesDown) down.delete(victim);
  }

  const strikes: Promise<void>[] = [];
  let isOver = false;
  for (let tick = 0; tick < TICKS && !isOver && !findings.violation; tick++) {
    if (random.chance(handoverChance)) {
      operator.handOver();
      await world.advance(random.between([0, 100]));
    }
    if (random.chance(0.45)) strikes.push(strike().catch(findings.threw));
    hostile?.misbehave(undertaking);
    if (!down.has(undertaking.creator)) {
      operator.attend().then((sight) => {
        isOver = sight.isOver;
      }, findings.unlessRefused);
    }
    const onlooker = random.pick(world.hosts);
    if (tick % 2 === 1 && !down.has(onlooker)) operator.look(onlooker).catch(findings.unlessRefused);
    await world.advance(random.between([0, MAX_TICK_MS]));
  }
  await Promise.all(strikes);
}
