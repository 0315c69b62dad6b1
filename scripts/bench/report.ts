/** The figures as text. */
import type { Comparison } from './compare.js';
import { COUNT_NAMES, type Counts, KINDS } from './counter.js';
import type { FloorPart } from './floor/floor.js';
import { sum } from './numbers.js';
import type { JudgedFigure } from './run-scale.js';
import { describeTarget, type Target } from './targets.js';

export const format = (value: number): string =>
  value.toLocaleString('en-US', value >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 });

const verdict = ({ target, met }: { target?: Target; met?: boolean }): string =>
  target ? `${describeTarget(target)}: ${met ? 'met' : 'MISSED'}` : '';

/** Columns that hold only numbers are set to the right. */
export function table(rows: string[][], numeric: number[]): string {
  const widthOf = (column: number) => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  const pad = (cell: string, column: number) =>
    numeric.includes(column) ? cell.padStart(widthOf(column)) : cell.padEnd(widthOf(column));
  return rows.map((row) => row.map(pad).join('  ').trimEnd()).join('\n');
}

export function comparisonTable(comparisons: Comparison[]): string {
  const hasPeers = comparisons.some(({ engines }) => engines.length > 1);
  const rows = comparisons.flatMap(({ name, unit, engines }) => [
    [],
    [
      `${name}, ${unit}`,
      'Median',
      'Range',
      'Cold',
      'Processor',
      'Afterwards',
      ...(hasPeers ? ['Ours ÷ theirs', 'Target'] : []),
    ],
    ...engines.map((scores) => [
      `  ${scores.engine}`,
      format(scores.median),
      `${format(Math.min(...scores.rounds))} to ${format(Math.max(...scores.rounds))}`,
      format(scores.cold),
      format(scores.processorMs),
      format(scores.afterwardsMs),
      scores.ratio?.toFixed(2) ?? '',
      verdict(scores),
    ]),
  ]);
  return table(rows, [1, 2, 3, 4, 5, 6]);
}

/** `counts` is by the name of the workload. */
export function countTable(counts: Record<string, Counts>): string {
  const columns = Object.values(counts);
  const rows = KINDS.map((kind) => [`  ${COUNT_NAMES[kind]}`, ...columns.map((column) => format(column[kind]))]);
  return table(
    [['For one step, on all nodes', ...Object.keys(counts)], ...rows],
    columns.map((_, at) => at + 1),
  );
}

export function floorTable(parts: FloorPart[]): string {
  const all = [...parts, { name: 'Together', ms: sum(parts.map(({ ms }) => ms)) }];
  return table([['The floor', 'ms'], ...all.map(({ name, ms }) => [`  ${name}`, ms.toFixed(3)])], [1]);
}

export function figureTable(figures: JudgedFigure[]): string {
  const rows = figures.map((figure) => [`  ${figure.name}`, format(figure.value), figure.unit, verdict(figure)]);
  return table(rows, [1]);
}
