/** The scan stage, which looks for contradictions between each new card and the most similar cards in the pool. */

import type { WorkHandler } from '../../operations/engine.js';
import type { StepResult } from '../../operations/shapes.js';
import { counted } from '../../protocol/counted.js';
import type { Card } from '../../rules/knowledge/cards.js';
import { CONTRADICTIONS, type Contradiction } from './artifacts.js';
import { vetted } from './checking.js';
import type { Job } from './job.js';
import { conflictBetween } from './text/claims.js';
import { shortened } from './wording.js';
import { artifactFor, resultFrom } from './writer.js';

const NEAREST = 8;
const MOST_CARDS = 1_000;
/** The most pairs that a writer judges: first those flagged by keyword matching, then the most similar. */
const MOST_JUDGED = 60;
const JUDGED_CHARS = 700;
const REASON_CHARS = 500;

const HOW_TO_ANSWER =
  'The pairs are in the input\'s artifact "pairs". For each pair whose two claims cannot both be true, print one line of ' +
  'the form "CONFLICT <number of the pair>: <why>". If there is none, print the line "NO CONFLICTS". Print no JSON.';
const CONFLICT_LINE = /^[\s*-]*CONFLICT (?:pair )?#?(\d+)\**[:.]?\**(.*)$/gim;
const NONE_LINE = /^\W*NO CONFLICTS\W*$/im;

interface Pair {
  readonly card: Card;
  readonly other: Card;
  /** 0 for a card's nearest neighbour. */
  readonly distance: number;
  readonly clash?: string;
}

interface Scanned extends Pick<StepResult, 'status' | 'cost' | 'tokens'> {
  readonly found: Contradiction[];
  readonly memo: string;
}

const isClaim = ({ type }: Card): boolean => type !== 'question' && type !== 'hypothesis' && type !== 'source';

async function pairsOf({ client, step }: Job, cards: readonly Card[]): Promise<Pair[]> {
  const pairs = new Map<string, Pair>();
  for (const card of cards) {
    const near = await client.searchCards({ query: card.content, room: step.room_id, limit: NEAREST + 1 });
    for (const [distance, other] of near.filter((one) => one.id !== card.id && isClaim(one)).entries()) {
      const key = [card.id, other.id].sort().join();
      if (!pairs.has(key))
        pairs.set(key, { card, other, distance, clash: conflictBetween(card.content, other.content) });
    }
  }
  return [...pairs.values()].sort((a, b) => Number(!a.clash) - Number(!b.clash) || a.distance - b.distance);
}

const flagged = (pairs: readonly Pair[]): Contradiction[] =>
  pairs.flatMap(({ card, other, clash }) =>
    clash ? { card: card.id, other: other.id, verdict: 'possible' as const, reason: clash } : [],
  );

async function judged(writer: WorkHandler, job: Job, pairs: readonly Pair[]): Promise<Scanned> {
  const asked = pairs.slice(0, MOST_JUDGED);
  const shown = asked.map(({ card, other }, at) => ({
    pair: at + 1,
    a: shortened(card.content, JUDGED_CHARS),
    b: shortened(other.content, JUDGED_CHARS),
  }));
  const { status, memo, cost, tokens } = await resultFrom(writer, job, {
    description: `${job.step.description}\n\n${HOW_TO_ANSWER}`,
    inputs: [{ step_id: 'pool', memo: 'Pairs of claims.', artifacts: [artifactFor('pairs', shown)] }],
    cards: [],
    checkpoint: undefined,
  });
  if (status === 'failed') return { status, memo, cost, tokens, found: [] };

  const reasons = new Map(
    [...memo.matchAll(CONFLICT_LINE)].map(([, pair, why = '']) => [Number(pair) - 1, why.trim()]),
  );
  const found = asked.flatMap(({ card, other }, at): Contradiction[] => {
    const why = reasons.get(at);
    return why === undefined
      ? []
      : [{ card: card.id, other: other.id, verdict: 'judged', reason: shortened(why, REASON_CHARS) }];
  });
  if (found.length === 0 && !NONE_LINE.test(memo)) {
    return {
      cost,
      tokens,
      found: flagged(pairs),
      memo: "The writer's answer could not be read, so only wording was compared.",
    };
  }
  for (const conflict of found) conflict.reason = await vetted(job, conflict.reason);
  const unjudged = flagged(pairs.slice(MOST_JUDGED));
  return { cost, tokens, found: [...found, ...unjudged], memo: `A writer judged ${counted(asked.length, 'pair')}.` };
}

export async function scan(job: Job): Promise<StepResult> {
  const { client, step, writer, policy } = job;
  if (!policy.scanContradictions) return { memo: 'This mission does not scan for contradictions.' };
  const cards = (await client.searchCards({ chain_id: step.chain_id, limit: MOST_CARDS })).filter(isClaim);
  const pairs = await pairsOf(job, cards);
  const { found, memo, ...outcome }: Scanned =
    writer && pairs.length > 0
      ? await judged(writer, job, pairs)
      : { found: flagged(pairs), memo: 'Only wording was compared, so any conflict is a possible one.' };
  if (outcome.status === 'failed') return { ...outcome, memo };

  for (const { card, other } of found) {
    job.context.signal.throwIfAborted();
    await client.linkCards(card, other, 'contradicts');
  }
  return {
    ...outcome,
    memo: `Set ${counted(cards.length, 'new card')} against the pool, and flagged ${counted(found.length, 'pair')}. ${memo}`,
    artifacts: [CONTRADICTIONS.write(found)],
  };
}
