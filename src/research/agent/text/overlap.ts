/** Scores texts by the words that they, and what stands around them, share with a question. */
import { idf, saturated } from '../../../search/word-index.js';
import { keyTermsOf, stemsOf } from './words.js';

/** A passage or a finding, with what is known of its surroundings. */
export interface Excerpt {
  readonly text: string;
  readonly paragraph: string;
  readonly heading: string;
  readonly record: { readonly title: string };
}

export interface Overlap {
  /** Log odds of being the answer, up to a constant. */
  readonly score: number;
  /** How much of the question it covers, from 0 to 1. Unlike the score, this can be held to a fixed threshold. */
  readonly match: number;
}

/** Fitted, as all the ranking's weights were, in the way that docs/performance.md describes. */
const WEIGHTS = { text: 1.4, paragraph: 2.3, withHeadings: 5, title: 1.5, heading: 3, phrases: 2.5 };
/** Two terms that follow each other in the question are a phrase if the text has them at most this far apart. */
const PHRASE_DISTANCE = 2;
/** No single passage covers all of a long question. */
const MOST_TERMS_NEEDED = 8;

interface Stems extends Record<'text' | 'paragraph' | 'title', readonly string[]> {
  /** A paragraph may have a heading of its own after its section's. */
  readonly headings: readonly (readonly string[])[];
}

/** Kept because each of a cycle's questions ranks the same passages. */
const knownStems = new WeakMap<Excerpt, Stems>();

const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

/** The heading above an excerpt, unless that is only the title of its record. */
export const sectionOf = ({ heading, record }: Excerpt): string => (heading === record.title ? '' : heading);

function stemsOfAll(excerpts: readonly Excerpt[]): Stems[] {
  const repeated = new Map<string, string[]>();
  const once = (text: string): string[] => {
    if (!repeated.has(text)) repeated.set(text, stemsOf(text));
    return repeated.get(text) as string[];
  };
  return excerpts.map((excerpt) => {
    const stems = knownStems.get(excerpt) ?? {
      text: stemsOf(excerpt.text),
      paragraph: once(excerpt.paragraph),
      headings: sectionOf(excerpt).split(', ').map(once),
      title: once(excerpt.record.title),
    };
    knownStems.set(excerpt, stems);
    return stems;
  });
}

function phraseShare(terms: readonly string[], text: readonly string[]): number {
  const isPhrase = (second: string, before: number): boolean =>
    text.some((stem, at) => stem === terms[before] && text.slice(at + 1, at + 1 + PHRASE_DISTANCE).includes(second));
  return terms.slice(1).filter(isPhrase).length / Math.max(1, terms.length - 1);
}

/** Rarity alone would mislead: the records were found by the question's main words, so those are common in them. */
export const matchOf = (shareByRarity: number, found: number, asked: number): number =>
  (shareByRarity + Math.min(1, found / Math.min(asked, MOST_TERMS_NEEDED))) / 2;

/** One for each excerpt, in order. */
export function overlapsWith(question: string, excerpts: readonly Excerpt[]): Overlap[] {
  const all = stemsOfAll(excerpts);
  const terms = keyTermsOf(question);
  if (terms.length === 0) return all.map(() => ({ score: 0, match: 0 }));
  const rarities = terms.map((term) => idf(all.length, all.filter(({ text }) => text.includes(term)).length));
  const weighted = (valueFor: (term: string) => number): number =>
    sum(terms.map((term, at) => (rarities[at] as number) * valueFor(term))) / sum(rarities);
  const shareOf = (found: readonly string[]): number => weighted((term) => Number(found.includes(term)));
  const termsIn = (...parts: (readonly string[])[]): string[] =>
    terms.filter((term) => parts.some((part) => part.includes(term)));
  const bm25Of = (field: 'text' | 'paragraph'): number[] => {
    const distinct = [...new Set(all.map((stems) => stems[field]))];
    const averageLength = sum(distinct.map(({ length }) => length)) / distinct.length || 1;
    const scoreOf = (stems: readonly string[]): number =>
      weighted((term) => saturated(stems.filter((stem) => stem === term).length, stems.length / averageLength));
    const scores = new Map(distinct.map((stems) => [stems, scoreOf(stems)]));
    return all.map((stems) => scores.get(stems[field]) ?? 0);
  };
  const [ofText, ofParagraph] = [bm25Of('text'), bm25Of('paragraph')];

  return all.map(({ text, headings, title }, at) => {
    const near = termsIn(text, title, ...headings);
    const score =
      WEIGHTS.text * (ofText[at] as number) +
      WEIGHTS.paragraph * (ofParagraph[at] as number) +
      WEIGHTS.withHeadings * shareOf(near) +
      WEIGHTS.title * shareOf(title) +
      WEIGHTS.heading * Math.max(...headings.map((heading) => termsIn(heading).length / Math.max(1, heading.length))) +
      WEIGHTS.phrases * phraseShare(terms, text);
    const match = matchOf(shareOf(near), near.length, terms.length);
    // A title speaks for its record, but not for every sentence in it.
    return { score, match: termsIn(text, ...headings).length > 0 ? match : 0 };
  });
}
