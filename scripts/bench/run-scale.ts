/** Runs scale benchmarks one after another, each in an empty folder. */
import { inTemporaryFolder } from '../support/script.js';
import { figureTable } from './report.js';
import type { Figure, ScaleContext } from './scale/benchmark.js';
import { SCALE_BENCHMARKS } from './scale/index.js';
import { meets } from './targets.js';

export type JudgedFigure = Figure & { met?: boolean };

export async function runScale(
  names: string[],
  { signal, size, log }: Omit<ScaleContext, 'folder'>,
): Promise<Record<string, JudgedFigure[]>> {
  if (size !== 1) log(`At ${size} times the size that the targets are set for.`);
  const results: Record<string, JudgedFigure[]> = {};
  for (const [name, load] of Object.entries(SCALE_BENCHMARKS)) {
    if (names.length > 0 && !names.includes(name)) continue;
    signal.throwIfAborted();
    log(`\n${name}`);
    const benchmark = await load();
    const figures = await inTemporaryFolder((folder) =>
      benchmark({ folder, signal, size, log: (line) => log(`  ${line}`) }),
    );
    results[name] = figures.map((figure) => ({ ...figure, met: figure.target && meets(figure.value, figure.target) }));
    log(figureTable(results[name]));
  }
  return results;
}
