/** Runs every workload on each engine in rotation, and works out the medians and ratios. */
import type { Engine } from './engine.js';
import { waitUntilIdle } from './idle.js';
import { median } from './numbers.js';
import { meets, type Target } from './targets.js';
import { type EngineName, scoreOf, stepsIn, type Workload } from './workloads.js';

interface Run {
  score: number;
  /** For one step, summed over the engine's processes, from the start of the run until they are idle again. */
  processorMs: number;
  /** The part of that which came after the submitter had seen the work end. */
  afterwardsMs: number;
}

export interface Scores extends Omit<Run, 'score'> {
  engine: EngineName;
  median: number;
  cold: number;
  rounds: number[];
  /** For a peer: society-node's median divided by this one. */
  ratio?: number;
  target?: Target;
  met?: boolean;
}

export interface Comparison extends Pick<Workload, 'name' | 'unit'> {
  engines: Scores[];
}

interface CompareOptions {
  workloads: Workload[];
  warmUp: number;
  rounds: number;
  signal: AbortSignal;
  onScore(result: { round: number; workload: Workload; engine: EngineName; score: number }): void;
}

function summarise({ name, unit, targets }: Workload, runs: Map<EngineName, Run[]>, warmUp: number): Comparison {
  const valuesOf = (engine: EngineName, field: keyof Run) =>
    runs
      .get(engine)
      ?.slice(warmUp)
      .map((run) => run[field]) ?? [];
  const own = median(valuesOf('society-node', 'score'));
  const engines = [...runs].map(([engine, [first]]): Scores => {
    const rounds = valuesOf(engine, 'score');
    const figures = {
      engine,
      median: median(rounds),
      cold: first?.score ?? Number.NaN,
      rounds,
      processorMs: median(valuesOf(engine, 'processorMs')),
      afterwardsMs: median(valuesOf(engine, 'afterwardsMs')),
    };
    if (engine === 'society-node') return figures;
    const ratio = own / figures.median;
    const target = targets[engine];
    return { ...figures, ratio, target, met: target && meets(ratio, target) };
  });
  return { name, unit, engines };
}

/** It ends once the engine is idle, so that work which an engine defers is charged to it and does not slow the next. */
async function measure(engine: Engine, workload: Workload, signal: AbortSignal): Promise<Run> {
  const atStart = await engine.processorMs();
  const score = scoreOf(workload, await engine.run(workload.work));
  const atEnd = await engine.processorMs();
  const whenIdle = await waitUntilIdle(engine, signal);
  const steps = stepsIn(workload.work);
  return { score, processorMs: (whenIdle - atStart) / steps, afterwardsMs: (whenIdle - atEnd) / steps };
}

export async function compare(engines: Engine[], options: CompareOptions): Promise<Comparison[]> {
  const { workloads, warmUp, rounds, signal, onScore } = options;
  const tallies = workloads.map((workload) => ({
    workload,
    runs: new Map(engines.map(({ name }) => [name, [] as Run[]])),
  }));
  await Promise.all(engines.map((engine) => waitUntilIdle(engine, signal)));
  for (let round = 0; round < warmUp + rounds; round++) {
    // A different engine goes first each round.
    const first = round % engines.length;
    for (const { workload, runs } of tallies) {
      for (const engine of [...engines.slice(first), ...engines.slice(0, first)]) {
        const run = await measure(engine, workload, signal);
        runs.get(engine.name)?.push(run);
        onScore({ round, workload, engine: engine.name, score: run.score });
      }
    }
  }
  return tallies.map(({ workload, runs }) => summarise(workload, runs, warmUp));
}
