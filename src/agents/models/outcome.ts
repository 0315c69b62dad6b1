/** Reads a model's answer. Models keep to a form less well than scripts do, so this forgives more than `readAnswer`. */
import type { HeldStep, StepResult, Verdict } from '../../operations/shapes.js';
import { readAnswer, refuseDoubtfulVerdict } from '../answer.js';
import { lastFencedBlock } from '../fences.js';
import { objectsIn } from '../json-in-prose.js';

const VERDICT_FIELD = /decision\\*["']\s*:/;
const RESULT_FIELD = /(memo|cards|hypotheses|frontier|goalMet)\\*["']\s*:/;
const RESULT_OPENING = /^\{\s*"(status"\s*:\s*"(completed|failed)|(memo|cards|hypotheses|frontier|goalMet)")/;

function isInInputs({ inputs }: HeldStep, field: RegExp): boolean {
  return inputs
    .flatMap((input) => [input, ...(input.subjects ?? [])])
    .some(({ memo, artifacts }) => field.test(memo) || artifacts.some(({ content = '' }) => field.test(content)));
}

/** Fences JSON that stands in prose, unless it could be a quotation: an author must not write its own verdict. */
function withFence(answer: string, step: HeldStep): string {
  const field = step.kind === 'review' ? VERDICT_FIELD : RESULT_FIELD;
  const [only, ...others] = objectsIn(answer).filter(({ text }) => field.test(text));
  if (!only?.fields || others.length > 0 || lastFencedBlock(answer) || isInInputs(step, field)) return answer;
  return `${answer.replace(only.text, '')}\n\`\`\`\n${only.text}\n\`\`\``;
}

/** Throws what the model should be told, if the answer cannot be read. */
export function outcomeOf(answer: string, step: HeldStep): StepResult | Verdict {
  if (answer.trim() === '') throw new Error('The answer was empty.');
  const last = objectsIn(lastFencedBlock(answer)?.body ?? answer).at(-1);
  const endsAnswer = last && /^[\s`]*$/.test(answer.slice(answer.lastIndexOf(last.text) + last.text.length));
  if (endsAnswer && !last.fields && RESULT_OPENING.test(last.text)) {
    throw new Error('The JSON that ends the answer is malformed, or breaks off.');
  }
  refuseDoubtfulVerdict(answer, step);
  const outcome = readAnswer(withFence(answer, step), step.kind, step.mission_id !== undefined);
  if (typeof outcome === 'string') return { memo: answer.trim() };
  // What a model says that it has used is a guess.
  const { cost: _cost, tokens: _tokens, ...rest } = outcome;
  return rest;
}
