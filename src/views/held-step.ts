import { shortDid } from '../identity/did.js';
import { kindFieldsOf } from '../mission-kinds/index.js';
import type { HeldStep } from '../operations/shapes.js';
import { idempotencyKeyOf } from '../protocol/ids.js';
import { hasWork, timeoutOf } from '../rules/chain/attempts.js';
import { earlierOf } from '../rules/chain/chain-step.js';
import { isJudge, type StepNode } from '../rules/chain/graph.js';
import { FEEDBACK_KEPT, type ResultRecord, SETBACKS } from '../rules/chain/records.js';
import type { ChainState } from '../rules/chain/state.js';
import type { Blobs } from '../state/blobs.js';
import type { ChainDoc } from '../state/doc.js';
import { detailOf, inputsView, resultView } from './results.js';
import type { RoomState } from './room.js';
import { withGivenValues } from './values.js';

const WHOLE = Number.POSITIVE_INFINITY;

function feedbackOf(blobs: Blobs, chain: ChainState, node: StepNode): string[] {
  const feedback: string[] = [];
  for (const [key, attempt] of chain.attemptsAt(node)) {
    if (feedback.length === FEEDBACK_KEPT) break;
    const verdict = chain.results.get(key);
    if (SETBACKS.includes(attempt.outcome)) feedback.unshift(detailOf(blobs, chain, key, attempt) ?? attempt.outcome);
    // A reviewer of revised work should know what was asked for.
    else if (verdict?.decision && verdict.decision !== 'approve') {
      feedback.unshift(
        `Earlier verdict by ${shortDid(attempt.agent)}, ${verdict.decision}: ${blobs.text(verdict.memo)}`,
      );
    }
  }
  return feedback;
}

/** The result that a reviewer last sent back, if the step is being revised. */
export function revisedResultOf(chain: ChainState, node: StepNode): ResultRecord | undefined {
  if (!chain.step(node).coauthors) return undefined;
  for (const [key, { outcome }] of chain.attemptsAt(node)) {
    if (outcome === 'rejected') break;
    if (outcome === 'revision_requested') return chain.results.get(key);
  }
  return undefined;
}

/** The latest work that came with a question, unless the step has delivered a result since. */
export function workSoFarOf(chain: ChainState, node: StepNode): ResultRecord | undefined {
  if (!chain.step(node).coauthors) return undefined;
  for (const [key, { outcome }] of chain.attemptsAt(node)) {
    const result = chain.results.get(key);
    if (outcome === 'needs_input' && result && hasWork(result)) return result;
    if (outcome === 'rejected' || outcome === 'revision_requested') break;
  }
  return undefined;
}

function groupsAround({ parent }: StepNode): string[] {
  if (!parent) return [];
  const { description } = parent.spec;
  return parent.form === 'group' && description ? [...groupsAround(parent), description] : groupsAround(parent);
}

/** A step as its holder sees it. Every artifact of its inputs must be on this node. */
export function heldStepView({ id, ledger }: RoomState, { log, state: chain }: ChainDoc, node: StepNode): HeldStep {
  const { blobs } = ledger;
  const { step_id, kind, description, action, role, edits, run, output, expands } = node.spec;
  const earlier = earlierOf(node.spec);
  const previous = revisedResultOf(chain, node);
  const soFar = workSoFarOf(chain, node);
  const step: HeldStep = {
    chain_id: chain.id,
    room_id: id,
    step_id,
    kind,
    goal: chain.header.goal,
    description,
    leader: ledger.leaderOf(log) as string,
    attempt: chain.step(node).attempts,
    idempotency_key: idempotencyKeyOf(chain.id, step_id),
    timeout_ms: timeoutOf(node),
    inputs: [...earlier.inputs.map((input) => structuredClone(input)), ...inputsView(blobs, chain, node, WHOLE)],
    feedback: [...earlier.feedback, ...feedbackOf(blobs, chain, node)].slice(-FEEDBACK_KEPT),
  };
  if (action !== undefined) step.action = action;
  if (role) step.role = role;
  if (edits || (edits === false && chain.header.workspace)) step.edits = edits;
  if (run !== undefined) step.run = run;
  if (output) step.output = structuredClone(output);
  if (expands) step.expands = expands;
  const groups = groupsAround(node);
  if (groups.length > 0) step.part_of = groups;
  if (isJudge(node)) step.subjects = node.subjects.filter((subject) => chain.resultOf(subject)).map(({ id }) => id);
  if (previous) step.previous = resultView(blobs, chain, previous, WHOLE);
  if (soFar) step.so_far = resultView(blobs, chain, soFar, WHOLE);
  return withGivenValues(Object.assign(step, kindFieldsOf(node.spec)), chain, node);
}
