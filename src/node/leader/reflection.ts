/** Asks this node's planner about a mission's last cycle. */
import { messageOf } from '../../errors.js';
import type { Did } from '../../identity/did.js';
import { checkpointOf } from '../../rules/mission/checkpoint.js';
import { failedReflection, type Reflection } from '../../rules/mission/reflection.js';
import type { MissionState } from '../../rules/mission/state.js';
import type { LedgerView } from '../log/ledger.js';
import type { Planner, ReflectionRequest } from '../ports/planner.js';
import type { Roster } from '../shared/roster.js';

function requestFor({ ledger, roster }: Sources, mission: MissionState, cycle: number): ReflectionRequest {
  const { goal, team, allow_self_review, plan } = mission.header;
  const { gates } = mission.charter;
  const chain = ledger.chain(mission.chainOf(cycle))?.state;
  // A step with children only sums them up, unless it failed or was skipped before it had any.
  const nodes = [...(chain?.graph.values() ?? [])].filter(
    (node) => node.form === 'agent' || !chain?.childrenOf(node).length,
  );
  const steps = nodes.map((node) => {
    const { status = 'pending', reason } = chain?.step(node) ?? {};
    const result = status === 'completed' ? chain?.resultOf(node) : undefined;
    const memo = result && (result.memo || (result.output ?? ''));
    return {
      step_id: node.id,
      description: node.spec.description,
      status,
      memo: memo && ledger.blobs.text(memo),
      reason,
    };
  });
  return {
    goal,
    // A log's first commit fixes the features that its members need, so a later plan can use no more.
    isPlain: !mission.takesRunsAndUpdates,
    agents: roster.swarmOf(ledger.leaderOf(mission.id) as Did, team).members,
    allowSelfReview: allow_self_review,
    ...(mission.header.workspace && { hasRepository: true }),
    actions: Array.isArray(gates) ? gates : [],
    learnt: checkpointOf(mission, cycle, ledger.blobs),
    cycle,
    firstPlan: JSON.parse(ledger.blobs.text(plan)),
    steps,
  };
}

interface Sources {
  readonly ledger: LedgerView;
  readonly roster: Roster;
}

/** A planner is the operator's code or a model, so whatever it throws is a failed reflection and no bug of the node's. */
export async function reflect(
  planner: Planner | undefined,
  sources: Sources,
  mission: MissionState,
  signal: AbortSignal,
): Promise<Reflection> {
  if (!planner) return failedReflection('the leader was started with no model or command.');
  try {
    return await planner.reflect(requestFor(sources, mission, mission.course.cycle), signal);
  } catch (error) {
    signal.throwIfAborted();
    return failedReflection(messageOf(error));
  }
}
