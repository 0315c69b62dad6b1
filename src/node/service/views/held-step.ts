import { SocietyError } from '../../../errors.js';
import { type Did, shortDid } from '../../../identity/did.js';
import { kindFieldsOf, kindTermsOf } from '../../../mission-kinds/index.js';
import type { HeldStep } from '../../../operations/shapes.js';
import { hashOfParts } from '../../../protocol/codec.js';
import { cycleOf } from '../../../protocol/ids.js';
import { timeoutOf } from '../../../rules/chain/attempts.js';
import { earlierOf } from '../../../rules/chain/chain-step.js';
import { isReview, type StepNode } from '../../../rules/chain/graph.js';
import { FEEDBACK_KEPT, SETBACKS } from '../../../rules/chain/records.js';
import type { ChainState } from '../../../rules/chain/state.js';
import { checkpointOf } from '../../../rules/mission/checkpoint.js';
import type { Blobs } from '../../../state/blobs.js';
import type { ChainDoc } from '../../../state/doc.js';
import type { Room } from '../../room.js';
import { detailOf, inputsView, resultView } from '../../shared/result-views.js';
import type { Pauses } from '../../shared/slices.js';
import { cardsForStep } from '../card-search.js';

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

/** What the cycles before this one have learnt. */
async function missionContext(pauses: Pauses, room: Room, doc: ChainDoc, node: StepNode): Promise<Partial<HeldStep>> {
  const place = cycleOf(doc.id);
  const mission = room.ledger.mission(doc.log)?.state;
  if (!place || !mission) return {};
  const checkpoint = checkpointOf(mission, place.cycle - 1, room.ledger.blobs);
  const query = [mission.header.goal, node.spec.description, ...(checkpoint?.frontier ?? [])].join(' ');
  const lineage = new Set<string>([mission.id]);
  for (const id of lineage) lineage.add(room.ledger.mission(id)?.state.header.from ?? id);
  return {
    ...place,
    ...kindTermsOf(mission.header),
    checkpoint,
    cards: await cardsForStep(pauses, room, { missions: [...lineage], query }),
  };
}

/** All that is needed to do a step, fetching the large artifacts among its inputs. */
export async function heldStepView(pauses: Pauses, room: Room, doc: ChainDoc, node: StepNode): Promise<HeldStep> {
  const { blobs } = room.ledger;
  const chain = doc.state;
  const { step_id, kind, description, action, role, edits } = node.spec;
  const { attempts, coauthors } = chain.step(node);
  const [revised] =
    (coauthors && [...chain.attemptsAt(node)].find(([, { outcome }]) => outcome === 'revision_requested')) ?? [];
  const previous = revised === undefined ? undefined : chain.results.get(revised);
  const earlier = earlierOf(node.spec);

  const given = [...chain.inputResults(node), ...(previous ? [previous] : [])];
  const missing = given.flatMap(({ artifacts }) => artifacts).filter((artifact) => !blobs.has(artifact));
  if (missing.length > 0 && !(await room.submit('fetchBlobs', missing, [room.ledger.leaderOf(doc.log) as Did])))
    throw new SocietyError('unavailable', "No member in reach has an artifact among the step's inputs.");
  return {
    chain_id: chain.id,
    room_id: room.id,
    step_id,
    kind,
    goal: chain.header.goal,
    description,
    leader: room.ledger.leaderOf(doc.log) as string,
    ...(action !== undefined && { action }),
    ...(role && { role }),
    ...(edits && { edits }),
    ...kindFieldsOf(node.spec),
    attempt: attempts,
    idempotency_key: hashOfParts(chain.id, step_id).slice(0, 32),
    timeout_ms: timeoutOf(node),
    inputs: [...earlier.inputs.map((input) => structuredClone(input)), ...inputsView(blobs, chain, node, WHOLE)],
    ...(isReview(node) && { subjects: node.subjects.filter((subject) => chain.resultOf(subject)).map(({ id }) => id) }),
    feedback: [...earlier.feedback, ...feedbackOf(blobs, chain, node)].slice(-FEEDBACK_KEPT),
    ...(previous && { previous: resultView(blobs, previous, WHOLE) }),
    ...(await missionContext(pauses, room, doc, node)),
  };
}
