/** Markdown that also reads well as it is. What it is given must be escaped already. */
import { asProse, markdownText } from './escaping.js';

const WIDTH = 100;

/** Any word can come to start a line, so each line is kept from opening a block. */
export function wrapped(text: string, marker = '', indent = ' '.repeat(marker.length)): string {
  const lines: string[] = [];
  for (const word of text.split(' ')) {
    const last = lines.at(-1);
    const fits = last !== undefined && indent.length + last.length + 1 + word.length <= WIDTH;
    lines.push(fits ? `${lines.pop()} ${word}` : word);
  }
  const guarded = (line: string): string => (/^<https?:/.test(line) ? line : asProse(line));
  return lines.map((line, at) => (at === 0 ? marker : indent) + guarded(line)).join('\n');
}

export const bullet = (text: string, depth = 0): string => wrapped(text, `${' '.repeat(depth)}- `);

/** For a line of its own, so that no line break falls inside it. Unlike the rest, it escapes its label. */
export const linked = (label: string, link: string | undefined): string =>
  link === undefined ? asProse(markdownText(label)) : `[${markdownText(label)}](${link})`;

const under =
  (marks: string) =>
  (title: string, ...blocks: (string | false | undefined)[]): string[] => {
    const kept = blocks.filter((block): block is string => Boolean(block));
    return kept.length > 0 ? [`${marks} ${title}`, ...kept] : [];
  };

/** Each is left out if it has no blocks. */
export const section = under('##');
export const subsection = under('###');

/** The first few as a list, and how many more there are. */
export function someOf(items: readonly string[], most: number): string {
  const rest = items.length > most ? [`and ${items.length - most} more`] : [];
  return [...items.slice(0, most), ...rest].map((item) => bullet(item)).join('\n');
}
