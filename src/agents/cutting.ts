/** Shortens texts to fit a prompt, and notes in the prompt what was left out. */

/** A text that was cut shorter than this would be useless to its reader. */
const LEAST_CHARS = 400;
const BETWEEN = '\n\n';

/** Both ends are kept in equal parts, so a fenced block keeps both of its fences. */
export function cut(text: string, maxChars: number): string {
  if (text.length <= maxChars) return text;
  const noteOf = (count: number): string => `\n[… ${count} of ${text.length} characters were cut here …]\n`;
  const half = Math.max(1, Math.floor((maxChars - noteOf(text.length).length) / 2));
  return `${text.slice(0, half)}${noteOf(text.length - 2 * half)}${text.slice(-half)}`.toWellFormed();
}

/** The longest that any text may be if all are to fit. Short ones stay whole, and leave their share to the others. */
export function shareOf(texts: readonly string[], maxChars: number): number {
  let left = maxChars;
  for (const [at, length] of texts
    .map((text) => text.length)
    .sort((a, b) => a - b)
    .entries()) {
    const share = Math.floor(left / (texts.length - at));
    if (length > share) return Math.max(share, LEAST_CHARS);
    left -= length;
  }
  return Number.POSITIVE_INFINITY;
}

/** Drops the last paragraphs if there are so many that cutting each would not be enough. */
export function fewEnough(paragraphs: readonly string[], maxChars: number): string[] {
  let left = maxChars;
  const over = paragraphs.findIndex(({ length }) => {
    left -= Math.min(length, LEAST_CHARS) + BETWEEN.length;
    return left < 0;
  });
  if (over === -1) return [...paragraphs];
  return [...paragraphs.slice(0, over), `[… ${paragraphs.length - over} more headings and blocks were cut here …]`];
}

export function fitted(paragraphs: readonly string[], maxChars: number): string {
  const share = shareOf(paragraphs, maxChars - paragraphs.length * BETWEEN.length);
  return paragraphs.map((paragraph) => cut(paragraph, share)).join(BETWEEN);
}
