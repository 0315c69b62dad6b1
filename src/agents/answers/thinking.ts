/**
 * Takes a model's thinking out of its answer. A tag that the work only shows or speaks of is left, with all around it:
 * one in a code block, a code span or a JSON object, or in the middle of a sentence.
 */
import { closesBlock } from '../fences.js';
import { OBJECT_OPENING, scanObject } from './scan-object.js';

const NAMES = String.raw`(?:\w{1,8}:)?think(?:ing)?|thoughts?|reasoning|scratchpad`;
const OPENINGS = [
  `<(?:${NAMES})(?: [^<>\\n]{0,100})?>`,
  String.raw`\[think\]|◁think▷|<\|(?:begin_of_thought|start_thinking)\|>`,
  String.raw`(?:<\|start\|>assistant)?<\|channel\|>analysis<\|message\|>|<\|channel>thought`,
  // `ollama run`
  String.raw`^Thinking\.\.\.$`,
];
const CLOSINGS = [
  `</(?:${NAMES}) ?>`,
  String.raw`\[/think\]|◁/think▷|<\|(?:end_of_thought|end_thinking)\|>`,
  String.raw`(?:<\|end\|>)?(?:<\|start\|>assistant)?<\|channel\|>final<\|message\|>|<channel\|>`,
  String.raw`\.\.\.done thinking\.`,
];
export const THINKING_OPENS = new RegExp(OPENINGS.join('|'), 'im');
export const THINKING_CLOSES = new RegExp(CLOSINGS.join('|'), 'i');

/** Documents have elements of these names too, so they are thinking only before all else. */
const ALSO_IN_DOCUMENTS = /^<\/?(?:thought|reasoning|scratchpad)|^Thinking|^\.\.\.done/i;
/** What some models put around the answer that follows their thinking. */
const ANSWER_WRAPPER = /^\s*<(answer|\|begin_of_solution\||\|start_response\|)>/i;
const ANSWER_END = /<\/answer>$|<\|(?:end_of_solution|end_response|return|end)\|>$/i;

