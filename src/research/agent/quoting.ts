/** Makes findings with no model, by quoting the passages that are most relevant to the question. */

import { counted } from '../../protocol/counted.js';
import { CARD_LIMITS, type CardFields } from '../../rules/knowledge/cards.js';
import type { HypothesisReport } from '../../rules/knowledge/hypotheses.js';
import { BACKGROUND_TAG, EXTRACTIVE_TAG, PARTIAL_TAG, passageKey, SECTION_TAG } from './artifacts.js';
import { check } from './checking.js';
import { type Piece, reportsOf, type Weighed } from './evidence.js';
import type { Job } from './job.js';
import type { Novelty } from './novelty.js';
import { chosenFor } from './relevant.js';
import type { Passage } from './text/passages.js';
import { shortened } from './wording.js';

const MOST_CARDS = 500;
/** Leaves a margin under the limit on tags, because lower-casing can make a text longer. */
const TAG_CHARS = CARD_LIMITS.tagChars / 2;
const HEADING_CHARS = 100;
/** If a reviewer's feedback holds this much of a passage, it is taken to be about that passage. */
const OPENING_CHARS = 40;

const hasOwnHeading = ({ record, heading }: Passage): boolean => heading !== '' && heading !== record.title;

function cardOf(passage: Passage): CardFields {
  const { record, heading, quote, text } = passage;
  const title = record.title.length <= CARD_LIMITS.titleChars ? record.title : '';
  return {
    type: 'finding',
    content: text,
    // The confidence is neutral: the quotation is checked against its source, but its truth is not.
    confidence: 0.5,
    tags: [EXTRACTIVE_TAG, ...(hasOwnHeading(passage) ? [shortened(SECTION_TAG + heading, TAG_CHARS)] : [])],
    citations: [{ id: record.id, ...(title && { title }), quote }],
  };
}

function taggedCardOf(passage: Passage, tag: string): CardFields {
  const card = cardOf(passage);
  return { ...card, tags: [...card.tags, tag] };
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
async function isOwnShare({ client, step }: Job): Promise<(piece: Piece) => boolean> {
  if (step.stage === 'challenge') return ({ stance }) => stance === 'against';
  const { steps } = await client.getChain(step.chain_id);
  return ({ stance }) => stance === 'for' || !steps.some(({ stage }) => stage === 'challenge');
}

export interface Quoted {
  readonly memo: string;
  readonly cards: CardFields[];
  readonly hypotheses: HypothesisReport[];
  readonly headings: [passage: string, heading: string][];
}

/** Quotes this step's share of the evidence. If no writer makes the findings, it also quotes the best passages. */
export async function quote(job: Job, unread: readonly Passage[], weighed: Weighed, novelty: Novelty): Promise<Quoted> {
  const wasFaulted = ({ text }: Passage): boolean =>
    job.step.feedback.some((feedback) => feedback.includes(text.slice(0, OPENING_CHARS)));
  const share = weighed.pieces.filter(await isOwnShare(job));
  const isLeft = (one: Passage): boolean =>
    weighed.pieces.some((piece) => piece.passage === one && !share.includes(piece));
  const choosesFindings = !job.writer && job.step.stage !== 'challenge';
  const {
    passages: best,
    hasAnswer,
    answers,
  } = await chosenFor(job, choosesFindings ? unread.filter((one) => !isLeft(one)) : []);
  const wanted = [...new Set([...best, ...share.map(({ passage }) => passage)])];
  const sound = await thatPass(wanted.filter((passage) => !wasFaulted(passage)).slice(0, MOST_CARDS), share, job);
  const lesser = !hasAnswer && share.length === 0 ? PARTIAL_TAG : BACKGROUND_TAG;
  const cards = sound
    .map((passage) => (answers.includes(passage) ? cardOf(passage) : taggedCardOf(passage, lesser)))
    .filter((card) => novelty.admit(card));
  const pieces = share.filter(({ passage }) => sound.includes(passage));

  const memo = [
    !job.writer && `Quoted ${counted(cards.length, 'new passage')}.`,
    weighed.memo,
    pieces.length > 0 && `Found ${counted(pieces.length, 'piece')} of evidence.`,
    wanted.length > sound.length && `Left out ${wanted.length - sound.length} that did not pass a check or a review.`,
  ];
  const headings: Quoted['headings'] = sound
    .filter(hasOwnHeading)
    .map(({ record, quote, heading }) => [passageKey({ id: record.id, quote }), shortened(heading, HEADING_CHARS)]);
  return { memo: memo.filter(Boolean).join(' '), cards, hypotheses: reportsOf(pieces), headings };
}
