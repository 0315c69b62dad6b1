/** Markdown code fences, as CommonMark reads them. */

const FENCE_LINE = /^[ \t]*(`{3,}|~{3,})([^`\r\n]*)$/gm;

/** The fence is longer than any run of backticks inside, so the text cannot close it and pass for instructions. */
export function fenced(text: string): string {
  let longest = 2;
  for (const [run] of text.matchAll(/`{3,}/g)) longest = Math.max(longest, run.length);
  const fence = '`'.repeat(longest + 1);
  return `${fence}text\n${text}\n${fence}`;
}

export interface FencedBlock {
  body: string;
  /** The rest of the text. */
  outside: string;
  /** The part of that which follows the block. */
  after: string;
}

/** A block inside a longer fence is quoted text, not a block. One that is never closed runs to the end. */
export function lastFencedBlock(text: string): FencedBlock | undefined {
  let open: RegExpExecArray | undefined;
  let last: { open: RegExpExecArray; close: RegExpExecArray } | undefined;
  for (const line of text.matchAll(FENCE_LINE)) {
    const [, fence = '', language = ''] = line;
    if (!open) open = line;
    else if (fence.startsWith(open[1] ?? '') && language.trim() === '') {
      last = { open, close: line };
      open = undefined;
    }
  }
  const endOf = (line: RegExpExecArray): number => line.index + line[0].length;
  if (open) return { body: text.slice(endOf(open)), outside: text.slice(0, open.index), after: '' };
  if (!last) return undefined;
  return {
    body: text.slice(endOf(last.open), last.close.index),
    outside: text.slice(0, last.open.index) + text.slice(endOf(last.close)),
    after: text.slice(endOf(last.close)),
  };
}