/** Here a fence may share its line with a tag. */
const FENCE = /(?:^[ \t]*|(?<=[>\]▷]))(?<fence>```+(?!`)|~~~+(?!~))(?<info>[^`<[◁\r\n]*)(?=[<[◁]|$)/;
const NEXT_FENCE = new RegExp(FENCE.source, 'm');
const CODE_SPAN = /(?<!`)(?<ticks>`{1,3})[^`\r\n]{1,500}\k<ticks>/;
const TOKENS = [
  FENCE.source,
  CODE_SPAN.source,
  `(?<opening>${THINKING_OPENS.source})`,
  `(?<closing>${THINKING_CLOSES.source})`,
  `(?<object>${OBJECT_OPENING.source})`,
].join('|');

interface Tag {
  text: string;
  start: number;
  end: number;
  isOpening: boolean;
  isInBlock: boolean;
}

function isClosedNext(text: string, start: number, opening: string): boolean {
  const { fence, info = '' } = NEXT_FENCE.exec(text.slice(start))?.groups ?? {};
  return fence !== undefined && closesBlock(opening, fence, info);
}

/** The tags from `start` on that are outside code spans. A draft's JSON may break off, so it hides no tag. */
function* tagsIn(tokens: RegExp, text: string, start: number, isDraft: boolean): Generator<Tag> {
  let open: string | undefined;
  let skipsObjects = !isDraft;
  let isUnfinishedDraft = false;
  for (let at = start; ; ) {
    tokens.lastIndex = at;
    const match = tokens.exec(text);
    if (!match) return;
    at = tokens.lastIndex;
    const { fence, info = '', opening, closing, object } = match.groups ?? {};
    if (fence && open) {
      if (closesBlock(open, fence, info)) open = undefined;
    } else if (fence) {
      open = fence;
      isUnfinishedDraft = /^(?:json|society)/i.test(info) && !isClosedNext(text, at, fence);
    } else if (object) {
      if (skipsObjects) at = scanObject(text, match.index, 0).end;
    } else if (opening || closing) {
      // The answer may have begun here.
      if (closing) skipsObjects = true;
      yield {
        text: match[0],
        start: match.index,
        end: at,
        isOpening: !closing,
        isInBlock: open !== undefined && !isUnfinishedDraft,
      };
    }
  }
}

/** Whether the tag stands between sentences, and so is no word in one. */
function standsApart(text: string, { start, end, isOpening, isInBlock }: Tag): boolean {
  if (isInBlock) return false;
  const [before, after] = [text.slice(Math.max(0, start - 8), start), text.slice(end, end + 8)];
  if (/^(?:[.,;:)"'”’]| [a-z])/.test(after) && !after.startsWith('...')) return false;
  if (isOpening && before.endsWith(' ') && after.startsWith(' ')) return false;
  if (/\b(?:e\.?g|i\.?e|vs)\. ?$/i.test(before)) return false;
  if (/(?:^|[\r\n]|[^\d.][.!?。] ?|\} ?|``` ?)$/.test(before)) return true;
  return !isOpening && (/[^\s"'“‘(>/]$/.test(before) || /^\s*\{/.test(after));
}

/** Where the thinking that `opening` begins ends. A draft may leave a block open, so a tag in one serves if no other does. */
function endOfThinking(tokens: RegExp, text: string, opening: Tag): number | undefined {
  let fallback: number | undefined;
  for (const tag of tagsIn(tokens, text, opening.end, true)) {
    if (ALSO_IN_DOCUMENTS.test(tag.text) !== ALSO_IN_DOCUMENTS.test(opening.text)) continue;
    if (tag.isOpening && fallback !== undefined) break;
    if (tag.isOpening) continue;
    if (standsApart(text, tag)) return tag.end;
    fallback ??= tag.end;
  }
  return fallback;
}

/** Whether the text just before a closing tag names its opening tag, or announces a tag. */
function isSpokenOf(text: string, { start }: Tag): boolean {
  const before = text.slice(Math.max(0, start - 200), start);
  return (
    THINKING_OPENS.test(before.slice(before.lastIndexOf('\n') + 1)) ||
    /\b(?:tag|token|marker|delimiter)s?\b.{0,40}:$/i.test(before.trimEnd())
  );
}

function unwrapped(answer: string): string {
  const inner = answer.replace(ANSWER_WRAPPER, '').trimEnd();
  const isWrapped = ANSWER_WRAPPER.test(answer) || inner.endsWith('|>');
  return (isWrapped ? inner.replace(ANSWER_END, '') : inner).replace(/^[ \t]*[\r\n]+|^ /, '');
}

/** Throws if the thinking never ends, or is all that there is. */
export function withoutThinking(text: string): string {
  if (!THINKING_OPENS.test(text) && !THINKING_CLOSES.test(text)) return text;
  const tokens = new RegExp(TOKENS, 'gim');
  let kept = '';
  let from = 0;
  let isBlank = true;
  let checked = 0;
  let hasShownOpening = false;
  for (let tags = tagsIn(tokens, text, 0, false), next = tags.next(); !next.done; next = tags.next()) {
    const tag = next.value;
    isBlank &&= text.slice(checked, tag.start).trim() === '';
    checked = tag.start;
    const acts = isBlank || (standsApart(text, tag) && !ALSO_IN_DOCUMENTS.test(tag.text));
    // Some servers put the opening tag in the prompt, so a first tag that closes ends thinking that began with the text.
    const isLoneClosing = !tag.isOpening && (isBlank || (from === 0 && !hasShownOpening && !isSpokenOf(text, tag)));
    if (!acts || !(tag.isOpening || isLoneClosing)) {
      hasShownOpening ||= tag.isOpening && !tag.isInBlock && !ALSO_IN_DOCUMENTS.test(tag.text);
      continue;
    }
    const end = tag.isOpening ? endOfThinking(tokens, text, tag) : tag.end;
    if (end === undefined && tag.text.startsWith('Thinking') && from === 0) return text;
    if (end === undefined) throw new Error(`The answer breaks off in its thinking: ${tag.text} is never closed.`);
    if (tag.isOpening && !isBlank) kept += text.slice(from, tag.start);
    else isBlank = true;
    from = checked = end;
    tags = tagsIn(tokens, text, end, false);
  }
  if (from === 0) return text;
  const answer = unwrapped(kept + text.slice(from));
  if (answer.trim() === '') throw new Error('The answer was empty but for its thinking.');
  return answer;
}
