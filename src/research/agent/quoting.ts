/** Makes findings with no model, by quoting the passages that are most relevant to the question. */

import type { StepResult } from '../../operations/shapes.js';
import { counted } from '../../protocol/counted.js';
import { CARD_LIMITS, type CardFields } from '../../rules/knowledge/cards.js';
import { EXTRACTIVE_TAG, SECTION_TAG } from './artifacts.js';
import { check } from './checking.js';
import { evidenceIn, type Piece, reportsOf } from './evidence.js';
import { hypothesesOf, type Job, questionsOf } from './job.js';
import type { Novelty } from './novelty.js';
import { bestOf } from './text/choosing.js';
import type { Passage } from './text/passages.js';
import { shortened } from './wording.js';

const MOST_CARDS = 500;
/** Leaves a margin under the limit on tags, because lower-casing can make a text longer. */
const TAG_CHARS = CARD_LIMITS.tagChars / 2;
/** If a reviewer's feedback holds this much of a passage, it is taken to be about that passage. */
const OPENING_CHARS = 40;

function cardOf({ record, heading, quote, text }: Passage): CardFields {
  const title = record.title.length <= CARD_LIMITS.titleChars ? record.title : '';
  return {
    type: 'finding',
    content: text,
    // The confidence is neutral: the quotation is checked against its source, but its truth is not.
    confidence: 0.5,
    tags: [EXTRACTIVE_TAG, ...(heading && heading !== title ? [shortened(SECTION_TAG + heading, TAG_CHARS)] : [])],
    citations: [{ id: record.id, ...(title && { title }), quote }],
  };
}

/** Drops passages that fail the citation check, since a single failure would send back the whole result. */
async function thatPass(passages: readonly Passage[], pieces: readonly Piece[], job: Job): Promise<Passage[]> {
  if (passages.length === 0) return [];
  const hypotheses = reportsOf(pieces.filter(({ passage }) => passages.includes(passage)));
  const { problems } = await check(job, { cards: passages.map(cardOf), hypotheses });
  if (problems.length === 0) return [...passages];
  if (passages.length === 1) return [];
  const half = Math.ceil(passages.length / 2);
  return [
    ...(await thatPass(passages.slice(0, half), pieces, job)),
    ...(await thatPass(passages.slice(half), pieces, job)),
  ];
}

/** If the plan has a challenge step, evidence against a hypothesis is left to that step. */
async function shareOf(job: Job, all: readonly Passage[]): Promise<{ passages: Passage[]; pieces: Piece[] }> {
  const pieces = evidenceIn(all, hypothesesOf(job));
  const against = pieces.filter(({ stance }) => stance === 'against');
  if (job.step.stage === 'challenge') return { passages: [], pieces: against };
  const { steps } = await job.client.getChain(job.step.chain_id);
  if (!steps.some(({ stage }) => stage === 'challenge')) return { passages: bestOf(all, questionsOf(job)), pieces };
  return {
    passages: bestOf(
      all.filter((one) => !against.some(({ passage }) => passage === one)),
      questionsOf(job),
    ),
    pieces: pieces.filter(({ stance }) => stance === 'for'),
  };
}

export async function quote(job: Job, unread: readonly Passage[], novelty: Novelty): Promise<StepResult> {
  const wasFaulted = ({ text }: Passage): boolean =>
    job.step.feedback.some((feedback) => feedback.includes(text.slice(0, OPENING_CHARS)));
  const share = await shareOf(job, unread);
  const wanted = [...new Set([...share.passages, ...share.pieces.map(({ passage }) => passage)])];
  const sound = await thatPass(
    wanted.filter((passage) => !wasFaulted(passage)).slice(0, MOST_CARDS),
    share.pieces,
    job,
  );
  const cards = sound.map(cardOf).filter((card) => novelty.admit(card));
  const pieces = share.pieces.filter(({ passage }) => sound.includes(passage));

  const memo = [
    `Quoted ${counted(cards.length, 'new passage')}, chosen by matching words and not by a model.`,
    pieces.length > 0 && `Matched ${counted(pieces.length, 'piece')} of evidence to hypotheses, by wording alone.`,
    wanted.length > sound.length && `Left out ${wanted.length - sound.length} that did not pass a check or a review.`,
  ];
  return { memo: memo.filter(Boolean).join(' '), cards, hypotheses: reportsOf(pieces) };
}
