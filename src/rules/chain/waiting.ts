/** Why a step is not moving. Each node works this out for itself, since it depends on who is in reach. */

import { formatDuration } from '../../duration.js';
import { type Did, shortDid } from '../../identity/did.js';
import { healthierThan, reviserOf, type Swarm } from '../swarm/assignment.js';
import { cappedWaiting } from '../swarm/capped.js';
import { RUN_ONLY } from '../swarm/commands.js';
import { askingByName, objectionTo } from '../swarm/eligibility.js';
import { isFailingAt } from '../swarm/failing.js';
import { mustUpgrade } from '../swarm/features.js';
import { missingApproval, NO_APPROVER, openApprovalOf } from './gates.js';
import { costsNothing, isJudge, type StepNode } from './graph.js';
import { awaitedQuestionOf } from './questions.js';
import { isDone, isHeld, isSettled, isStuck, isUnderReview } from './records.js';
import { backoffLeftMs, brief } from './retries.js';
import type { ChainState } from './state.js';

const NAMES_SHOWN = 3;

export interface Waiting {
  readonly reason:
    | 'dependencies'
    | 'review'
    | 'approval'
    | 'question'
    | 'deciding'
    | 'signal'
    | 'sleep'
    | 'backoff'
    | 'escalated'
    | 'chain_failed'
    | 'paused'
    | 'budget'
    | 'budget_renewal'
    | 'recovering'
    | 'no_majority'
    | 'set_aside'
    | 'leader_offline'
    | 'daily_limit'
    | 'no_eligible_agent'
    | 'no_healthy_agent'
    | 'no_free_agent';
  readonly detail: string;
}

export interface Outlook {
  readonly swarm: Swarm;
  readonly leader: Did;
  readonly isLeaderLive: boolean;
  readonly now: number;
  /** Something beyond the chain that keeps all of it from being granted. */
  readonly hold?: Waiting;
  /** The same for a step that is free. */
  readonly holdIfFree?: Waiting;
}

function listOf(steps: readonly StepNode[]): string {
  const names = steps.slice(0, NAMES_SHOWN).map(({ id }) => `"${id}"`);
  return steps.length > NAMES_SHOWN ? `${names.join(', ')} and ${steps.length - NAMES_SHOWN} more` : names.join(', ');
}

export const RECOVERING: Waiting = {
  reason: 'recovering',
  detail:
    'This node was restored, copied or repaired, and waits for members to return any later work. ' +
    'If none will come back, run: society-node recover --alone',
};

export function offlineLeader(leader: Did): Waiting {
  return {
    reason: 'leader_offline',
    detail: `The leader, ${shortDid(leader)}, is out of reach. Results wait for its return. If it is gone for good, abandon the work.`,
  };
}

function forPerson(chain: ChainState, node: StepNode, swarm: Swarm): Waiting {
  const request = swarm.holdersOf(chain.charter.approvers).length > 0 && openApprovalOf(chain, node);
  const remedy = request ? `To retry it: society-node approve ${request}` : 'Retry it or skip it.';
  return { reason: 'escalated', detail: `It ${chain.step(node).reason}. ${remedy}` };
}

function forApproval(chain: ChainState, id: string, swarm: Swarm): Waiting {
  const action = chain.approvals.get(id)?.action ?? 'the step';
  if (swarm.holdersOf(chain.charter.approvers).length === 0)
    return { reason: 'approval', detail: `The action ${action} needs approval. ${NO_APPROVER}` };
  return { reason: 'approval', detail: `The action ${action} needs approval: society-node approve ${id}` };
}

/** The command comes first, since a display may cut the line short. */
function forAnswer(chain: ChainState, id: string, swarm: Swarm): Waiting {
  const { question = '', choices } = chain.questions.get(id) ?? {};
  const asked = brief(choices ? `${question} (${choices.join(' / ')})` : question).replace(/\s+/g, ' ');
  if (swarm.holdersOf(chain.charter.approvers).length === 0)
    return { reason: 'question', detail: `It needs an answer. ${NO_APPROVER}. It asks: ${asked}` };
  return { reason: 'question', detail: `It needs an answer (society-node answer ${id} TEXT) to: ${asked}` };
}

