/** Which passages bear on a question, and how much. */
import MiniSearch from 'minisearch';
import type { Passage } from './passages.js';
import { isGeneral, keyTermsOf, stemsOf } from './words.js';

export interface Scored {
  readonly passage: Passage;
  /** From 0 to 1, where 1 is the best match for one of the questions. */
  readonly score: number;
}

/** Everyday words that a question and its answer often swap, and that no stemmer would join. */
const NEAR_SYNONYMS = [
  'fail failure crash die dies outage offline away gone lose lost',
  'method technique approach',
  'effect affect impact influence',
  'compute calculate',
  'risk hazard danger',
  'treat treatment therapy',
  'cost price expense',
  'child children paediatric pediatric',
  'cancer tumour tumor',
].map(stemsOf);

/** What a key term is worth where it stands. */
const WORTH = { text: 1, heading: 0.6, paragraph: 0.3, title: 0.3 } as const;
type Field = keyof typeof WORTH;
/** A long question lists more than any one passage could speak of. */
const MOST_TERMS_NEEDED = 4;
/** A passage of this length scores half of what the shortest would with the same terms. */
const HALVING_CHARS = 400;
const FINAL_STRESS = 1.5;
const CODE = /`[^`]*`/g;
const STATES_A_RESULT =
  /\b(?:we (?:show|find|found|demonstrate|prove|observe|report|conclude|achieve)|results? (?:show|suggest|indicate)|conclusions?:|significantly|associated with)/i;
const STATES_AN_AIM =
  /\b(?:we (?:aim|sought|investigate|searched|review|discuss)|aim(?:s|ed)? to|(?:objectives?|purpose|background|methods?):|remains? (?:unclear|unknown))/i;

/** Short prose that states a result is worth most. */
function meritOf({ text, quote }: Passage): number {
  const cue = STATES_AN_AIM.test(text) ? 0.4 : STATES_A_RESULT.test(text) ? 2 : 1;
  const prose = quote.replace(CODE, '').length / quote.length;
  return (cue * prose ** 2) / (1 + text.length / HALVING_CHARS);
}

function indexOf(passages: readonly Passage[]): MiniSearch {
  const stems = new Map<string, string[]>();
  // Headings, paragraphs and titles come again with each of their passages.
  const tokenize = (text: string): string[] => {
    if (!stems.has(text)) stems.set(text, [...new Set(stemsOf(text))]);
    return stems.get(text) as string[];
  };
  const index = new MiniSearch({ fields: Object.keys(WORTH), tokenize, processTerm: (term) => term });
  index.addAll(
    passages.map(({ text, heading, paragraph, record }, id) => ({ id, text, heading, paragraph, title: record.title })),
  );
  return index;
}

/** For each passage that has the term in it or around it, the fields that have it. */
function placesOf(index: MiniSearch, stems: readonly string[]): Map<number, Field[]> {
  const variants = stems.flatMap((stem) => NEAR_SYNONYMS.find((group) => group.includes(stem)) ?? stem);
  const hits = index.search(variants.join(' '), { tokenize: (query) => query.split(' ') });
  return new Map(hits.map(({ id, match }) => [id, Object.values(match).flat() as Field[]]));
}

/** The bar does not depend on the other passages, so that a cycle with nothing to the point reports nothing. */
function bears(terms: readonly Field[][], subject: readonly Field[][], { record, heading }: Passage): boolean {
  // "Error" and "approach" are half of "quantum error correction techniques", and nothing to do with it.
  const subjectNeeded = Math.min(subject.length, terms.length <= 2 ? 1 : 2);
  // An abstract is one paragraph, so a word elsewhere in it says little of this passage.
  const isNear = (field: Field): boolean => field !== 'paragraph' || record.text !== undefined;
  if (subject.filter((fields) => fields.some(isNear)).length < subjectNeeded) return false;
  const countIn = (field: Field): number => terms.filter((fields) => fields.includes(field)).length;
  // A section that is named for half of a very short question may answer it without repeating it.
  if (terms.length <= 2 && countIn('heading') > 0 && heading !== record.title) return true;
  const half = Math.min(MOST_TERMS_NEEDED, Math.ceil(terms.length / 2));
  if (countIn('text') === 0 || terms.filter(({ length }) => length > 0).length < half) return false;
  // An abstract is about its title throughout, and a long document is not.
  const topical = record.text === undefined ? countIn('title') : countIn('heading');
  return countIn('text') + topical >= Math.min(2, terms.length);
}

function scoresFor(question: string, passages: readonly Passage[], index: MiniSearch): number[] {
  const terms = keyTermsOf(question).map((stems, at, all) => {
    const places = placesOf(index, stems);
    const uses = [...places.values()].filter((fields) => fields.includes('text')).length;
    // A question tends to end on what it asks, after naming what it asks about.
    const stress = at === all.length - 1 && question.trimEnd().endsWith('?') ? FINAL_STRESS : 1;
    return { places, isSubject: !isGeneral(stems), weight: stress * Math.log(1 + passages.length / (1 + uses)) };
  });
  const subject = terms.filter(({ isSubject }) => isSubject);
  const scores = passages.map((passage, at) => {
    const fieldsOf = (some: typeof terms): Field[][] => some.map(({ places }) => places.get(at) ?? []);
    if (!bears(fieldsOf(terms), fieldsOf(subject), passage)) return 0;
    const worths = terms.map(
      ({ places, weight }) => weight * Math.max(0, ...(places.get(at) ?? []).map((field) => WORTH[field])),
    );
    // Squared, so that covering the question counts for more than style.
    return worths.reduce((sum, worth) => sum + worth) ** 2 * meritOf(passage);
  });
  const best = scores.reduce((most, score) => Math.max(most, score), 0);
  return scores.map((score) => score && score / best);
}

/** The best first. A passage that bears on none of the questions is left out. */
export function ranked(passages: readonly Passage[], questions: readonly string[]): Scored[] {
  const index = indexOf(passages);
  const scores = questions.map((question) => scoresFor(question, passages, index));
  return passages
    .map((passage, at) => ({ passage, score: Math.max(0, ...scores.map((ofQuestion) => ofQuestion[at] ?? 0)) }))
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score);
}
