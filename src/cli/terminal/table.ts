import stringWidth from 'string-width';
import { oneLine } from './text.js';

/** Lines of aligned columns. Every cell is neutralised. With no rows there is no heading either. */
export function table(rows: string[][], heading?: string[]): string[] {
  const cells = (heading && rows.length > 0 ? [heading, ...rows] : rows).map((row) => row.map((cell) => oneLine(cell)));
  const widths = cells.map((row) => row.slice(0, -1).map(widthOf));
  const widest: number[] = [];
  for (const row of widths) for (const [at, width] of row.entries()) widest[at] = Math.max(widest[at] ?? 0, width);
  return cells.map((row, line) =>
    row
      .map((cell, at) => cell + ' '.repeat((widest[at] ?? 0) - (widths[line]?.[at] ?? widest[at] ?? 0)))
      .join('  ')
      .trimEnd(),
  );
}

function widthOf(cell: string): number {
  // Measuring is slow, and an audit log has tens of thousands of cells that need none.
  return /^[ -~…]*$/.test(cell) ? cell.length : stringWidth(cell);
}
