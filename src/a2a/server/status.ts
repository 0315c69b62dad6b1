/** A chain's state as its task's status. The words are for a caller, so they name no member, request or command. */
import { type Message, type Part, Role, TaskState, type TaskStatus } from '@a2a-js/sdk';
import { isPermission } from '../../agents/acp/permissions.js';
import type { Question } from '../../operations/questions.js';
import type { Chain, ChainSummary } from '../../operations/shapes.js';
import { hashOfParts } from '../../protocol/codec.js';
import { counted } from '../../protocol/counted.js';
import { dataPart, messageWith, textPart } from '../parts.js';
import type { TaskRecord } from './task-store.js';

const ENDINGS: Partial<Record<Chain['status'], TaskState>> = {
  completed: TaskState.TASK_STATE_COMPLETED,
  failed: TaskState.TASK_STATE_FAILED,
  cancelled: TaskState.TASK_STATE_CANCELED,
};
const FOR_APPROVAL = ['approval', 'escalated', 'budget'];
const AWAITS_APPROVAL = "The task waits for approval by the room's operator. It cannot be given over A2A.";
const AWAITS_AGENT = 'The task waits for an agent that can do its next step.';

export interface Standing {
  readonly state: TaskState;
  /** When it last changed. */
  readonly at: number;
  readonly text?: string;
  /** The question that the caller is to answer. */
  readonly question?: Question;
}

export function messageIn(task: TaskRecord, role: Role, messageId: string, parts: Part[]): Message {
  return { ...messageWith(role, parts, { taskId: task.id, contextId: task.contextId }), messageId };
}

/** A chain also completes if steps were denied or given up on, and its results may then be only a part of the job. */
function shortfallOf({ progress: { denied = 0, rejected = 0, failed = 0, skipped = 0 } }: ChainSummary) {
  const counts = Object.entries({ denied, rejected, failed, skipped }).filter(([, count]) => count > 0);
  const words = counts.map(([what, count]) => `${counted(count, 'step')} ${what}`);
  return words.length > 0 ? `Not all of the work was done: ${words.join(', ')}.` : undefined;
}

export function endingOf(chain: ChainSummary): Standing | undefined {
  const state = ENDINGS[chain.status];
  if (state === undefined) return undefined;
  const text = chain.status === 'completed' ? shortfallOf(chain) : chain.reason;
  return { state, at: chain.ended_at ?? chain.created_at, text };
}

/** `open` are the room's open questions, oldest first. */
export function standingOf(chain: Chain, open: readonly Question[]): Standing {
  const ending = endingOf(chain);
  if (ending) return ending;
  const asked = open.filter(({ chain_id, queued }) => chain_id === chain.chain_id && !queued);
  const question = asked.find((one) => !isPermission(one));
  if (question)
    return { state: TaskState.TASK_STATE_INPUT_REQUIRED, at: question.asked_at, text: question.question, question };

  const reasons = new Set(chain.steps.map(({ waiting }) => waiting?.reason));
  const needsApproval = asked.length > 0 || chain.budget_request || FOR_APPROVAL.some((one) => reasons.has(one));
  const at = chain.steps
    .flatMap(({ history }) => history)
    .reduce((latest, { started_at, ended_at }) => Math.max(latest, ended_at ?? started_at), chain.created_at);
  const text = needsApproval ? AWAITS_APPROVAL : reasons.has('no_eligible_agent') ? AWAITS_AGENT : undefined;
  return { state: TaskState.TASK_STATE_WORKING, at, text };
}

export function statusOf(task: TaskRecord, { state, at, text, question }: Standing): TaskStatus {
  const timestamp = new Date(at).toISOString();
  if (text === undefined) return { state, timestamp, message: undefined };
  const parts = [textPart(text), ...(question?.choices ? [dataPart({ choices: question.choices })] : [])];
  return {
    state,
    timestamp,
    message: messageIn(task, Role.ROLE_AGENT, question?.id ?? hashOfParts(task.id, text), parts),
  };
}
