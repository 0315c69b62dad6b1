/** Which passages bear on a question, and how much. */
import MiniSearch from 'minisearch';
import type { Passage } from './passages.js';
import { keyStemsOf, stemsOf } from './words.js';

export interface Scored {
  readonly passage: Passage;
  /** From 0 to 1, where 1 is the best match for one of the questions. */
  readonly score: number;
}

/** A stem this long also matches what it begins, as "fail" does "failure". */
const PREFIX_FROM = 4;
const CONTEXT_WEIGHT = 0.5;
/** A long question lists more than any one passage could speak of. */
const MOST_TERMS_NEEDED = 4;
const STATES_A_RESULT =
  /\b(?:we (?:show|find|found|demonstrate|prove|observe|report|conclude|achieve)|results? (?:show|suggest|indicate)|conclusions?:|significantly|associated with)/i;
const STATES_AN_AIM =
  /\b(?:we (?:aim|sought|investigate|searched|review|discuss)|aim(?:s|ed)? to|(?:objectives?|purpose|background|methods?):|remains? (?:unclear|unknown))/i;

function weightOf({ text }: Passage): number {
  if (STATES_AN_AIM.test(text)) return 0.5;
  return STATES_A_RESULT.test(text) ? 1.5 : 1;
}

/** Over half of the terms, counting the title and heading, so that a cycle with nothing to the point reports nothing. */
function bears(match: Record<string, string[]>, stems: readonly string[], { record }: Passage): boolean {
  const fieldsOf = (stem: string): string[] =>
    Object.entries(match).flatMap(([term, fields]) => (term.startsWith(stem) ? fields : []));
  const found = stems.map(fieldsOf).filter(({ length }) => length > 0);
  const inText = found.filter((fields) => fields.includes('text')).length;
  const half = Math.min(MOST_TERMS_NEEDED, Math.max(Math.min(2, stems.length), Math.ceil(stems.length / 2)));
  // An abstract is about its title throughout, and a long document is not.
  return found.length >= half && inText >= (record.text === undefined ? 1 : Math.min(2, stems.length));
}

/** The best first. A passage that bears on none of the questions is left out. */
export function ranked(passages: readonly Passage[], questions: readonly string[]): Scored[] {
  const index = new MiniSearch({ fields: ['text', 'context'], tokenize: stemsOf, processTerm: (term) => term });
  index.addAll(passages.map(({ text, heading, record }, id) => ({ id, text, context: `${record.title} ${heading}` })));

  const scores = new Map<Passage, number>();
  for (const stems of questions.map(keyStemsOf)) {
    const hits = index
      .search(stems.join(' '), {
        tokenize: (query) => query.split(' '),
        prefix: (stem) => stem.length >= PREFIX_FROM,
        boost: { context: CONTEXT_WEIGHT },
      })
      .flatMap(({ id, score, match }) => {
        const passage = passages[id] as Passage;
        return bears(match, stems, passage) ? { passage, score: score * weightOf(passage) } : [];
      });
    const best = hits.reduce((most, { score }) => Math.max(most, score), 0);
    for (const { passage, score } of hits) scores.set(passage, Math.max(scores.get(passage) ?? 0, score / best));
  }
  return [...scores].map(([passage, score]) => ({ passage, score })).sort((a, b) => b.score - a.score);
}
