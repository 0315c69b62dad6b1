/** A mission's hypotheses, and how reports move them from one cycle to the next. */
import { z } from 'zod';
import { keywords, NOT_BLANK_PATTERN } from '../../protocol/keywords.js';
import { nameSchema } from '../chain/plan.js';
import type { Recheck } from './citations.js';
import {
  balanceOf,
  type Evidence,
  evidenceSchema,
  isSourced,
  MAX_EVIDENCE,
  MAX_TEXT_CHARS,
  unheardEvidence,
  weigh,
  withEvidence,
} from './evidence.js';
import { recheckOf, rechecksNamedIn, withdrawalIn } from './rechecks.js';
import { confidenceSchema, gistOf, orBareString, textSchema } from './text.js';

export const HYPOTHESIS_STATUSES = ['exploring', 'testing', 'confirmed', 'refuted'] as const;
export const MAX_HYPOTHESES = 100;

const CONFIRMED_FROM = 0.85;
const REFUTED_UP_TO = 0.15;

const beliefSchema = z.object({ status: z.enum(HYPOTHESIS_STATUSES), confidence: confidenceSchema });
type Belief = z.infer<typeof beliefSchema>;
const UNDECIDED: Belief = { status: 'exploring', confidence: 0.5 };

const priorSchema = beliefSchema
  .optional()
  .describe('Where it would stand without the evidence that names a source. Default: exploring, at 0.5.');
const tooMuchEvidence = `is limited to ${MAX_EVIDENCE} pieces`;

export const hypothesisSchema = z.object({
  id: nameSchema,
  statement: textSchema(MAX_TEXT_CHARS).default(''),
  ...beliefSchema.shape,
  prior: priorSchema,
  evidence: z.array(evidenceSchema).max(MAX_EVIDENCE, tooMuchEvidence).default([]),
});
export type Hypothesis = z.infer<typeof hypothesisSchema>;

/** Also accepts a hypothesis in the form in which it is shown, so that an agent can send back an edited one. */
export const hypothesisReportSchema = orBareString(
  z
    .strictObject({
      id: nameSchema.optional().describe('Of a known hypothesis. Leave it out for a new one.'),
      statement: textSchema(MAX_TEXT_CHARS).optional(),
      status: z.enum(HYPOTHESIS_STATUSES).optional(),
      confidence: confidenceSchema.optional(),
      prior: priorSchema,
      evidence: z
        .array(orBareString(evidenceSchema, (text) => ({ stance: 'for' as const, text })))
        .max(MAX_EVIDENCE, tooMuchEvidence)
        .optional(),
    })
    .refine(({ id, statement }) => Boolean(id || statement), 'needs an id or a statement')
    .register(keywords, {
      if: { required: ['id'] },
      else: { required: ['statement'], properties: { statement: { pattern: NOT_BLANK_PATTERN } } },
    }),
  (statement) => ({ statement }),
);
export type HypothesisReport = z.output<typeof hypothesisReportSchema>;

type Origin = { readonly chain_id: string; readonly step_id: string };

const numberOf = ({ id }: Hypothesis): number => Number(/^h(\d{1,9})$/.exec(id)?.[1] ?? 0);
const highestNumber = (known: readonly Hypothesis[]): number => Math.max(0, ...known.map(numberOf));

function freshId(known: readonly Hypothesis[]): string {
  let number = highestNumber(known) + 1;
  while (known.some(({ id }) => id === `h${number}`)) number++;
  return `h${number}`;
}

function statusAt(confidence: number): Hypothesis['status'] {
  if (confidence >= CONFIRMED_FROM) return 'confirmed';
  return confidence <= REFUTED_UP_TO ? 'refuted' : 'testing';
}

function movedBy(belief: Belief, evidence: readonly Evidence[]): Belief {
  if (evidence.every(({ withdrawn }) => withdrawn)) return belief;
  const confidence = weigh(belief.confidence, balanceOf(evidence));
  return { status: statusAt(confidence), confidence };
}

function priorOf({ status, confidence, prior = UNDECIDED, evidence }: Hypothesis): Belief {
  return evidence.some(isSourced) ? prior : { status, confidence };
}

function hypothesisOf(
  { id, statement }: Pick<Hypothesis, 'id' | 'statement'>,
  { status, confidence }: Belief,
  prior: Belief,
  evidence: Evidence[],
): Hypothesis {
  const isDefault = prior.status === UNDECIDED.status && prior.confidence === UNDECIDED.confidence;
  return { id, statement, status, confidence, ...(evidence.some(isSourced) && !isDefault && { prior }), evidence };
}

const rewords = ({ statement }: HypothesisReport, before: Hypothesis): boolean =>
  Boolean(statement) && gistOf(statement ?? '') !== gistOf(before.statement);

