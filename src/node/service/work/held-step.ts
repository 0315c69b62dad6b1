import { SocietyError } from '../../../errors.js';
import type { Did } from '../../../identity/did.js';
import { kindTermsOf } from '../../../mission-kinds/index.js';
import type { HeldStep } from '../../../operations/shapes.js';
import { isFileCid } from '../../../protocol/content.js';
import { cycleOf } from '../../../protocol/ids.js';
import { attemptSpanId, traceparentOf } from '../../../protocol/trace-ids.js';
import type { StepNode } from '../../../rules/chain/graph.js';
import { inputResults } from '../../../rules/flow/results.js';
import {
  acceptedFindings,
  afterRechecks,
  checkpointOf,
  startingCheckpoint,
} from '../../../rules/mission/checkpoint.js';
import type { ChainDoc } from '../../../state/doc.js';
import { heldStepView, revisedResultOf, workSoFarOf } from '../../../views/held-step.js';
import type { Room } from '../../room.js';
import type { IndexPorts } from '../card-indexes.js';
import { cardsForStep } from '../card-search.js';
import type { AttemptHandle } from './attempt-handle.js';

/** What the cycles before this one have learnt. */
async function missionContext(
  ports: IndexPorts,
  room: Room,
  doc: ChainDoc,
  node: StepNode,
): Promise<Partial<HeldStep>> {
  const place = cycleOf(doc.id);
  const mission = room.ledger.mission(doc.log)?.state;
  if (!place || !mission) return {};
  const { blobs } = room.ledger;
  const terms = kindTermsOf(mission.header);
  const before =
    mission.runningChain === doc.id
      ? startingCheckpoint(mission, blobs)
      : checkpointOf(mission, place.cycle - 1, blobs);
  const checkpoint = before && terms ? afterRechecks(before, acceptedFindings(doc.state, blobs)) : before;
  const query = [mission.header.goal, node.spec.description, ...(checkpoint?.frontier ?? [])].join(' ');
  const lineage = new Set<string>([mission.id]);
  for (const id of lineage) lineage.add(room.ledger.mission(id)?.state.header.from ?? id);
  return {
    ...place,
    ...terms,
    checkpoint,
    cards: await cardsForStep(ports, room, { missions: [...lineage], query }),
  };
}

/** All that is needed to do a step, fetching the long texts among its inputs. A file is fetched when it is saved. */
export async function readHeldStep(ports: IndexPorts, handle: AttemptHandle): Promise<HeldStep> {
  const { room, doc, node, attempt, answers } = handle;
  const { ledger } = room;
  const given = [...inputResults(doc.state, node), revisedResultOf(doc.state, node), workSoFarOf(doc.state, node)];
  const missing = given
    .flatMap((result) => result?.artifacts ?? [])
    .filter((artifact) => !isFileCid(artifact.cid) && !ledger.blobs.has(artifact));
  if (missing.length > 0 && !(await room.submit('fetchBlobs', missing, [ledger.leaderOf(doc.log) as Did])))
    throw new SocietyError('unavailable', "No member in reach has an artifact among the step's inputs.");
  const step = heldStepView(room, doc, node);
  const spanId = attemptSpanId(step.idempotency_key, attempt.grant, attempt.record.started_at);
  return Object.assign(
    step,
    { traceparent: traceparentOf(doc.id, spanId) },
    answers.length > 0 && { answers },
    await missionContext(ports, room, doc, node),
  );
}
