import type { Hypothesis } from '../../rules/knowledge/hypotheses.js';
import { hypothesesOf, isOpen, type Job } from './job.js';
import { keyWordsOf } from './text/words.js';

/** Some services require every word of a query to match, so a long query finds nothing. */
const MOST_WORDS = 6;
/** How many words of the main query are added to a lead, to keep its search on the subject. */
const ANCHOR_WORDS = 3;
const MOST_HYPOTHESES = 5;
const MOST_LEADS = 3;
/** A search for a hypothesis must also find what speaks against it. */
const TAKES_A_SIDE =
  /^(?:(?:increas|decreas|reduc|rais|improv|caus)(?:e|es|ed)|(?:lower|worsen|prevent)(?:s|ed)?|never|cannot)$/;

const queryOf = (words: readonly string[]): string => [...new Set(words)].slice(0, MOST_WORDS).join(' ');

/** With more than fit in one cycle, each cycle takes the next few. */
export function inTurn<Item>(items: readonly Item[], most: number, cycle: number): Item[] {
  const start = items.length <= most ? 0 : ((cycle - 1) * most) % items.length;
  return [...items.slice(start), ...items.slice(0, start)].slice(0, most);
}

export interface Query {
  /** A few key words, for an online service. */
  readonly query: string;
  /** The whole question, for a folder, whose search weighs every word and may go by meaning. */
  readonly question: string;
  readonly from: string;
}

export const queryFor = ({ id, statement }: Pick<Hypothesis, 'id' | 'statement'>): Query => ({
  query: queryOf(keyWordsOf(statement).filter((word) => !TAKES_A_SIDE.test(word))),
  question: statement,
  from: `hypothesis ${id}`,
});

export function queriesOf(job: Job): Query[] {
  const { goal, cycle = 1, checkpoint } = job.step;
  const main = job.policy.queries?.map((query) => ({ query, question: query, from: 'the policy' })) ?? [
    { query: queryOf(keyWordsOf(goal)) || goal, question: goal, from: 'the goal' },
  ];
  const anchor = keyWordsOf(main[0]?.query ?? goal).slice(0, ANCHOR_WORDS);
  const all = [
    ...main,
    ...inTurn(hypothesesOf(job).filter(isOpen), MOST_HYPOTHESES, cycle).map(queryFor),
    ...inTurn(checkpoint?.frontier ?? [], MOST_LEADS, cycle).map((lead) => ({
      query: queryOf([...anchor, ...keyWordsOf(lead)]),
      question: [main[0]?.question ?? goal, ...keyWordsOf(lead)].join(' '),
      from: 'the frontier',
    })),
  ];
  return all.filter(({ query }, at) => query !== '' && all.findIndex((other) => other.query === query) === at);
}
