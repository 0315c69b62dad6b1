/** The few passages of each record that are worth reporting. */
import type { Passage } from './passages.js';
import { ranked } from './ranking.js';

/** The bars are shares of the best score. A paper is read only once, so its best passage has a low one. */
const OF_ABSTRACT = { most: 2, firstBar: 0.15, laterBar: 0.4 };
const OF_DOCUMENT = { most: 4, firstBar: 0.3, laterBar: 0.35 };
const JOINED_CHARS = 350;

/** A document's sentence often only sets up the next, so that goes with it if it bears on the question too. */
function joined(first: Passage, second: Passage | undefined): Passage | undefined {
  if (!second || first.record.text === undefined || second.paragraph !== first.paragraph) return undefined;
  const quote = `${first.quote} ${second.quote}`;
  const isAsWritten = first.paragraph.replace(/\s+/g, ' ').includes(quote);
  return isAsWritten && quote.length <= JOINED_CHARS
    ? { ...first, quote, text: `${first.text} ${second.text}` }
    : undefined;
}

/** The best first. `passages` are in the order of their records' text. */
export function bestOf(passages: readonly Passage[], questions: readonly string[]): Passage[] {
  const scored = ranked(passages, questions);
  const left = new Set(scored.map(({ passage }) => passage));
  const taken = new Map<string, number>();
  return scored.flatMap(({ passage, score }) => {
    const { id, text } = passage.record;
    const { most, firstBar, laterBar } = text === undefined ? OF_ABSTRACT : OF_DOCUMENT;
    const count = taken.get(id) ?? 0;
    if (count >= most || score < (count === 0 ? firstBar : laterBar) || !left.delete(passage)) return [];
    taken.set(id, count + 1);

    const next = passages[passages.indexOf(passage) + 1];
    const longer = next && left.has(next) ? joined(passage, next) : undefined;
    if (next && longer) left.delete(next);
    return longer ?? passage;
  });
}
