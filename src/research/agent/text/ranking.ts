/** Ranks passages by their relevance to a question. */
import MiniSearch from 'minisearch';
import type { Embedder } from '../../../search/embedder.js';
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

/** The weight of a key term, by the field in which it occurs. */
const FIELD_WEIGHTS = { text: 1, heading: 0.6, paragraph: 0.3, title: 0.3 } as const;
type Field = keyof typeof FIELD_WEIGHTS;
/** Caps the terms that must match, because no single passage covers all of a long question. */
const MOST_TERMS_NEEDED = 4;
/** A passage of this length scores half of what the shortest would with the same terms. */
const HALVING_CHARS = 400;
const LAST_TERM_BOOST = 1.5;
const CODE = /`[^`]*`/g;
const STATES_A_RESULT =
  /\b(?:we (?:show|find|found|demonstrate|prove|observe|report|conclude|achieve)|results? (?:show|suggest|indicate)|conclusions?:|significantly|associated with)/i;
const STATES_AN_AIM =
  /\b(?:we (?:aim|sought|investigate|searched|review|discuss)|aim(?:s|ed)? to|(?:objectives?|purpose|background|methods?):|remains? (?:unclear|unknown))/i;

/** Scores a passage's style. Short prose that states a result scores highest. */
function styleScoreOf({ text, quote }: Passage): number {
  const cue = STATES_AN_AIM.test(text) ? 0.4 : STATES_A_RESULT.test(text) ? 2 : 1;
  const prose = quote.replace(CODE, '').length / quote.length;
  return (cue * prose ** 2) / (1 + text.length / HALVING_CHARS);
}

function indexOf(passages: readonly Passage[]): MiniSearch {
  const stems = new Map<string, string[]>();
  // Cached, because headings, paragraphs and titles are repeated for each of their passages.
  const tokenize = (text: string): string[] => {
    if (!stems.has(text)) stems.set(text, [...new Set(stemsOf(text))]);
    return stems.get(text) as string[];
  };
  const index = new MiniSearch({ fields: Object.keys(FIELD_WEIGHTS), tokenize, processTerm: (term) => term });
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

/** Whether a passage is relevant. The threshold is absolute, so a cycle with no relevant passage reports nothing. */
function isRelevant(terms: readonly Field[][], subject: readonly Field[][], { record, heading }: Passage): boolean {
  // General words are not enough: "error" and "approach" match half of "quantum error correction techniques" in a
  // passage on any subject.
  const subjectNeeded = Math.min(subject.length, terms.length <= 2 ? 1 : 2);
  // An abstract is one paragraph, so a word elsewhere in it says little of this passage.
  const isNear = (field: Field): boolean => field !== 'paragraph' || record.text !== undefined;
  if (subject.filter((fields) => fields.some(isNear)).length < subjectNeeded) return false;
  const countIn = (field: Field): number => terms.filter((fields) => fields.includes(field)).length;
  // If a heading matches a very short question, its section may answer the question without repeating the words.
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
    const boost = at === all.length - 1 && question.trimEnd().endsWith('?') ? LAST_TERM_BOOST : 1;
    return { places, isSubject: !isGeneral(stems), weight: boost * Math.log(1 + passages.length / (1 + uses)) };
  });
  const subject = terms.filter(({ isSubject }) => isSubject);
  const scores = passages.map((passage, at) => {
    const fieldsOf = (some: typeof terms): Field[][] => some.map(({ places }) => places.get(at) ?? []);
    if (!isRelevant(fieldsOf(terms), fieldsOf(subject), passage)) return 0;
    const weights = terms.map(
      ({ places, weight }) => weight * Math.max(0, ...(places.get(at) ?? []).map((field) => FIELD_WEIGHTS[field])),
    );
    // Squared, so that covering the question counts for more than style.
    return weights.reduce((sum, weight) => sum + weight) ** 2 * styleScoreOf(passage);
  });
  const best = scores.reduce((most, score) => Math.max(most, score), 0);
  return scores.map((score) => score && score / best);
}

/** The relevant passages, best first. */
export function ranked(passages: readonly Passage[], questions: readonly string[]): Scored[] {
  const index = indexOf(passages);
  const scores = questions.map((question) => scoresFor(question, passages, index));
  return passages
    .map((passage, at) => ({ passage, score: Math.max(0, ...scores.map((ofQuestion) => ofQuestion[at] ?? 0)) }))
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score);
}

export interface RankingOptions {
  readonly embedder?: Embedder;
  readonly signal?: AbortSignal;
}

/** The passages that bear on one question, best first. `passages` are in the order of their records' search rank. */
export async function rankedFor(
  question: string,
  passages: readonly Passage[],
  { signal }: RankingOptions = {},
): Promise<Scored[]> {
  signal?.throwIfAborted();
  return ranked(passages, [question]);
}
