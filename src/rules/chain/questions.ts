/**
 * A question belongs to a step with exact inputs, and not to one attempt. It stays open while its asker is away, and its
 * answer serves every later attempt that asks the same.
 */
import { type Did, shortDid } from '../../identity/did.js';
import { type Hash, hashOfParts } from '../../protocol/codec.js';
import { idOf } from '../../protocol/ids.js';
import type { Asked, IntentOf } from '../../protocol/intents.js';
import { LIMITS } from '../../protocol/limits.js';
import { inputsDigest } from '../flow/results.js';
import { Refused } from '../refusal.js';
import type { Draft } from './draft.js';
import { NO_APPROVER, openApprovalOf } from './gates.js';
import type { StepNode } from './graph.js';
import { isDone, type QuestionRecord } from './records.js';
import type { ChainState } from './state.js';

export type Question = Pick<QuestionRecord, 'step' | 'inputs' | keyof Asked>;

/** The inputs' digest covers the chain's ID, so no two chains share a question. */
export function questionIdOf({ step, inputs, question, choices = [], occurrence }: Question): string {
  return idOf('question', hashOfParts(step, inputs, question, choices, occurrence));
}

export function questionOf(chain: ChainState, node: StepNode, asked: Asked): Question {
  return { step: node.id, inputs: inputsDigest(chain, node), ...asked };
}

/** The open question that the step's latest attempt waits on, or ended with. */
export function awaitedQuestionOf(chain: ChainState, node: StepNode): string | undefined {
  if (chain.openQuestions.size === 0) return undefined;
  const { grant } = chain.step(node);
  return [...chain.questionIdsOf(node)].find(
    (id) => chain.openQuestions.has(id) && chain.questions.get(id)?.grant === grant,
  );
}

/** The question that keeps a step from being granted. One whose asker was lost does not, since a handler asks again. */
export function missingAnswer(chain: ChainState, node: StepNode): string | undefined {
  const id = awaitedQuestionOf(chain, node);
  return id && chain.lastAttempt(node)?.outcome === 'needs_input' ? id : undefined;
}

/** Whether a held step waits for an approval or an answer. It then uses no slot, and its timeout stands still. */
export function waitsForPerson(chain: ChainState, node: StepNode): boolean {
  return (openApprovalOf(chain, node) ?? awaitedQuestionOf(chain, node)) !== undefined;
}

export function withdrawQuestions(draft: Draft, ids: Iterable<string>): void {
  for (const id of ids) {
    const question = draft.question(id);
    if (question?.status === 'open') draft.setQuestion(id, { ...question, status: 'withdrawn' });
  }
}

const nextNumber = (chain: ChainState, node: StepNode): number => [...chain.questionIdsOf(node)].length + 1;

function countQuestion(draft: Draft, node: StepNode): void {
  const questions = (draft.step(node).questions ?? 0) + 1;
  if (questions > LIMITS.questionsPerStep) {
    const limit = `"${node.id}" has asked ${LIMITS.questionsPerStep} questions, and may ask no more.`;
    throw new Refused('invalid_state', `${limit} Decide with the answers that it has.`);
  }
  draft.updateStep(node, { questions });
  draft.updateAttempt(node, { has_asked: true });
}

/** Opens the question for the step's latest attempt, unless it has its answer already. */
export function askQuestion(draft: Draft, node: StepNode, asked: Asked, by: Did, endsAttempt: boolean): void {
  const { chain, moment } = draft;
  const { grant } = draft.step(node);
  const question = questionOf(chain, node, asked);
  const id = questionIdOf(question);
  const known = draft.question(id);
  const isOpen = known?.status === 'open';
  if (!endsAttempt && (known?.status === 'answered' || (isOpen && known.grant === grant))) return;
  countQuestion(draft, node);

  // An attempt that asks something new has no use for what a lost attempt was asking.
  const isStale = (other: string): boolean => endsAttempt || (!isOpen && chain.questions.get(other)?.grant !== grant);
  withdrawQuestions(draft, [...chain.questionIdsOf(node)].filter(isStale));
  if (known?.status === 'answered') return;
  const number = known?.number ?? nextNumber(chain, node);
  const asked_at = isOpen ? known.asked_at : moment.now;
  draft.setQuestion(id, { ...question, status: 'open', grant, asked_by: by, asked_at, number });
}

/** People type "postgres" for "Postgres", and the agent should get the choice as it wrote it. */
export function matchingChoice(text: string, choices: readonly string[]): string | undefined {
  const alike = choices.filter((choice) => choice.toLowerCase() === text.toLowerCase());
  return alike.length === 1 ? alike[0] : alike.find((choice) => choice === text);
}

/** Why an agent may not give this answer. */
export function objectionToReply(
  chain: ChainState,
  approvers: readonly Did[],
  by: Did,
  reply: IntentOf<'answer'>,
): Refused | undefined {
  if (!approvers.includes(by)) {
    const remedy = approvers.length > 0 ? `Ask ${approvers.map(shortDid).join(' or ')}.` : NO_APPROVER;
    return new Refused('not_authorized', `Only an approver of ${chain.id} may answer, not ${shortDid(by)}. ${remedy}`);
  }
  const id = questionIdOf(reply);
  const status = chain.questions.get(id)?.status ?? 'open';
  const node = chain.graph.get(reply.step);
  if (status !== 'open') return new Refused('invalid_state', `${id} is already ${status}.`);
  if (!node) return new Refused('not_found', `${chain.id} has no step "${reply.step}".`);
  if (chain.finished || isDone(chain.step(node).status))
    return new Refused('invalid_state', `"${node.id}" has ended, and needs no answer.`);
  if (!reply.choices || reply.choices.includes(reply.answer)) return undefined;
  return new Refused('invalid_input', `Answer with one of: ${reply.choices.map((one) => `"${one}"`).join(', ')}.`);
}

export function keepAnswer(draft: Draft, by: Did, act: Hash, { type: _, ...reply }: IntentOf<'answer'>): void {
  const { chain, moment } = draft;
  const id = questionIdOf(reply);
  const asked = chain.questions.get(id) ?? { asked_at: moment.now, number: nextNumber(chain, chain.node(reply.step)) };
  draft.setQuestion(id, { ...asked, ...reply, status: 'answered', answered_by: by, act });
}
