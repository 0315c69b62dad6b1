/**
 * The last try for a model that cannot write a plan: it only lists what to do, in order. Held to the full schema, a small
 * model makes up actions and circular dependencies.
 */
import { z } from 'zod';
import type { PlanRequest } from '../../node/ports/planner.js';
import { decodeJson } from '../../protocol/codec.js';
import { cut } from '../cutting.js';
import { closed, formatsOf, type ResponseFormat } from '../models/response-format.js';

const MOST_STEPS = 4;
const NO_ACTION = 'none';

export function sequencePrompt({ goal, actions }: PlanRequest, maxChars: number): string {
  const task = `List the steps that reach the goal, in order: as few as it needs, and at most ${MOST_STEPS}. Do not do the work.`;
  const action = `, each with the "action" that it performs: one of ${JSON.stringify([NO_ACTION, ...actions])}`;
  const form = `Answer with JSON that has a list of "steps", each with a "description" of one sentence${actions.length > 0 ? action : ''}.`;
  return `# Goal\n\n${cut(goal, maxChars)}\n\n${task} ${form}\n`;
}

export function sequenceFormats({ actions }: PlanRequest): ResponseFormat[] {
  const step = closed({
    description: { type: 'string' },
    ...(actions.length > 0 && { action: { type: 'string', enum: [NO_ACTION, ...actions] } }),
  });
  return formatsOf(closed({ steps: { type: 'array', minItems: 1, maxItems: MOST_STEPS, items: step } }));
}

const sequenceSchema = z.object({
  steps: z.array(z.strictObject({ description: z.string(), action: z.string().optional() })),
});

/** The list as a plan in which each step depends on the one before. Any other answer is left for the usual reader. */
export function sequenceAsPlan(answer: string): string {
  const steps = decodeJson(sequenceSchema, answer)?.steps.map(({ description, action }, at) => ({
    step_id: `step_${at + 1}`,
    description,
    depends_on: at === 0 ? [] : [`step_${at}`],
    action: action === NO_ACTION ? undefined : action,
  }));
  return steps ? JSON.stringify({ steps }) : answer;
}