/**
 * Evidence that names no source moves the prior, once and for all. Evidence that names one is weighed from the prior
 * whenever it changes, so that withdrawing a piece undoes exactly what it did.
 */
function revise(before: Hypothesis, report: HypothesisReport, origin?: Origin): Hypothesis {
  const isReworded = rewords(report, before);
  // A source's stance was towards the old words.
  const known = before.evidence.filter((piece) => !isReworded || !isSourced(piece));
  const unheard = unheardEvidence(known, report.evidence ?? []).map((piece) => ({ ...piece, ...origin }));
  const evidence = withEvidence(known, unheard);
  const unsourced = unheard.filter((piece) => !isSourced(piece));
  const prior = report.prior ?? movedBy(priorOf(before), unsourced);
  const hasNews = unheard.length > 0 || known.length < before.evidence.length || report.prior !== undefined;
  const weighed = hasNews ? movedBy(prior, evidence.filter(isSourced)) : before;
  const confidence = report.confidence ?? weighed.confidence;
  const status = report.status ?? (unheard.length > 0 ? statusAt(confidence) : weighed.status);
  const statement = (isReworded && report.statement) || before.statement;
  return hypothesisOf({ id: before.id, statement }, { status, confidence }, prior, evidence);
}

/** A piece that named its source only in its text gets that source once it is withdrawn. */
function rechecked(piece: Evidence, rechecks: readonly Recheck[]): Evidence {
  const { withdrawn: before, ...rest } = piece;
  const recheck =
    piece.source === undefined
      ? rechecksNamedIn(piece.text, rechecks).find(withdrawalIn)
      : recheckOf({ id: piece.source, quote: piece.quote }, rechecks);
  const withdrawn = withdrawalIn(recheck);
  if (!recheck || withdrawn === before) return piece;
  return { ...rest, source: recheck.id, ...(withdrawn && { withdrawn }) };
}

/** The hypothesis, settled or not, with evidence withdrawn or restored as the rechecks say. */
export function reweighed(before: Hypothesis, rechecks: readonly Recheck[]): Hypothesis {
  const evidence = before.evidence.map((piece) => rechecked(piece, rechecks));
  if (evidence.every((piece, at) => piece === before.evidence[at])) return before;
  const newlySourced = before.evidence.filter((piece, at) => !isSourced(piece) && piece !== evidence[at]);
  let prior = priorOf(before);
  if (newlySourced.length > 0) {
    const confidence = weigh(prior.confidence, -balanceOf(newlySourced));
    prior = { status: evidence.every(isSourced) ? UNDECIDED.status : statusAt(confidence), confidence };
  }
  return hypothesisOf(before, movedBy(prior, evidence.filter(isSourced)), prior, evidence);
}

function placeOf(known: readonly Hypothesis[], { id, statement }: HypothesisReport): number {
  const byId = known.findIndex((hypothesis) => hypothesis.id === id);
  if (byId >= 0 || !statement) return byId;
  const gist = gistOf(statement);
  return known.findIndex((hypothesis) => gistOf(hypothesis.statement) === gist);
}

/**
 * Which hypothesis to drop from a full list: the oldest refuted one, or else the oldest confirmed. The highest-numbered
 * is never dropped, so that no ID is reused.
 */
function placeToFree(known: readonly Hypothesis[]): number {
  const highest = highestNumber(known);
  const oldest = (status: Hypothesis['status']): number =>
    known.findIndex((hypothesis) => hypothesis.status === status && (highest === 0 || numberOf(hypothesis) < highest));
  return oldest('refuted') >= 0 ? oldest('refuted') : oldest('confirmed');
}

/** Whether a report starts a hypothesis, or rewords one. */
export function statesAnew(known: readonly Hypothesis[], report: HypothesisReport): boolean {
  const before = known[placeOf(known, report)];
  return !before || rewords(report, before);
}

/** In a full list a new hypothesis takes the place of a settled one, and is left out if all are open. */
export function updateHypotheses(
  known: readonly Hypothesis[],
  reports: readonly HypothesisReport[],
  origin?: Origin,
): Hypothesis[] {
  const all = [...known];
  for (const report of reports) {
    const place = placeOf(all, report);
    const before = all[place];
    if (before) {
      all[place] = revise(before, report, origin);
      continue;
    }
    const id = report.id ?? freshId(all);
    if (all.length >= MAX_HYPOTHESES) {
      const freed = placeToFree(all);
      if (freed < 0) continue;
      all.splice(freed, 1);
    }
    all.push(revise({ id, statement: '', ...UNDECIDED, evidence: [] }, report, origin));
  }
  return all;
}
