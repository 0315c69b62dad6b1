/** The leader's answer to an act on a mission. */

import { type Did, shortDid } from '../../identity/did.js';
import { safeParse } from '../../protocol/codec.js';
import type { IntentOf } from '../../protocol/intents.js';
import type { UpdateProof } from '../../protocol/update-proof.js';
import { answerTo } from '../budget/hold.js';
import { countLateUsage } from '../budget/late-usage.js';
import { renewal } from '../budget/limits.js';
import type { Proposal } from '../chain/decide.js';
import { objectionToAnswer } from '../chain/gates.js';
import type { ChainState } from '../chain/state.js';
import { type Decision, orRefusal, Refused } from '../refusal.js';
import { ONLY, type Texts } from '../tables.js';
import { missionAccount } from './budget.js';
import type { Course, MissionChange } from './records.js';
import { keepRun } from './runs.js';
import type { MissionState } from './state.js';
import { update } from './update.js';
import { windowSchema } from './window.js';

export interface Roles {
  readonly leader: Did;
  /** The keys that hold the role now. */
  readonly approvers: readonly Did[];
}

function answerRequest(
  mission: MissionState,
  chain: ChainState | undefined,
  { id, by, intent }: Proposal<IntentOf<'approve' | 'deny'>>,
  approvers: readonly Did[],
): MissionChange[] {
  const objection = objectionToAnswer(mission, approvers, by, intent.approval, mission.requests);
  if (objection) throw objection;
  const { answered, denial } = answerTo(mission, { id, by, intent });
  const effect: Partial<Course> = denial
    ? { ending: { status: 'completed', reason: denial } }
    : renewal(missionAccount(mission, chain));
  return [answered, mission.steer({ request: undefined, ...effect })];
}

function steer(mission: MissionState, { by, intent }: Proposal): MissionChange[] {
  switch (intent.type) {
    case 'pause':
      return [mission.steer({ paused_by: by })];
    case 'resume':
      return [mission.steer({ paused_by: undefined })];
    case 'complete':
      return [
        mission.steer({ ending: { status: 'completed', reason: intent.reason || `it was ended by ${shortDid(by)}` } }),
      ];
    case 'window': {
      const data = safeParse(windowSchema, intent.window).data;
      if (!data && intent.window !== undefined)
        throw new Refused('invalid_input', 'The leader cannot read this time window.');
      return [{ table: 'window', key: ONLY, value: data }, mission.steer({ hours: undefined })];
    }
    default:
      throw new Refused('invalid_input', `A ${intent.type} is for a chain, and ${mission.id} is a mission.`);
  }
}

/** Why an act is refused whatever its blobs hold, so that they need not be fetched. */
export function objectionToSteering(
  mission: MissionState,
  { by, intent }: Proposal,
  { leader, approvers }: Roles,
): Refused | undefined {
  const isAnswer = intent.type === 'approve' || intent.type === 'deny';
  if (!isAnswer && by !== leader && !approvers.includes(by)) {
    return new Refused(
      'not_authorized',
      `Only the leader or an approver of ${mission.id} may steer it. Ask ${shortDid(leader)}.`,
    );
  }
  const { ending } = mission.course;
  if (ending && !(intent.type === 'run' && mission.runKeys.has(intent.key))) {
    return new Refused(
      'invalid_state',
      `${mission.id} has already ended: ${ending.reason}. Start a new mission from its checkpoint.`,
    );
  }
  if ((intent.type !== 'run' && intent.type !== 'update') || mission.takesRunsAndUpdates) return undefined;
  return new Refused(
    'invalid_state',
    `${mission.id} was created by an earlier release, and members who still run that would miss the ${intent.type}. ` +
      `Complete it, and carry on in a new one: society-node mission create --from ${mission.id}`,
  );
}

/** `chain` is that of the cycle which the act names, or else of the running one, if there is one. */
export function decideOnMission(
  mission: MissionState,
  chain: ChainState | undefined,
  proposal: Proposal,
  roles: Roles,
  { texts, proof, now }: { texts: Texts; proof: UpdateProof; now: number },
): Decision<MissionChange> {
  const { intent } = proposal;
  return orRefusal(() => {
    if (intent.type === 'usage') return { changes: [countLateUsage(mission.late, chain, { ...proposal, intent })] };
    const objection = objectionToSteering(mission, proposal, roles);
    if (objection) throw objection;
    switch (intent.type) {
      case 'approve':
      case 'deny':
        return { changes: answerRequest(mission, chain, { ...proposal, intent }, roles.approvers) };
      case 'run':
        return { changes: mission.runKeys.has(intent.key) ? [] : keepRun(mission, { ...proposal, intent }, texts) };
      case 'update':
        return { changes: update(mission, { ...proposal, intent }, { ...roles, texts, proof, now }) };
      default:
        return { changes: steer(mission, proposal) };
    }
  });
}
