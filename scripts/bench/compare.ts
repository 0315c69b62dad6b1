/** Runs every workload on each engine in rotation, and works out the medians and ratios. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Engine } from './engine.js';
import { median } from './numbers.js';
import { meets, type Target } from './targets.js';
import { type EngineName, scoreOf, WORKLOADS, type Workload } from './workloads.js';

/** V8 keeps optimising for about this many rounds. The first round is reported too. */
export const WARM_UP_ROUNDS = 5;
/** A pause between engines, so that one engine's background work is not charged to the next. */
const SETTLE_MS = 200;

export interface Scores {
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
  rounds: number;
  signal: AbortSignal;
  onScore(result: { round: number; workload: Workload; engine: EngineName; score: number }): void;
}

function summarise({ name, unit, targets }: Workload, scores: Map<EngineName, number[]>): Comparison {
  const own = median(scores.get('society-node')?.slice(WARM_UP_ROUNDS) ?? []);
  const engines = [...scores].map(([engine, all]): Scores => {
    const rounds = all.slice(WARM_UP_ROUNDS);
    const figures = { engine, median: median(rounds), cold: all[0] ?? Number.NaN, rounds };
    if (engine === 'society-node') return figures;
    const ratio = own / figures.median;
    const target = targets[engine];
    return { ...figures, ratio, target, met: target && meets(ratio, target) };
  });
  return { name, unit, engines };
}

export async function compare(engines: Engine[], { rounds, signal, onScore }: CompareOptions): Promise<Comparison[]> {
  const tallies = WORKLOADS.map((workload) => ({
    workload,
    scores: new Map(engines.map(({ name }) => [name, [] as number[]])),
  }));
  for (let round = 0; round < WARM_UP_ROUNDS + rounds; round++) {
    // A different engine goes first each round.
    const first = round % engines.length;
    for (const { workload, scores } of tallies) {
      for (const engine of [...engines.slice(first), ...engines.slice(0, first)]) {
        await sleep(SETTLE_MS, undefined, { signal });
        const score = scoreOf(workload, await engine.run(workload.work));
        scores.get(engine.name)?.push(score);
        onScore({ round, workload, engine: engine.name, score });
      }
    }
  }
  return tallies.map(({ workload, scores }) => summarise(workload, scores));
}
