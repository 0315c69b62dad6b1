import { readStepAnswer, usageIn } from '../../src/agents/answer.js';
import type { HeldStep } from '../../src/operations/shapes.js';
import { STEP } from '../support/held-step.js';

export const fence = (body: string, info = 'json'): string => `\`\`\`${info}\n${body}\n\`\`\``;
export const block = (json: unknown): string => fence(JSON.stringify(json));
export const mark = (json: unknown): string => fence(JSON.stringify(json), 'society-result');

export const IN_MISSION = { mission_id: 'm', cycle: 1 };

/** An answer that cannot be read comes back as the failure that a command's attempt would be. */
export function read(text: string, step: Partial<HeldStep> = {}) {
  try {
    return readStepAnswer(text, { ...STEP, ...step });
  } catch (error) {
    return { status: 'failed', memo: (error as Error).message, ...usageIn(text) };
  }
}

export const review = (text: string, memo = 'The work.') =>
  read(text, { kind: 'review', inputs: [{ step_id: 'a', memo, artifacts: [] }] });
