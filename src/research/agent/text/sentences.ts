const SENTENCES = new Intl.Segmenter('en', { granularity: 'sentence' });
const ABBREVIATION =
  /(?:^|[\s(])(?:et al|e\.g|i\.e|vs|cf|approx|ca|Figs?|Eqs?|Refs?|Sec|No|Dr|Prof|Mrs?|Ms|St|U\.S)\.\s*$/;
const ENDING = /\p{Sentence_Terminal}[\p{Pe}\p{Pf}"'*_`]*$/u;
const UNPUNCTUATED_SCRIPT = /[\p{Script=Thai}\p{Script=Lao}]$/u;
/** Segmenting takes time in the square of a text's length on some runtimes. */
const CHARS_AT_ONCE = 20_000;
const LONGEST_MARKUP = 1_000;

export const singleSpaced = (text: string): string => text.replace(/\s+/g, ' ').trim();

/** The segmenter would split inside code or emphasis. A mark that stays open for long is taken to be a stray one. */
const isInMarkup = (text: string): boolean =>
  text.length < LONGEST_MARKUP && ['`', '**'].some((mark) => text.split(mark).length % 2 === 0);

function* segmentsOf(text: string): Generator<string> {
  for (let start = 0; start < text.length; ) {
    const segments = Array.from(SENTENCES.segment(text.slice(start, start + CHARS_AT_ONCE)), ({ segment }) => segment);
    if (start + CHARS_AT_ONCE < text.length && segments.length > 1) segments.pop();
    start += segments.join('').length;
    yield* segments;
  }
}

/** Each keeps the space after it, so that neighbours can be joined into the text as it stood. */
export function sentencesOf(text: string): string[] {
  const sentences: string[] = [];
  for (const segment of segmentsOf(singleSpaced(text))) {
    const last = sentences.at(-1);
    const goesOn = last !== undefined && (isInMarkup(last) || ABBREVIATION.test(last.slice(-12)));
    sentences.push(goesOn ? sentences.pop() + segment : segment);
  }
  return sentences;
}

export function isWhole(sentence: string): boolean {
  const end = sentence.trimEnd().slice(-12);
  return ENDING.test(end) || UNPUNCTUATED_SCRIPT.test(end);
}
