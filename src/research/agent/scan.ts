/** The scan stage, which looks for contradictions between each new card and the most similar cards in the pool. */

import type { StepResult } from '../../operations/shapes.js';
import { counted } from '../../protocol/counted.js';
import type { Card } from '../../rules/knowledge/cards.js';
import { termOverlap } from '../meaning/subjects.js';
import { CONTRADICTIONS, type Contradiction, JUDGING } from './artifacts.js';
import { vetted } from './checking.js';
import type { Job } from './job.js';
import { JudgeSession, judgingWriter, NO_JUDGE } from './judging.js';
import { shortened } from './wording.js';
import { writerJudge } from './writer-judge.js';

const NEAREST = 8;
const MOST_CARDS = 1_000;
/** A writer reads all its pairs in one go, and a judge takes time or a request for each. */
const MOST_PAIRS = { writer: 60, judge: 20 };
/** Cards that share less than this are unrelated. */
const LEAST_OVERLAP = 0.2;
const JUDGED_CHARS = 700;
const REASON_CHARS = 500;

interface Neighbours {
  readonly card: Card;
  readonly other: Card;
  readonly overlap: number;
}

const isClaim = ({ type }: Card): boolean => type !== 'question' && type !== 'hypothesis' && type !== 'source';

/** Two statements of one work that seem to conflict are nearly always about different groups or conditions. */
const shareWork = (a: Card, b: Card): boolean =>
  (a.citations ?? []).some(({ id }) => b.citations?.some((cited) => cited.id === id));

/** The closest first. */
async function neighboursOf({ client, step }: Job, cards: readonly Card[]): Promise<Neighbours[]> {
  const pairs = new Map<string, Neighbours>();
  for (const card of cards) {
    const near = await client.searchCards({ query: card.content, room: step.room_id, limit: NEAREST + 1 });
    for (const other of near.filter((one) => one.id !== card.id && isClaim(one))) {
      const key = [card.id, other.id].sort().join();
      if (!pairs.has(key)) pairs.set(key, { card, other, overlap: termOverlap(card.content, other.content) });
    }
  }
  return [...pairs.values()].sort((a, b) => b.overlap - a.overlap);
}

async function conflictsAmong(pairs: readonly Neighbours[], session: JudgeSession) {
  const textOf = ({ content }: Card): string => shortened(content, JUDGED_CHARS);
  const judgements = await session.ask(
    pairs.map(({ card, other }) => ({ passage: textOf(card), claim: textOf(other) })),
  );
  return pairs.flatMap((pair, at) =>
    judgements[at]?.stance === 'against' ? { ...pair, reason: judgements[at]?.reason } : [],
  );
}

/** A true contradiction holds in both directions, which few of a judge's mistakes do. */
async function mutualConflictsAmong(pairs: readonly Neighbours[], session: JudgeSession) {
  const turned = (pair: Neighbours): Neighbours => ({ ...pair, card: pair.other, other: pair.card });
  const close = pairs.filter(({ card, other, overlap }) => overlap >= LEAST_OVERLAP && !shareWork(card, other));
  const suspects = await conflictsAmong(close.slice(0, MOST_PAIRS.judge).map(turned), session);
  return conflictsAmong(suspects.map(turned), session);
}

export async function scan(job: Job): Promise<StepResult> {
  const { client, step, meaning, policy, context } = job;
  if (!policy.scanContradictions) return { memo: 'This mission does not scan for contradictions.' };
  const cards = (await client.searchCards({ chain_id: step.chain_id, limit: MOST_CARDS })).filter(isClaim);
  if (cards.length === 0) return { memo: 'There are no new cards to scan.' };
  const own = await meaning.judge();
  const writer = judgingWriter(job);
  const judge = own ?? (writer && writerJudge(writer, job));
  if (!judge) return { memo: `No cards were compared. ${NO_JUDGE}`, artifacts: [JUDGING.write({})] };

  const session = new JudgeSession(judge, context.signal);
  const pairs = await neighboursOf(job, cards);
  const conflicts = own
    ? await mutualConflictsAmong(pairs, session)
    : await conflictsAmong(pairs.slice(0, MOST_PAIRS.writer), session);
  const found: Contradiction[] = [];
  for (const { card, other, reason } of conflicts) {
    context.signal.throwIfAborted();
    await client.linkCards(card.id, other.id, 'contradicts');
    const why = reason ? await vetted(job, shortened(reason, REASON_CHARS)) : `By ${judge.name}, both cannot be true.`;
    found.push({ card: card.id, other: other.id, verdict: 'judged', reason: why });
  }
  return {
    memo: `Set ${counted(cards.length, 'new card')} against the pool, and flagged ${counted(found.length, 'pair')}. ${session.memo}`,
    artifacts: [CONTRADICTIONS.write(found), JUDGING.write(session.judging)],
  };
}
