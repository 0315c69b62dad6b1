/** Says what an act would come to, by putting it to the leader's own rules and keeping nothing of their answer. */
import { SocietyError } from '../../../errors.js';
import type { Did } from '../../../identity/did.js';
import type { Controls, Permission } from '../../../operations/steering.js';
import type { Hash } from '../../../protocol/codec.js';
import { MAIN_DOC } from '../../../protocol/ids.js';
import type { Intent } from '../../../protocol/intents.js';
import { isEntitled } from '../../../rules/abandonment.js';
import { decide } from '../../../rules/chain/decide.js';
import type { Moment } from '../../../rules/chain/draft.js';
import type { StepNode } from '../../../rules/chain/graph.js';
import type { ChainChange } from '../../../rules/chain/records.js';
import type { ChainState } from '../../../rules/chain/state.js';
import { offlineLeader, RECOVERING } from '../../../rules/chain/waiting.js';
import { type Decision, Refused } from '../../../rules/refusal.js';
import { swarmFor } from '../../../rules/swarm/team.js';
import { attemptsView } from '../../../views/attempts.js';
import { holdOf, isMajorityInReach, lackOfMajority } from '../../../views/chain.js';
import { scratchOf, skipPreview } from '../../../views/skip-preview.js';
import { type Calls, requireChain, type Service } from '../service.js';
import type { Place } from '../work/open-steps.js';

type Objection = { code: string; message: string } | undefined;

const NO_ACT = '' as Hash;

const permissionOf = (objection: Objection): Permission =>
  objection ? { allowed: false, code: objection.code, reason: objection.message } : { allowed: true };

function requireStep({ id, graph }: ChainState, stepId: string): StepNode {
  const step = graph.get(stepId);
  if (!step) throw new SocietyError('not_found', `${id} has no step "${stepId}".`);
  return step;
}

function momentOf({ clock }: Service, { room, doc }: Place): Moment {
  const leader = room.ledger.leaderOf(doc.log) as Did;
  return { leader, now: Math.floor(clock.now()), jitter: 0, hold: (isFree) => holdOf(room, doc, isFree)?.detail };
}

function tryOut(node: Service, place: Place, intent: Intent, chain = place.doc.state): Decision<ChainChange> {
  const { room, doc } = place;
  const refuse = (message: string) => ({ changes: [], refusal: new Refused('invalid_state', message) });
  const abandonment = room.ledger.abandonments.of(doc.log);
  if (abandonment) return refuse(`${doc.log} was ${abandonment.reason}`);
  const mission = room.ledger.mission(doc.log)?.state;
  if (mission && mission.runningChain !== doc.id) return refuse(`${doc.id} is a cycle that has ended.`);
  const moment = momentOf(node, place);
  const swarm = swarmFor(room.presence, chain, moment.leader);
  return decide(chain, { id: NO_ACT, by: node.self.did, intent }, swarm, moment);
}

/** For the acts that are not queued while the leader is away. */
function outOfReach({ room, doc: { log } }: Place): Objection {
  if (room.ledger.showsRecovering(log)) return { code: 'unavailable', message: RECOVERING.detail };
  const leader = room.ledger.leaderOf(log) as Did;
  const waiting = lackOfMajority(room, log) ?? (room.presence.isLive(leader) ? undefined : offlineLeader(leader));
  return waiting && { code: 'leader_offline', message: waiting.detail };
}

function stepControls(node: Service, place: Place, step: StepNode): Controls['step'] {
  const chain = place.doc.state;
  const { boot, settings } = node.self;
  const objectionTo = (intent: Intent): Objection => tryOut(node, place, intent).refusal ?? outOfReach(place);
  const { grant, status } = chain.step(step);
  const claim = { type: 'claim', step: step.id, capabilities: settings.capabilities, boot, standing: false } as const;

  const name =
    step.form === 'signal' && status === 'pending' && chain.hasStarted(step) ? step.spec.wait_for : undefined;
  const key = `signal-${chain.decisionAt(step, 'start')?.signal}-from-a-person`;
  return {
    claim: permissionOf(objectionTo(claim) ?? node.byHand.objectionToClaim(place, step.id) ?? node.slots.refusal),
    retry: permissionOf(objectionTo({ type: 'retry', step: step.id, grant })),
    skip: permissionOf(objectionTo({ type: 'skip', step: step.id, grant })),
    signal:
      name === undefined
        ? undefined
        : { ...permissionOf(tryOut(node, place, { type: 'signal', name, key }).refusal), name, key },
  };
}

function objectionToAbandoning({ room, doc }: Place, forRoom: boolean): Objection {
  const { finished, isAbandoned, abandonment } = doc.state;
  const refuse = (message: string): Objection => ({ code: 'invalid_state', message });
  if (doc.name !== MAIN_DOC) return { code: 'invalid_input', message: 'A cycle goes with its mission.' };
  if (finished && !(isAbandoned && forRoom && !abandonment?.isForRoom)) return refuse('It has already ended.');
  return isMajorityInReach(room, doc.log) ? refuse('Its leader, or most of its voters, are in reach.') : undefined;
}

export const steeringCalls = {
  async getControls(node, { chain_id, step_id }) {
    const place = await requireChain(node, chain_id);
    const chain = place.doc.state;
    const for_room = isEntitled(place.room.standing, node.self.did, chain.charter.approvers);
    return {
      cancel: permissionOf(tryOut(node, place, { type: 'cancel' }).refusal ?? outOfReach(place)),
      rerun: permissionOf(chain.finished ? undefined : { code: 'invalid_state', message: 'It is still running.' }),
      abandon: { ...permissionOf(objectionToAbandoning(place, for_room)), for_room },
      step: step_id === undefined ? undefined : stepControls(node, place, requireStep(chain, step_id)),
    };
  },

  async previewSkip(node, { chain_id, step_id }) {
    const place = await requireChain(node, chain_id);
    const { state } = place.doc;
    const { grant } = state.step(requireStep(state, step_id));
    const scratch = scratchOf(place.room, place.doc);
    const { changes, refusal } = tryOut(node, place, { type: 'skip', step: step_id, grant }, scratch.chain);
    if (refusal) throw new SocietyError(refusal.code, refusal.message);
    return skipPreview(scratch, step_id, changes, momentOf(node, place));
  },

  async listAttempts(node, { chain_id, step_id, maxMemoBytes }) {
    const { room, doc } = await requireChain(node, chain_id);
    return attemptsView(room.ledger.blobs, doc.state, requireStep(doc.state, step_id), maxMemoBytes);
  },
} satisfies Partial<Calls>;
