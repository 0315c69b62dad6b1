/** The structured knowledge in a step's result, beside its memo. None of it counts until the result is accepted. */
import { z } from 'zod';
import { decodeJson, safeParse } from '../../protocol/codec.js';
import { plainStepSchema } from '../chain/plan.js';
import { cardInputSchema } from './cards.js';
import { recheckSchema } from './citations.js';
import { hypothesisReportSchema, MAX_HYPOTHESES } from './hypotheses.js';
import { MAX_RECHECKS } from './rechecks.js';
import { textSchema } from './text.js';

export const MAX_FRONTIER = 100;
const MAX_FRONTIER_CHARS = 2_000;
const MAX_CARDS = 1_000;
const MAX_PROPOSED_STEPS = 200;

const listOf = <Item extends z.ZodType>(item: Item, max: number) =>
  z.array(item).max(max, `is limited to ${max} items`);

export const findingsShape = {
  cards: listOf(cardInputSchema, MAX_CARDS).optional().describe('What was learnt, for the knowledge pool.'),
  hypotheses: listOf(hypothesisReportSchema, MAX_HYPOTHESES)
    .optional()
    .describe("New hypotheses, and news of the mission's known ones."),
  frontier: listOf(textSchema(MAX_FRONTIER_CHARS).min(1, 'must not be empty'), MAX_FRONTIER)
    .optional()
    .describe('What is promising or still open, for the next cycle.'),
  rechecks: listOf(recheckSchema, MAX_RECHECKS)
    .optional()
    .describe(
      'In a mission that has sources: earlier citations for the leader to look at again. What it finds counts.',
    ),
  goalMet: z.boolean().optional().describe("Whether the mission's goal has been reached."),
  plan: listOf(plainStepSchema, MAX_PROPOSED_STEPS).optional().describe('Steps proposed for the next cycle.'),
};

const findingsSchema = z.object(findingsShape);
export type Findings = z.output<typeof findingsSchema>;

/** Parses untrusted JSON. Returns undefined if it is malformed, and never throws. */
export function readFindings(json: string): Findings | undefined {
  return decodeJson(findingsSchema, json);
}

/** For findings that could be read: whether their plan has only fields and values that this release knows. */
export function isPlanUnderstood(json: string): boolean {
  return safeParse(findingsShape.plan, JSON.parse(json).plan).success;
}
