import type { TextFile } from '../folder.js';
import { count, list, place, type Survey } from './survey.js';

const MIN_LINES = 8;
/** Shorter lines are mostly brackets, which match everywhere. */
const MIN_LINE_CHARS = 4;

interface Copy {
  at: string;
  original: string;
  lines: number;
}

/** Slides a window over each file. A run of windows that were all seen before, one after another, is one copy. */
function findCopies(files: TextFile[]): Copy[] {
  const numberOfText = new Map<string, number>();
  const firstSeen = new Map<string, { path: string; lineIndex: number; position: number }>();
  const copies: Copy[] = [];
  let position = 0;

  for (const { path, lines } of files) {
    const window: { text: number; lineIndex: number }[] = [];
    let run: { copy: Copy; distance: number } | undefined;
    for (const [lineIndex, line] of lines.entries()) {
      const text = line.trim();
      if (text.length < MIN_LINE_CHARS) continue;
      position++;
      if (!numberOfText.has(text)) numberOfText.set(text, position);
      if (window.push({ text: numberOfText.get(text) ?? position, lineIndex }) > MIN_LINES) window.shift();
      if (window.length < MIN_LINES) continue;

      const key = window.map(({ text }) => text).join();
      const start = window[0]?.lineIndex ?? lineIndex;
      const original = firstSeen.get(key);
      if (!original) firstSeen.set(key, { path, lineIndex: start, position });
      const distance = position - (original?.position ?? position);
      // A window that overlaps its original is a repeating pattern, such as a table, and no copy.
      if (!original || distance < MIN_LINES) run = undefined;
      else if (run?.distance === distance) run.copy.lines++;
      else if (!run) {
        const copy = { at: place(path, start), original: place(original.path, original.lineIndex), lines: MIN_LINES };
        copies.push(copy);
        run = { copy, distance };
      }
    }
  }
  return copies.sort((a, b) => b.lines - a.lines);
}

export const duplicates: Survey = {
  id: 'duplicates',
  title: 'Duplicates',
  description: `Find blocks of ${MIN_LINES} or more lines that appear twice, whatever their indentation.`,
  claims({ files }) {
    const copies = findCopies(files);
    return [
      `${count(copies.length, 'copied block')} of ${MIN_LINES} or more lines.`,
      ...list(copies.map(({ at, original, lines }) => `${at} repeats ${count(lines, 'line')} from ${original}`)),
    ];
  },
};
