/** Markdown code fences, as CommonMark reads them. */

/** A line that goes on to open a JSON object is prose, so that the object is found whole. */
export const FENCE_LINE =
  /^[ \t]*(?<fence>```+(?!`)|~~~+(?!~))(?![ \t]*[\w-]{0,20}[ \t]{0,8}\{[ \t]*(?:"|$))(?<info>[^`\r\n]*)$/;

/** The fence is longer than any run of backticks inside, so the text cannot close it and pass for instructions. */
export function fenced(text: string): string {
  let longest = 2;
  for (const [run] of text.matchAll(/`{3,}/g)) longest = Math.max(longest, run.length);
  const fence = '`'.repeat(longest + 1);
  return `${fence}text\n${text}\n${fence}`;
}

/** A shorter fence, or one with an info string, is text inside the block. */
export function closesBlock(opening: string, fence: string, info: string): boolean {
  return fence.startsWith(opening) && info.trim() === '';
}

/** The stretches of text between fenced blocks. */
export function* outsideBlocks(text: string): Generator<string> {
  let open: string | undefined;
  let from = 0;
  for (const { 0: line, index, groups: { fence = '', info = '' } = {} } of text.matchAll(
    new RegExp(FENCE_LINE, 'gm'),
  )) {
    if (open === undefined) {
      yield text.slice(from, index);
      open = fence;
    } else if (closesBlock(open, fence, info)) [open, from] = [undefined, index + line.length];
  }
  if (open === undefined) yield text.slice(from);
}