function forAgent(chain: ChainState, node: StepNode, swarm: Swarm, now: number): Waiting {
  const reviser = reviserOf(chain, node, swarm);
  const task = chain.lastAttempt(node)?.outcome === 'needs_input' ? 'go on with the answer' : 'revise it';
  if (reviser) return { reason: 'no_free_agent', detail: `Waits for its author, ${shortDid(reviser)}, to ${task}.` };

  const working = swarm.members.filter(({ takesSteps }) => takesSteps);
  const eligible = working.filter((agent) => !objectionTo(chain, node, agent, swarm));
  for (const agent of eligible) {
    const healthier = healthierThan(chain, node, agent, swarm, now);
    if (!healthier) continue;
    const fault = isFailingAt(node, swarm.failingOf(agent.did))
      ? 'keeps failing'
      : 'has failed this step, which has one attempt left';
    return {
      reason: 'no_healthy_agent',
      detail: `Waits for ${shortDid(healthier)} to be free, because ${shortDid(agent.did)} ${fault}.`,
    };
  }
  if (eligible.length > 0) {
    return { reason: 'no_free_agent', detail: 'Ready for the next eligible agent that is free.' };
  }
  const capped = cappedWaiting(chain, node, swarm);
  if (capped) return capped;
  const outdated = swarm.outdated?.find((agent) => agent.takesSteps && !objectionTo(chain, node, agent, swarm));
  if (outdated) {
    const detail = `No agent in the room can take it. ${mustUpgrade(outdated, chain.charter.requires)}`;
    return { reason: 'no_eligible_agent', detail };
  }
  const agents = working.filter(({ capabilities }) => node.spec.run !== undefined || !capabilities.includes(RUN_ONLY));
  const asked = agents.length > 0 ? agents : swarm.members.filter(({ takesSteps }) => !takesSteps);
  const objections = new Set(asked.flatMap((agent) => objectionTo(chain, node, agent, swarm) ?? []));
  const why = [...objections].slice(0, NAMES_SHOWN).join('; it ');
  const byHand = swarm.members.filter(
    (agent) => !agent.takesSteps && !objectionTo(chain, node, askingByName(node, agent), swarm),
  );
  const who = byHand.slice(0, NAMES_SHOWN).map(({ did }) => shortDid(did));
  const detail =
    objections.size === 0
      ? 'No agent in the room is taking steps. Start one with --exec, or claim the step by hand.'
      : who.length > 0
        ? `It waits to be claimed by hand, which ${who.join(' or ')} may do. For the others, it ${why}.`
        : `No agent in the room can take it. It ${why}. Add an agent that can.`;
  return { reason: 'no_eligible_agent', detail };
}

function forReviews(chain: ChainState, node: StepNode): Waiting {
  const isAwaited = (other: StepNode): boolean => {
    const { status } = chain.step(other);
    return isJudge(other) && !isDone(status) && status !== 'submitted';
  };
  const own = node.reviews.filter(isAwaited);
  return {
    reason: 'review',
    detail: `Waits for the verdict of ${listOf(own.length > 0 ? own : node.group.filter(isAwaited))}.`,
  };
}

function forOtherSteps(chain: ChainState, node: StepNode): string | undefined {
  const children = chain.childrenOf(node);
  const open = children.filter((child) => !isSettled(chain.step(child)));
  if (open.length > 0)
    return `Waits for ${listOf(open)}. ${children.length - open.length} of ${children.length} are done.`;
  if (chain.step(node).status !== 'pending' || chain.isReady(node)) return undefined;
  const unmet = chain.unmetNeeds(node);
  if (unmet.length > 0) return `Waits for ${listOf(unmet)}.`;
  if (chain.hasItsTurn(node)) return undefined;
  return `Waits for an earlier item to end, since max_parallel is ${node.parent?.spec.max_parallel}.`;
}

function forSignalOrTime(chain: ChainState, node: StepNode, now: number): Waiting {
  const until = chain.timed.get(node)?.until;
  const left = until === undefined ? undefined : formatDuration(Math.max(0, Math.ceil((until - now) / 1_000) * 1_000));
  if (node.form === 'sleep') return { reason: 'sleep', detail: `Sleeps for another ${left}.` };
  const name = node.spec.wait_for ?? '';
  const command = `society-node chain signal ${chain.id} ${/^\w[\w.:-]*$/.test(name) ? name : 'NAME'}`;
  return {
    reason: 'signal',
    detail: `Waits for the signal "${name}"${left ? ` for another ${left}` : ''}: ${command}`,
  };
}

export function waitingOf(
  chain: ChainState,
  node: StepNode,
  { swarm, leader, isLeaderLive, now, hold, holdIfFree }: Outlook,
): Waiting | undefined {
  const step = chain.step(node);
  if (isSettled(step) || chain.progress.status === 'cancelled') return undefined;
  if (isStuck(step.status)) {
    return chain.finished ? undefined : forPerson(chain, node, swarm);
  }
  const others = forOtherSteps(chain, node);
  if (others) return { reason: 'dependencies', detail: others };
  if (chain.finished)
    return { reason: 'chain_failed', detail: 'The chain failed. Retry or skip its failed step to go on.' };
  if (isUnderReview(step.status)) return forReviews(chain, node);
  if (hold === RECOVERING) return hold;
  if (!isLeaderLive) return offlineLeader(leader);
  if (chain.due.has(node)) return holdIfFree ?? { reason: 'deciding', detail: 'Waits for the leader to decide on it.' };
  if (node.form !== 'agent') return forSignalOrTime(chain, node, now);

  const approval = isHeld(step.status) ? openApprovalOf(chain, node) : missingApproval(chain, node);
  if (approval) return forApproval(chain, approval, swarm);
  const question = awaitedQuestionOf(chain, node);
  if (question) return forAnswer(chain, question, swarm);
  if (isHeld(step.status)) return undefined;
  const held = costsNothing(node) ? holdIfFree : hold;
  if (held) return held;

  if (backoffLeftMs(node, step.not_before, now) > 0) {
    return { reason: 'backoff', detail: `Will be retried shortly, after: ${chain.lastAttempt(node)?.detail}` };
  }
  return forAgent(chain, node, swarm, now);
}
