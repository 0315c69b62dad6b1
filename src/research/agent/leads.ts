/** What to search for next, with no model: phrases that several sources use and that the question does not. */
import type { CardFields } from '../../rules/knowledge/cards.js';
import { keyWordsOf, stemsOf } from './text/words.js';

const MOST_LEADS = 3;
const FEWEST_SOURCES = 2;

function phrasesIn(text: string): string[] {
  const telling = new Set(keyWordsOf(text));
  return text
    .toLowerCase()
    .split(/[^\p{L}\p{N}\s-]+/u)
    .flatMap((run) => {
      const words = run.trim().split(/\s+/);
      return words.slice(1).map((word, at) => [words[at] as string, word]);
    })
    .filter((pair) => pair.every((word) => telling.has(word) && /^\p{L}.{3,}/u.test(word)))
    .map((pair) => pair.join(' '));
}

export function leadsIn(cards: readonly CardFields[], questions: readonly string[]): string[] {
  const asked = new Set(questions.flatMap(stemsOf));
  const users = new Map<string, Set<string>>();
  for (const { content, citations = [] } of cards) {
    for (const phrase of phrasesIn(content).filter((one) => !stemsOf(one).some((stem) => asked.has(stem)))) {
      users.set(phrase, new Set([...(users.get(phrase) ?? []), ...citations.slice(0, 1).map(({ id }) => id)]));
    }
  }
  return [...users]
    .filter(([, { size }]) => size >= FEWEST_SOURCES)
    .sort(([, a], [, b]) => b.size - a.size)
    .slice(0, MOST_LEADS)
    .map(([phrase]) => `More on ${phrase}`);
}
