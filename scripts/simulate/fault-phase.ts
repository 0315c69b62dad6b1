/** The first half of a run: the scenario's faults happen at random while the work goes on. */
import { drawLinkFaults, FAULTS, type FaultName, takesDown } from './faults.js';
import type { Hostile } from './hostile.js';
import type { OlderNode } from './older-node.js';
import type { Operator } from './operator.js';
import { pruneOnFollower } from './pruning.js';
import { likelyLeader, type Run, runningHosts, type Work } from './run.js';

const TICKS = 9;
const MAX_TICK_MS = 1_600;

/** Resolves when the fault has ended. The run's `first` goes for the leader more often. */
async function applyFault(run: Run, work: Work, hostile: Hostile | undefined, first?: FaultName): Promise<void> {
  const { scenario, world, random, recorder, down } = run;
  const name = first ?? random.pick(scenario.faults);
  const isAtLeader = name === 'staggered partitions' || random.chance(first ? 0.85 : 0.5);
  const victim = isAtLeader ? likelyLeader(run, work) : random.pick(world.hosts);
  if (takesDown(name) && down.has(victim)) return;
  if (takesDown(name)) down.add(victim);
  recorder.count(name);
  recorder.trace(`${name}: ${victim.name}`);
  const everyone = hostile ? [...world.hosts, hostile.machine] : world.hosts;
  const others = everyone.filter((machine) => machine !== victim);
  await FAULTS[name](run, victim, others, work);
  recorder.trace(`end of ${name}: ${victim.name}`);
  if (takesDown(name)) down.delete(victim);
}

async function upgrade({ down }: Run, older: OlderNode): Promise<void> {
  if (down.has(older.host)) return;
  down.add(older.host);
  await older.upgrade();
  down.delete(older.host);
}

export async function faultPhase(
  run: Run,
  operators: readonly Operator[],
  hostile: Hostile | undefined,
): Promise<void> {
  const { scenario, world, random, recorder, down } = run;
  const linkFaults = drawLinkFaults(random);
  Object.assign(world.faults, linkFaults);
  recorder.trace(`links: ${JSON.stringify(linkFaults)}`);

  const faults: Promise<void>[] = [];
  const start = (fault: Promise<void>): number => faults.push(fault.catch(recorder.threw));
  // Other faults would often keep the first from striking.
  const calmTicks = scenario.first ? random.between([1, TICKS - 2]) : 0;
  for (let tick = 0; tick < TICKS && !recorder.violation; tick++) {
    const active = operators.filter(({ hasEnded }) => !hasEnded || scenario.first);
    if (active.length === 0) break;
    const chosen = random.pick(active);
    if (scenario.hasHandovers && random.chance(0.15)) {
      chosen.handOver();
      await world.advance(random.between([0, 100]));
    }
    if (tick === 0 && scenario.first) start(applyFault(run, chosen.work, hostile, scenario.first));
    if (tick >= calmTicks && random.chance(0.45)) start(applyFault(run, chosen.work, hostile));
    if (run.older && random.chance(0.03)) start(upgrade(run, run.older));
    hostile?.misbehave(chosen.work);
    if (scenario.hasCards) run.cards.act(runningHosts(run));
    if (scenario.hasPruning && random.chance(0.4)) pruneOnFollower(run, operators);
    for (const operator of active) {
      if (!down.has(operator.work.creator)) operator.attend().catch(recorder.unlessRefused);
    }
    const reader = random.pick(world.hosts);
    if (tick % 2 === 1 && !down.has(reader)) chosen.stateOn(reader).catch(recorder.unlessRefused);
    await world.advance(random.between([0, MAX_TICK_MS]));
  }
  await Promise.all(faults);
}
