/** A question is one that the step's holder signed, and its answer one that an approver signed. */
import { shortDid } from '../../identity/did.js';
import { hashOfParts } from '../../protocol/codec.js';
import { idOf } from '../../protocol/ids.js';
import type { Asked } from '../../protocol/intents.js';
import type { Inputs } from '../inputs.js';
import { quote } from '../problems.js';
import { isDone, keyOf, ONLY, parseKey } from '../records.js';
import type { Chain, Check, Turn } from '../turn.js';

type Wording = Asked & { step: string };

const wordingOf = ({ step, question, choices = [], occurrence }: Wording): string =>
  hashOfParts(step, question, choices, occurrence);

const idOfQuestion = ({ step, inputs, question, choices = [], occurrence }: Wording & { inputs: string }): string =>
  idOf('question', hashOfParts(step, inputs, question, choices, occurrence));

interface Asking extends Wording {
  readonly by: string;
  readonly grant: number;
  readonly endsAttempt: boolean;
}

function askedIn(turn: Turn): Asking[] {
  return turn.all('question', 'submit').flatMap(({ by, intent }) => {
    const { step, grant, asks } = intent;
    const endsAttempt = intent.type === 'submit';
    if (endsAttempt && intent.status !== 'needs_input') return [];
    if (!asks) turn.report('Attributable', 'a result that needs input was accepted with no question', step);
    return asks ? { ...asks, by, step, grant, endsAttempt } : [];
  });
}

function checkRecords({ doc, plan }: Chain, inputs: Inputs, turn: Turn, asked: readonly Asking[]): void {
  const signed = new Set(asked.map((one) => `${one.by} ${one.grant} ${wordingOf(one)}`));
  for (const [id, { before, after }] of doc.questions.changes) {
    const step = plan.get(after.step);
    const name = `the question ${quote(id)}`;
    const isOpened = after.status === 'open' && before?.status !== 'open';
    const hasNewAsker = after.grant !== before?.grant || after.asked_by !== before?.asked_by;
    const answer = turn.find(after.act, 'answer');
    if (!step || idOfQuestion(after) !== id) {
      turn.report('Gated', `${name} shows something other than its ID stands for`, after.step);
    } else if (before?.status === 'answered') {
      turn.report('Final', `${name} was answered, and has been changed`, step.id);
    } else if ((isOpened || hasNewAsker) && !signed.has(`${after.asked_by} ${after.grant} ${wordingOf(after)}`)) {
      turn.report('Attributable', `${name} is not one that the step's holder signed`, step.id);
    } else if (isOpened && !inputs.had(step, after.inputs, turn.start, turn.end)) {
      turn.report('Gated', `${name} is for other inputs than the step has`, step.id);
    } else if (after.status === 'answered' && (!answer || idOfQuestion(answer.intent) !== id)) {
      turn.report('Gated', `${name} is answered, but nobody signed that`, step.id);
    }
  }
}

function checkAnswers({ doc, charter, successors }: Chain, turn: Turn): void {
  for (const { id, by, intent } of turn.all('answer')) {
    const { status, act, answer, answered_by } = doc.questions.get(idOfQuestion(intent)) ?? {};
    if (!successors.isAmong(by, charter.approvers)) {
      turn.report('Gated', `an answer by ${shortDid(by)}, who is not an approver, was accepted`, intent.step);
    } else if (status !== 'answered' || act !== id || answer !== intent.answer || answered_by !== by) {
      turn.report('Attributable', `the doc does not hold the answer that ${shortDid(by)} signed`, intent.step);
    } else if (intent.choices && !intent.choices.includes(intent.answer)) {
      turn.report('Gated', 'an answer that is not among its choices was accepted', intent.step);
    }
  }
}

export function questions(chain: Chain, inputs: Inputs): Check {
  const { doc } = chain;
  /** The ID under which each wording was last written. */
  const ids = new Map<string, string>();
  /** By the key of each attempt that ended with a question: its wording. */
  const endedWith = new Map<string, string>();
  const open = new Map<string, string>();
  const statusOf = (wording = '') => doc.questions.get(ids.get(wording) ?? '')?.status;

  return (turn) => {
    const asked = askedIn(turn);
    checkRecords(chain, inputs, turn, asked);
    checkAnswers(chain, turn);
    for (const [id, { after }] of doc.questions.changes) {
      if (after.status === 'open' || !open.has(ids.get(wordingOf(after)) ?? '')) ids.set(wordingOf(after), id);
      if (after.status === 'open') open.set(id, after.step);
      else open.delete(id);
    }
    for (const one of asked) {
      if (one.endsAttempt) endedWith.set(keyOf(one), wordingOf(one));
      if (statusOf(wordingOf(one))) continue;
      turn.report('Attributable', `the doc does not hold the question that ${shortDid(one.by)} signed`, one.step);
    }
    const askers = new Set(asked.map(keyOf));
    for (const [key, { before, after }] of doc.attempts.changes) {
      if (after.has_asked && !before?.has_asked && !askers.has(key))
        turn.report('Attributable', 'an attempt is shown as having asked, which it did not', parseKey(key)?.step);
    }
    for (const { step, number, isCarried } of turn.grants) {
      const wording = endedWith.get(keyOf({ step: step.id, grant: number - 1 }));
      const { status, grant } = doc.questions.get(ids.get(wording ?? '') ?? '') ?? {};
      if (status === 'open' && grant === number - 1 && !isCarried)
        turn.report('Gated', `grant ${number} was made before its question was answered`, step.id);
    }
    const status = doc.progress.get(ONLY)?.status ?? 'open';
    for (const [id, step] of open) {
      if ((status === 'open' || status === 'running') && !isDone(doc.step(step).status)) continue;
      open.delete(id);
      turn.report('Attributable', `the question ${quote(id)} is open, though its step or chain has ended`, step);
    }
  };
}
