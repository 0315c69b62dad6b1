import type { HeldStep, StepResult, Verdict } from '../../operations/shapes.js';
import type { Json } from '../../values/json.js';
import { misfitOf } from '../../values/schema.js';
import { readStepAnswer } from '../answer.js';

/**
 * Reads a model's answer like a command's. If it cannot be read, throws an error whose message is meant for the model.
 */
export function outcomeOf(printed: string, step: HeldStep): StepResult | Verdict {
  const outcome = printed.trim() === '' ? '' : readStepAnswer(printed, step);
  // A command may succeed with no output, but an empty answer from a model is a failure.
  if (outcome === '') throw new Error('The answer was empty.');
  if (typeof outcome === 'string') return { memo: outcome };
  if (step.output && !('decision' in outcome) && (outcome.status ?? 'completed') === 'completed') {
    const misfit = misfitOf(step.output, outcome.output as Json, 'output');
    if (misfit) throw new Error(`The output does not fit the step's schema: ${misfit}`);
  }
  // Usage that a model states in its answer is a guess, and is ignored.
  const { cost: _cost, tokens: _tokens, ...rest } = outcome;
  return rest;
}
