/** Finds quotations, and tells whether a source holds them. Only typography may differ. */

const MIN_PASSAGE_WORDS = 6;
const MIN_PASSAGE_UNSPACED_CHARS = 12;
/** An ellipsis may shorten a passage, but not join words from all over a document. */
export const MAX_OMITTED_CHARS = 1_000;

const UNSPACED = String.raw`\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}`;
const UNSPACED_CHARACTER = new RegExp(`[${UNSPACED}]`, 'gu');
const SPACE_IN_UNSPACED = new RegExp(`(?<=[${UNSPACED}，]) (?=[${UNSPACED}])`, 'gu');
const SPACED_LETTER = String.raw`(?![${UNSPACED}])[\p{L}\p{N}\p{M}]`;
/** Matches between two characters of one word or one number. */
const WITHIN_WORD = new RegExp(
  String.raw`(?<=${SPACED_LETTER})(?=${SPACED_LETTER})|(?<=\d)(?=[.,]\d)|(?<=\d[.,])(?=\d)|(?<=n)(?='t\b)`,
  'uy',
);
const ELLIPSIS = /[[(] ?\.{3,} ?[\])]|\.(?: ?\.){2,}/;

const QUOTED = new RegExp(
  [
    `(?<!${SPACED_LETTER})"([^"]+)"`,
    '„([^„“”]+)[“”]',
    '“([^“”"]+)"(?![^“]*”)',
    '“([^“”]+)”',
    '«([^«»]+)»',
    '»([^«»]+)«',
    '「([^「」]+)」',
    // A Markdown block quotation, unless it has marks of its own or is a comparison such as "> 5 mg".
    String.raw`(?<=^|\n)> (\p{L}[^\n"“„«]*)(?=\n|$)`,
    '『([^『』]+)』',
    // Single marks double as apostrophes, so they count only at the outer edges of words.
    String.raw`(?<![\p{L}\p{N}])['‘](\p{L}(?:[^'‘’\n]|(?<=\p{L})['’](?=\p{L}))+)['’](?![\p{L}\p{N}])`,
  ].join('|'),
  'gu',
);
const CODE = /```[\s\S]*?```/g;

/** Not NFKC, which would also make 10² into 102. */
export function plainTypography(text: string): string {
  return text
    .normalize('NFC')
    .replace(/[\u00ad\u200b\u2060\ufeff]/g, '')
    .replace(/[ﬀ-ﬆĲĳ…]/g, (joined) => joined.normalize('NFKC'))
    .replace(/\s+/g, ' ')
    .replace(/« ?| ?»|``|''|["‘’‚‛“”„‟‹›ʼ「」『』]/g, "'")
    .replace(/ ?[\p{Pd}−]+ ?/gu, '-')
    .replace(SPACE_IN_UNSPACED, '')
    .trim();
}

function isWithinWord(text: string, at: number): boolean {
  WITHIN_WORD.lastIndex = at;
  return WITHIN_WORD.test(text);
}

/** Where the words start in the text, never counting "effective" in "ineffective" or "5 mg" in "2.5 mg". */
function startsOf(words: string, text: string): number[] {
  const starts = [];
  for (let at = text.indexOf(words); at >= 0; at = text.indexOf(words, at + 1)) {
    if (!isWithinWord(text, at) && !isWithinWord(text, at + words.length)) starts.push(at);
  }
  return starts;
}

export interface Span {
  readonly start: number;
  readonly end: number;
}

/** Where the quotation first stands in `source`, which has been through `plainTypography`. An ellipsis parts spans. */
export function spansOfQuotation(quotation: string, source: string): Span[] {
  const parts = plainTypography(quotation)
    .replace(/^'(.+)'$/, '$1')
    .split(ELLIPSIS)
    .map((part) => part.trim())
    .filter(Boolean);
  if (!parts.some((part) => /[\p{L}\p{N}]/u.test(part))) return [];

  // From the last part to the first, this keeps the starts from which the rest of the quotation follows.
  const found: { length: number; starts: number[] }[] = [];
  for (const part of parts.reverse()) {
    const later = found[0]?.starts;
    let nearest = 0;
    const starts = startsOf(part, source).filter((start) => {
      const end = start + part.length;
      while ((later?.[nearest] ?? end) < end) nearest++;
      return !later || (later[nearest] ?? Number.POSITIVE_INFINITY) - end <= MAX_OMITTED_CHARS;
    });
    found.unshift({ length: part.length, starts });
  }

  const spans: Span[] = [];
  for (const { length, starts } of found) {
    const start = starts.find((at) => at >= (spans.at(-1)?.end ?? 0));
    if (start === undefined) return [];
    spans.push({ start, end: start + length });
  }
  return spans;
}

export const startOfQuotation = (quotation: string, source: string): number | undefined =>
  spansOfQuotation(quotation, source)[0]?.start;

function isLong(passage: string): boolean {
  const words = passage.match(/[\p{L}\p{N}]\S*/gu) ?? [];
  return (
    words.length >= MIN_PASSAGE_WORDS || (passage.match(UNSPACED_CHARACTER)?.length ?? 0) >= MIN_PASSAGE_UNSPACED_CHARS
  );
}

/**
 * The long passages in quotation marks; a short one is often just a term or a name. `declared` are the quotations that
 * are checked anyway. They are removed first, because quotation marks inside them would upset the pairing.
 */
export function quotedPassages(text: string, declared: readonly string[] = []): string[] {
  const enclosed = declared.flatMap((quote) => [`"${quote}"`, `“${quote}”`]);
  const rest = enclosed.reduce((left, quote) => left.replaceAll(quote, ' '), text).replace(CODE, ' ');
  return (
    [...rest.matchAll(QUOTED)]
      // One style of quoting puts the writer's own comma or full stop inside the marks.
      .map((match) => (match.slice(1).find(Boolean) ?? '').trim().replace(/(?<!\. ?)[.,]$/, ''))
      .filter(isLong)
  );
}
