/** A mission's hypotheses, and how reports move them from one cycle to the next. */
import { z } from 'zod';
import { nameSchema } from '../chain/plan.js';
import { confidenceSchema, orBareString, textSchema } from './text.js';

export const HYPOTHESIS_STATUSES = ['exploring', 'testing', 'confirmed', 'refuted'] as const;
export const MAX_HYPOTHESES = 100;
export const MAX_EVIDENCE = 50;
const MAX_TEXT_CHARS = 2_000;

const CONFIRMED_FROM = 0.85;
const REFUTED_UP_TO = 0.15;
/** Evidence never makes anything certain, since odds of 0 or infinity could not be moved again. */
const DOUBT = 0.01;

const evidenceSchema = z.strictObject({
  stance: z.enum(['for', 'against']),
  text: textSchema(MAX_TEXT_CHARS).min(1, 'must not be empty'),
  chain_id: textSchema(MAX_TEXT_CHARS).optional(),
  step_id: textSchema(MAX_TEXT_CHARS).optional(),
});
type Evidence = z.infer<typeof evidenceSchema>;
const tooMuchEvidence = `is limited to ${MAX_EVIDENCE} pieces`;

export const hypothesisSchema = z.object({
  id: nameSchema,
  statement: textSchema(MAX_TEXT_CHARS).default(''),
  status: z.enum(HYPOTHESIS_STATUSES),
  confidence: confidenceSchema,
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
      evidence: z
        .array(orBareString(evidenceSchema, (text) => ({ stance: 'for' as const, text })))
        .max(MAX_EVIDENCE, tooMuchEvidence)
        .optional(),
    })
    .refine(({ id, statement }) => Boolean(id || statement), 'needs an id or a statement'),
  (statement) => ({ statement }),
);
export type HypothesisReport = z.output<typeof hypothesisReportSchema>;

type Source = { readonly chain_id: string; readonly step_id: string };

/** Normalises a text for comparison, ignoring case, spacing and a final full stop. */
const gistOf = (text: string): string =>
  text
    .normalize('NFKC')
    .toLowerCase()
    .replace(/\s+/g, ' ')
    .replace(/ ?[.。]$/, '');

const numberOf = ({ id }: Hypothesis): number => Number(/^h(\d{1,9})$/.exec(id)?.[1] ?? 0);
const highestNumber = (known: readonly Hypothesis[]): number => Math.max(0, ...known.map(numberOf));

function freshId(known: readonly Hypothesis[]): string {
  let number = highestNumber(known) + 1;
  while (known.some(({ id }) => id === `h${number}`)) number++;
  return `h${number}`;
}

function unheardEvidence(known: readonly Evidence[], reported: readonly Evidence[], source?: Source): Evidence[] {
  const keyOf = ({ stance, text }: Evidence): string => `${stance} ${gistOf(text)}`;
  const heard = new Set(known.map(keyOf));
  return reported.flatMap((piece) => {
    if (heard.has(keyOf(piece))) return [];
    heard.add(keyOf(piece));
    return { ...piece, ...source };
  });
}

/** Each piece of supporting evidence doubles the odds, and each piece of opposing evidence halves them. */
function weigh(confidence: number, evidence: readonly Evidence[]): number {
  const doubtful = (share: number): number => Math.min(1 - DOUBT, Math.max(DOUBT, share));
  const balance = evidence.reduce((sum, { stance }) => sum + (stance === 'for' ? 1 : -1), 0);
  const odds = (doubtful(confidence) / (1 - doubtful(confidence))) * 2 ** balance;
  return Math.round(1000 * doubtful(odds / (1 + odds))) / 1000;
}

function statusAt(confidence: number): Hypothesis['status'] {
  if (confidence >= CONFIRMED_FROM) return 'confirmed';
  return confidence <= REFUTED_UP_TO ? 'refuted' : 'testing';
}

function revise(before: Hypothesis, report: HypothesisReport, source?: Source): Hypothesis {
  const unheard = unheardEvidence(before.evidence, report.evidence ?? [], source);
  const hasNews = unheard.length > 0;
  const confidence = report.confidence ?? (hasNews ? weigh(before.confidence, unheard) : before.confidence);
  const isReworded = report.statement && gistOf(report.statement) !== gistOf(before.statement);
  return {
    id: before.id,
    statement: (isReworded && report.statement) || before.statement,
    status: report.status ?? (hasNews ? statusAt(confidence) : before.status),
    confidence,
    evidence: [...before.evidence, ...unheard].slice(-MAX_EVIDENCE),
  };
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

/** In a full list a new hypothesis takes the place of a settled one, and is left out if all are open. */
export function updateHypotheses(
  known: readonly Hypothesis[],
  reports: readonly HypothesisReport[],
  source?: Source,
): Hypothesis[] {
  const all = [...known];
  for (const report of reports) {
    const place = placeOf(all, report);
    const before = all[place];
    if (before) {
      all[place] = revise(before, report, source);
      continue;
    }
    const id = report.id ?? freshId(all);
    if (all.length >= MAX_HYPOTHESES) {
      const freed = placeToFree(all);
      if (freed < 0) continue;
      all.splice(freed, 1);
    }
    all.push(revise({ id, statement: '', status: 'exploring', confidence: 0.5, evidence: [] }, report, source));
  }
  return all;
}
