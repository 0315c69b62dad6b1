/** An attempt's questions, and the answers that it may believe. */
import { SocietyError } from '../../../errors.js';
import type { WorkContext } from '../../../operations/engine.js';
import { parseInput } from '../../../operations/parse.js';
import { askSchema } from '../../../operations/questions.js';
import type { Asked } from '../../../protocol/intents.js';
import { questionIdOf, questionOf } from '../../../rules/chain/questions.js';
import type { Host } from '../../room-loop.js';
import type { AttemptHandle } from './attempt-handle.js';
import { stopOnBug } from './bugs.js';
import { type Slot, waitForPerson } from './waiting.js';

/** The leader will never take the question: the step has asked too many, or the leader's release has no questions. */
const isFinal = (error: unknown): boolean =>
  error instanceof SocietyError && (error.code === 'invalid_state' || error.code === 'invalid_input');

/** `ask` for one run of a handler. Equal questions are numbered, so that a later run's find their answers in turn. */
export function questionAsker(
  host: Pick<Host, 'watch' | 'fail'>,
  handle: AttemptHandle,
  slot: Slot,
): WorkContext['ask'] {
  const { attempt, secrets } = handle;
  const occurrences = new Map<string, number>();

  const awaitAnswer = (wording: Omit<Asked, 'occurrence'>): Promise<string> => {
    const key = JSON.stringify(wording);
    const next = (): Asked => {
      const occurrence = (occurrences.get(key) ?? 0) + 1;
      occurrences.set(key, occurrence);
      return { ...wording, occurrence };
    };
    let asks = next();
    return waitForPerson(host, handle, slot, isFinal, (doc) => {
      for (; ; asks = next()) {
        const id = questionIdOf(questionOf(doc.state, doc.state.node(handle.node.id), asks));
        const { status, grant } = doc.state.questions.get(id) ?? {};
        if (status === 'open' && grant === attempt.grant) return {};
        if (status !== 'answered') return { request: { type: 'question', ...handle.answering, asks } };
        // An answer that no present approver signed counts for nothing, so the question is asked anew.
        const reply = attempt.signedAnswerTo(doc, id)?.answer;
        if (reply !== undefined) return { reply };
      }
    });
  };

  return async (question, options) => {
    const given = parseInput(askSchema, { ...options, question });
    const wording = handle.wordingOf(given);
    const answer = await awaitAnswer(wording).catch(stopOnBug(host, attempt.signal));
    return given.choices?.find((choice) => secrets.mask(choice) === answer) ?? answer;
  };
}
