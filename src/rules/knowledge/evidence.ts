/** Evidence for and against a hypothesis, and how much it weighs. */
import { z } from 'zod';
import { MAX_ID_CHARS, MAX_QUOTE_CHARS, WITHDRAWALS } from './citations.js';
import { mentions } from './rechecks.js';
import { confidenceSchema, gistOf, textSchema } from './text.js';

export const MAX_EVIDENCE = 50;
export const MAX_TEXT_CHARS = 2_000;
/** Evidence never makes anything certain, since odds of 0 or infinity could not be moved again. */
const DOUBT = 0.01;

const idSchema = textSchema(MAX_ID_CHARS).min(1, 'must not be empty');

export const evidenceSchema = z.strictObject({
  stance: z.enum(['for', 'against']),
  text: textSchema(MAX_TEXT_CHARS).min(1, 'must not be empty'),
  source: idSchema.optional().describe('The ID of the work that it comes from.'),
  quote: z.string().max(MAX_QUOTE_CHARS).optional().describe('Words of that work, exactly as they stand there.'),
  study: idSchema.optional().describe('Pieces with the same study count once on each side. Default: the source.'),
  strength: confidenceSchema.optional().describe('How sure its judge was. It orders evidence, and does not weigh it.'),
  judge: textSchema(MAX_ID_CHARS).optional().describe('What decided its stance.'),
  withdrawn: z.enum(WITHDRAWALS).optional().describe('What became of its source, if it no longer counts.'),
  chain_id: textSchema(MAX_TEXT_CHARS).optional(),
  step_id: textSchema(MAX_TEXT_CHARS).optional(),
});
export type Evidence = z.infer<typeof evidenceSchema>;

export const isSourced = ({ source }: Evidence): boolean => source !== undefined;

/** The pieces that move a confidence: those that stand, with each study, source and wording once on each side. */
export function countedEvidence(evidence: readonly Evidence[]): Evidence[] {
  const heard = new Set<string>();
  return evidence.filter(({ stance, text, source, study, withdrawn }) => {
    if (withdrawn) return false;
    const keys = [gistOf(text), source, study].flatMap((name) => (name === undefined ? [] : `${stance} ${name}`));
    const isNew = !keys.some((key) => heard.has(key));
    for (const key of keys) heard.add(key);
    return isNew;
  });
}

/** How many more pieces count for than against. */
export const balanceOf = (evidence: readonly Evidence[]): number =>
  countedEvidence(evidence).reduce((sum, { stance }) => sum + (stance === 'for' ? 1 : -1), 0);

/** Each unit of the balance doubles the odds, or halves them if it is negative. */
export function weigh(confidence: number, balance: number): number {
  const doubtful = (share: number): number => Math.min(1 - DOUBT, Math.max(DOUBT, share));
  const odds = (doubtful(confidence) / (1 - doubtful(confidence))) * 2 ** balance;
  return Math.round(1000 * doubtful(odds / (1 + odds))) / 1000;
}

const keyOf = ({ stance, source, text }: Evidence): string => JSON.stringify([stance, source, gistOf(text)]);

/**
 * The reported pieces that are not repeats, nor from a source that a known piece names only in its text. One that was
 * withdrawn is news when it is found again.
 */
export function unheardEvidence(known: readonly Evidence[], reported: readonly Evidence[]): Evidence[] {
  const heard = new Set(known.flatMap((piece) => (piece.withdrawn ? [] : keyOf(piece))));
  const unsourced = known.filter((piece) => !isSourced(piece));
  const isCounted = ({ stance, source }: Evidence): boolean =>
    source !== undefined && unsourced.some((piece) => piece.stance === stance && mentions(piece.text, source));
  return reported.filter((piece) => {
    if (piece.withdrawn || heard.has(keyOf(piece)) || isCounted(piece)) return false;
    heard.add(keyOf(piece));
    return true;
  });
}

/** Over the limit, the pieces that do not count go first, and then the oldest. */
export function withEvidence(known: readonly Evidence[], unheard: readonly Evidence[]): Evidence[] {
  const renewed = new Set(unheard.map(keyOf));
  const all = [...known.filter((piece) => !renewed.has(keyOf(piece))), ...unheard];
  const counted = countedEvidence(all);
  const leastNeeded = [...all.filter((piece) => !counted.includes(piece)), ...counted];
  const dropped = new Set(leastNeeded.slice(0, Math.max(0, all.length - MAX_EVIDENCE)));
  return all.filter((piece) => !dropped.has(piece));
}
