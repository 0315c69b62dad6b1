/** The few passages of each record that are worth reporting. */
import type { Passage } from './passages.js';
import { ranked } from './ranking.js';

/** Thresholds are fractions of the best score. A paper is read only once, so the one for its best passage is low. */
const OF_ABSTRACT = { most: 2, firstThreshold: 0.15, laterThreshold: 0.4 };
const OF_DOCUMENT = { most: 4, firstThreshold: 0.3, laterThreshold: 0.35 };
const JOINED_CHARS = 350;

/** A sentence in a document often only introduces the next, so the two are joined if both are relevant. */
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
    const { most, firstThreshold, laterThreshold } = text === undefined ? OF_ABSTRACT : OF_DOCUMENT;
    const count = taken.get(id) ?? 0;
    if (count >= most || score < (count === 0 ? firstThreshold : laterThreshold) || !left.delete(passage)) return [];
    taken.set(id, count + 1);

    const next = passages[passages.indexOf(passage) + 1];
    const longer = next && left.has(next) ? joined(passage, next) : undefined;
    if (next && longer) left.delete(next);
    return longer ?? passage;
  });
}
