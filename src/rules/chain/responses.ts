/** A person's response to a request for approval or to a question. Each gets one, even while the leader is away. */
import type { Intent, IntentOf } from '../../protocol/intents.js';
import { questionIdOf } from './questions.js';

export type Response = IntentOf<'approve' | 'deny' | 'answer'>;

const PAST_TENSE = { approve: 'approved', deny: 'denied', answer: 'answered' } as const;

export const isResponse = (intent: Intent): intent is Response => Object.hasOwn(PAST_TENSE, intent.type);

/** The ID of the request or question. */
export const subjectOf = (response: Response): string =>
  response.type === 'answer' ? questionIdOf(response) : response.approval;

/** The answer, or the reason for a denial. */
export function textOf(response: Response): string | undefined {
  if (response.type === 'approve') return undefined;
  return response.type === 'deny' ? response.reason : response.answer;
}

export const isSameResponse = (one: Response, other: Response): boolean =>
  one.type === other.type && textOf(one) === textOf(other);

export const alreadyGiven = ({ type }: Response): string =>
  `You have already ${PAST_TENSE[type]} this. It takes effect once the leader has it, and cannot be taken back.`;
