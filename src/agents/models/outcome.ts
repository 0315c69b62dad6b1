import type { StepResult, Verdict } from '../../operations/shapes.js';
import type { Json } from '../../values/json.js';
import { misfitOf } from '../../values/schema.js';
import { readStepAnswer } from '../answer.js';
import { FEEDBACK_EXAMPLE } from '../answers/forms.js';
import type { StepForModel } from './response-format.js';

export class NullOutput extends Error {}

/**
 * Reads a model's answer like a command's. If it cannot be read, throws an error whose message is meant for the model.
 */
export function outcomeOf(printed: string, step: StepForModel): StepResult | Verdict {
  const read = printed.trim() === '' ? '' : readStepAnswer(printed, step);
  // A command may succeed with no output, but an empty answer from a model is a failure.
  if (read === '') throw new Error('The answer was empty.');
  const outcome: StepResult | Verdict = typeof read === 'string' ? { memo: read } : read;
  if ('decision' in outcome && outcome.feedback === FEEDBACK_EXAMPLE)
    throw new Error('The verdict only repeats the example, so the work was not judged.');
  if (!('decision' in outcome) && (outcome.status ?? 'completed') === 'completed') {
    const misfit = step.output && misfitOf(step.output, outcome.output as Json, 'output');
    const Fault = outcome.output === null ? NullOutput : Error;
    if (misfit) throw new Fault(`The output does not fit the step's schema: ${misfit}`);
    if (step.findingsSchema && !outcome.cards && !outcome.hypotheses) throw new Error('The answer has no "cards".');
  }
  // Usage that a model states in its answer is a guess, and is ignored.
  const { cost: _cost, tokens: _tokens, ...rest } = outcome;
  return rest;
}
