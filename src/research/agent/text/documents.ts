/** Scores the passages of long documents, where a passage's section and document say as much as its own words. */
import { idf, saturated } from '../../../search/word-index.js';
import { codeShareOf } from './cues.js';
import { type DocumentIndex, indexOf, type Place, type Terms } from './document-index.js';
import { matchOf, type Overlap } from './overlap.js';
import type { Passage } from './passages.js';
import { synonymsOf } from './synonyms.js';
import { compoundsIn, isLightVerb, keyTermsOf, wordPairsOf } from './words.js';

/** In log odds. They were fitted in the way that docs/performance.md describes. */
const WEIGHTS = {
  /** The share of the question that the passage has, with its headings and title. */
  covered: 2.4,
  coveredByParagraph: 3,
  hasRarestTerm: 1.4,
  paragraphBm25: 1.1,
  /** The share of its heading that the question has. */
  heading: 2.7,
  /** How often its document uses the question's terms, which tells the page on a subject from a passing mention. */
  documentUse: 1.4,
  /** The share of the question in its first words, which usually name what it is about. */
  subject: 1.4,
  wordPairs: 3.5,
  /** How much of it is code, if the question asks how to do something. */
  command: 3.8,
  /** It says "you", where the question says "I". */
  addressesAsker: 1.6,
  opensSection: 0.6,
  depthInSection: -0.4,
  depthInDocument: -0.5,
  searchRank: -0.2,
};
type Signs = Record<keyof typeof WEIGHTS, number>;

const ASKS_HOW_TO = /\bhow (?:to|(?:do|can|should|would) (?:i|we|you|one))\b|\b(?:what|which) command\b/i;
const FIRST_PERSON = /\b(?:I|[Mm]y)\b/;
const SECOND_PERSON = /\byour?\b/i;
const SUBJECT_TERMS = 3;
/** A synonym or a related form counts for less than the term itself. */
const RELATED = { counts: 0.7, shortest: 4 };
const LIGHT_VERB_COUNTS = 0.3;
/** Below 1, since a word is often rare only because the documents use another for the same thing. */
const RARITY_POWER = 0.7;

const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

/** Where the documents write "backup", a question's "back up" means that. */
function termsOf(question: string, { written }: DocumentIndex): string[] {
  const compounds = compoundsIn(question).filter(({ whole }) => written.has(whole));
  return [...new Set(keyTermsOf(question).map((term) => compounds.find(({ verb }) => verb === term)?.whole ?? term))];
}

/** Stemming leaves some forms of a word apart, but one then begins the other: "deliver" and "deliveri". */
function relatedTo(term: string, { written }: DocumentIndex): string[] {
  const begins = (start: string, word: string): boolean => start.length >= RELATED.shortest && word.startsWith(start);
  const forms = [...written].filter((other) => other !== term && (begins(term, other) || begins(other, term)));
  return [...forms, ...synonymsOf(term)];
}

/** One for each passage, in order. `passages` are in the order of their records' search rank. */
export function documentOverlaps(question: string, passages: readonly Passage[]): Overlap[] {
  const index = indexOf(passages);
  const { places, averageLength } = index;
  const terms = termsOf(question, index);
  if (terms.length === 0) return passages.map(() => ({ score: 0, match: 0 }));
  const related = terms.map((term) => relatedTo(term, index));
  const holders = terms.map((term) => places.filter(({ text }) => text.counts.has(term)).length);
  const rarities = holders.map((count) => idf(places.length, count));
  const weights = terms.map(
    (term, at) => ((rarities[at] as number) * (isLightVerb(term) ? LIGHT_VERB_COUNTS : 1)) ** RARITY_POWER,
  );
  const rarest = weights.indexOf(Math.max(...weights));
  const pairs = [...wordPairsOf(question)];
  const isPersonal = FIRST_PERSON.test(question);
  const asksHowTo = ASKS_HOW_TO.test(question);

  /** Of each term of the question. */
  const countsIn = ({ counts }: Terms): number[] =>
    terms.map((term, at) => counts.get(term) ?? (related[at]?.some((one) => counts.has(one)) ? RELATED.counts : 0));
  const presenceIn = (...parts: Terms[]): number[] => {
    const counts = parts.map(countsIn);
    return terms.map((_, at) => Math.min(1, Math.max(...counts.map((ofPart) => ofPart[at] as number))));
  };
  const mean = (values: readonly number[], by = weights): number =>
    sum(values.map((value, at) => value * (by[at] as number))) / sum(by);
  const askedShareOf = (heading: Terms): number => Math.min(1, sum(presenceIn(heading)) / Math.max(1, heading.length));

  function signsOf(place: Place): Signs {
    const { passage, text, paragraph, document, context } = place;
    const covered = presenceIn(text, context);
    const opening = [...text.counts.keys()].slice(0, SUBJECT_TERMS);
    const documentLength = (1 + 3 * (document.length / averageLength.document)) / 4;
    return {
      covered: mean(covered),
      coveredByParagraph: mean(presenceIn(paragraph, context)),
      hasRarestTerm: covered[rarest] as number,
      paragraphBm25: mean(
        countsIn(paragraph).map((count) => saturated(count, paragraph.length / averageLength.paragraph)),
      ),
      heading: Math.max(...place.headings.map(askedShareOf)),
      documentUse: mean(countsIn(document).map((count) => Math.log1p(count / documentLength))),
      subject: mean(terms.map((term) => Number(opening.includes(term)))),
      wordPairs: pairs.filter((pair) => place.wordPairs.has(pair)).length / Math.max(1, pairs.length),
      command: asksHowTo ? codeShareOf(passage) : 0,
      addressesAsker: Number(isPersonal && SECOND_PERSON.test(passage.text)),
      opensSection: Number(place.opensSection),
      depthInSection: Math.log1p(place.inSection),
      depthInDocument: Math.log1p(place.inDocument),
      searchRank: Math.log1p(place.rank),
    };
  }

  function overlapAt(place: Place): Overlap {
    const signs = signsOf(place);
    const score = sum(Object.entries(WEIGHTS).map(([sign, weight]) => weight * signs[sign as keyof Signs]));
    // Related words help to order passages, but are too loose to show that there is an answer at all.
    const covered = presenceIn(place.text, place.context).map(Math.floor);
    // A title speaks for its document, but not for every sentence in it.
    const own = place.passage.heading === place.passage.record.title ? [] : place.headings;
    const hasTerm = presenceIn(place.text, ...own).includes(1);
    return { score, match: hasTerm ? matchOf(mean(covered, rarities), sum(covered), terms.length) : 0 };
  }
  const overlaps = new Map(places.map((place) => [place.passage, overlapAt(place)]));
  return passages.map((passage) => overlaps.get(passage) as Overlap);
}
