/** Removes page numbers and running heads, which would stand in the middle of a sentence that goes over the page. */

const LINES_IN_MARGIN = 2;
const LONGEST_LINE = 150;

/** Two lines share a key if they are the same, or differ by a number that goes up with the page. */
function keysOf(line: string, page: number): string[] {
  if (line.length > LONGEST_LINE || /\p{Ll}[.!?]$|-$/u.test(line)) return [];
  const numbered = [...line.matchAll(/\d+/g)].map(
    ({ 0: number, index }) => `${line.slice(0, index)}\n${Number(number) - page}\n${line.slice(index + number.length)}`,
  );
  return [line, ...numbered];
}

export function withoutMargins(pages: readonly string[]): string[] {
  const linesOfPages = pages.map((page) => page.trim().split('\n'));
  const counts = new Map<string, number>();
  for (const [page, lines] of linesOfPages.entries()) {
    const outer = [...lines.slice(0, LINES_IN_MARGIN), ...lines.slice(-LINES_IN_MARGIN)];
    for (const key of new Set(outer.flatMap((line) => keysOf(line, page)))) counts.set(key, (counts.get(key) ?? 0) + 1);
  }
  // Left and right pages often have different heads.
  const fewest = Math.max(2, pages.length / 3);
  return linesOfPages.map((lines, page) => {
    const isRunning = (line = '') => keysOf(line, page).some((key) => (counts.get(key) ?? 0) >= fewest);
    for (let left = LINES_IN_MARGIN; left > 0 && lines.length > 1; left--) {
      // The first page's title may be what the other pages repeat.
      if (page > 0 && isRunning(lines[0])) lines.shift();
      if (lines.length > 1 && isRunning(lines.at(-1))) lines.pop();
    }
    return lines.join('\n');
  });
}
