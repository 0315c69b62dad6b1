import type { HeldStep, StepResult, Verdict } from '../../operations/shapes.js';
import { readStepAnswer } from '../answer.js';

/** A model's answer, read as a command's is. Throws what the model should be told, if it cannot be read. */
export function outcomeOf(printed: string, step: HeldStep): StepResult | Verdict {
  const outcome = printed.trim() === '' ? '' : readStepAnswer(printed, step);
  // A command may do its work without a word, but a model has only words.
  if (outcome === '') throw new Error('The answer was empty.');
  if (typeof outcome === 'string') return { memo: outcome };
  // What a model says that it has used is a guess.
  const { cost: _cost, tokens: _tokens, ...rest } = outcome;
  return rest;
}
