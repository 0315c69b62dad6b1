/** Who gets a step. */

import { type Did, shortDid } from '../../identity/did.js';
import type { StandingClaim } from '../../protocol/claim.js';
import type { Moment } from '../chain/draft.js';
import { missingApproval } from '../chain/gates.js';
import type { StepNode } from '../chain/graph.js';
import { missingAnswer } from '../chain/questions.js';
import { backoffLeftMs } from '../chain/retries.js';
import type { ChainState } from '../chain/state.js';
import { Refused } from '../refusal.js';
import { type Applicant, askingByName, missingCapabilities, objectionTo, type Reputations } from './eligibility.js';
import { type Failing, isDueForProbe, isFailingAt, wouldRiskLastAttempt } from './failing.js';
import { isNeededAsReviewer } from './reviewers.js';
import { type Role, roleFor } from './roles.js';
import { ofOtherVendors } from './vendors.js';

/** Large enough to break a tie between reliable agents, and too small to favour one that keeps failing. */
const ROLE_BONUS = 0.25;
/** How many open steps a claim by hand looks through for one that suits the agent's role. */
const ROLE_LOOKAHEAD = 16;

export interface Member extends Applicant {
  /** It runs a worker, or has lately asked for steps by hand. */
  readonly takesSteps: boolean;
  /** The share of its worker slots in use at its last beat, if it had one free. */
  readonly load?: number;
  /** Set at its daily limit of steps: when it can work again. */
  readonly cappedUntil?: number;
  /** Those of its release. */
  readonly features?: readonly string[];
  readonly hasWorker: boolean;
  /** It held a step at its last beat. */
  readonly hasAttempt: boolean;
}

/** What the rules need to know about the room's agents, for one chain. */
export interface Swarm extends Reputations {
  /** The live agents, this node included, that may take part. */
  readonly members: readonly Member[];
  /** Those who would be among them, but for a feature that the log requires and they lack. */
  readonly outdated?: readonly Member[];
  /** Why an agent may not take part, if it may not. */
  exclusionOf(agent: Did): string | undefined;
  /** Who holds these keys' roles now, after removals and replacements. */
  holdersOf(dids: readonly Did[]): readonly Did[];
  roleOf(agent: Did): Role | undefined;
  isLate(agent: Did): boolean;
  failingOf(agent: Did): Failing | undefined;
}

/** A worker with room for another step. */
export interface Candidate extends Applicant {
  /** Unset while it is in transit. Without waiting for it, steps would go to whichever agent is nearest to the leader. */
  readonly claim: StandingClaim | undefined;
  /** The share of its slots in use, in [0, 1). */
  readonly load: number;
  /** It has just delivered a step of this chain. */
  readonly isContinuing: boolean;
}

/** A ready step can still be held up by its backoff, its gate or its question. */
export function isGrantable(chain: ChainState, node: StepNode, now: number): boolean {
  return (
    backoffLeftMs(node, chain.step(node).not_before, now) === 0 &&
    !missingApproval(chain, node) &&
    !missingAnswer(chain, node)
  );
}

/** A revision or an answer is kept for its author, for as long as the author is there to take it. */
export function reviserOf(chain: ChainState, node: StepNode, swarm: Swarm): Did | undefined {
  const last = chain.lastAttempt(node);
  if (last?.outcome !== 'revision_requested' && last?.outcome !== 'needs_input') return undefined;
  const author = swarm.members.find(({ did, takesSteps }) => did === last.agent && takesSteps);
  return author && !objectionTo(chain, node, author, swarm) ? author.did : undefined;
}

/** Whether a step can wait for this agent, busy or free, in the expectation that it will take it and do it. */
function isDependable(chain: ChainState, node: StepNode, member: Member, swarm: Swarm): boolean {
  const { did, takesSteps, hasWorker, cappedUntil } = member;
  const last = chain.lastAttempt(node);
  const hasJustFailed = last?.agent === did && last.outcome === 'failed';
  const isAtRisk = isFailingAt(node, swarm.failingOf(did)) || wouldRiskLastAttempt(chain, node, did);
  return takesSteps && hasWorker && cappedUntil === undefined && !swarm.isLate(did) && !hasJustFailed && !isAtRisk;
}

function mayTake(
  chain: ChainState,
  node: StepNode,
  agent: Applicant,
  swarm: Swarm,
  pool: readonly Applicant[],
): boolean {
  if (objectionTo(chain, node, agent, swarm)) return false;
  const reviser = reviserOf(chain, node, swarm);
  if (reviser) return reviser === agent.did;
  const canStandIn = (other: Member): boolean =>
    isDependable(chain, node, other, swarm) && mayTake(chain, node, other, swarm, pool);
  return (
    !isNeededAsReviewer(chain, node, agent.did, pool, swarm) &&
    !ofOtherVendors(chain, node, agent, swarm.members).some(canStandIn)
  );
}

/**
 * Another agent, busy or free, for which the step should wait because this one is failing or would risk the step's last
 * attempt. The other always has a strictly lower risk, so two agents never wait for each other, and a lone agent waits
 * for nobody.
 */
export function healthierThan(
  chain: ChainState,
  node: StepNode,
  { did, load = 0 }: Pick<Member, 'did' | 'load'>,
  swarm: Swarm,
  now: number,
): Did | undefined {
  const riskOf = (agent: Did): number =>
    2 * Number(isFailingAt(node, swarm.failingOf(agent))) + Number(wouldRiskLastAttempt(chain, node, agent));
  const risk = riskOf(did);
  if (risk === 0) return undefined;
  const failing = swarm.failingOf(did);
  if (failing && load === 0 && isDueForProbe(chain, node, failing, now)) return undefined;

  // An agent that works by hand may have left for good, unless it holds a step.
  const willAsk = ({ hasWorker, hasAttempt }: Member): boolean => hasWorker || hasAttempt;
  const working = swarm.members.filter(({ takesSteps }) => takesSteps);
  return working.find(
    (other) =>
      willAsk(other) &&
      !swarm.isLate(other.did) &&
      riskOf(other.did) < risk &&
      mayTake(chain, node, other, swarm, working),
  )?.did;
}

/**
 * Ranks an agent for a step: the mean of its overall reputation and its reputation for the step's capabilities, plus a
 * bonus for a matching role, minus its load. To refill the slot that it has just freed adds nothing to its load.
 */
function rankOf(node: StepNode, { did, load, isContinuing }: Candidate, swarm: Swarm): number {
  const needed = node.spec.requirements?.capabilities ?? [];
  const overall = swarm.scoreOf(did);
  const record = needed.reduce((sum, capability) => sum + swarm.scoreOf(did, capability), 0) / needed.length;
  const bonus = swarm.roleOf(did) === roleFor(node.spec) ? ROLE_BONUS : 0;
  return (overall + (needed.length > 0 ? record : overall)) / 2 + bonus - (isContinuing ? 0 : load);
}

/** Agents with late heartbeats rank last, and just above them the agent whose attempt is being retried. */
function chooseAgent<C extends Candidate>(
  chain: ChainState,
  node: StepNode,
  candidates: readonly C[],
  swarm: Swarm,
  now: number,
): C | undefined {
  const last = chain.lastAttempt(node);
  const tried = last?.outcome === 'accepted' || last?.outcome === 'withdrawn' ? undefined : last?.agent;
  const pool = node.group.length > 0 ? swarm.members.filter(({ takesSteps }) => takesSteps) : [];
  const penaltyOf = ({ did }: Candidate): number => 2 * Number(swarm.isLate(did)) + Number(did === tried);
  return candidates
    .map((agent) => ({ agent, penalty: penaltyOf(agent), rank: rankOf(node, agent, swarm) }))
    .sort(
      (a, b) => a.penalty - b.penalty || b.rank - a.rank || Number(b.agent.isContinuing) - Number(a.agent.isContinuing),
    )
    .find(({ agent }) => mayTake(chain, node, agent, swarm, pool) && !healthierThan(chain, node, agent, swarm, now))
    ?.agent;
}

/** Untried steps with the same requirements, reviews and retries suit the same agents. */
function areAlike(chain: ChainState, a: StepNode, b: StepNode): boolean {
  const isPlain = (node: StepNode): boolean => node.subjects.length === 0 && chain.step(node).grant === 0;
  const haveSameReviews =
    a.reviews.length === b.reviews.length && a.reviews.every((review, at) => review === b.reviews[at]);
  return isPlain(a) && isPlain(b) && haveSameReviews && a.spec.max_retries === b.spec.max_retries;
}

/** Pairs ready steps with standing claims. The caller makes each grant before it takes the next pair. */
export function* assignments<C extends Candidate>(
  chain: ChainState,
  candidates: () => readonly C[],
  swarm: Swarm,
  now: number,
  isHeldBack: (node: StepNode) => boolean,
): Generator<{ node: StepNode; agent: C; claim: StandingClaim }> {
  for (const steps of [...chain.ready.values()]) {
    let able: readonly C[] | undefined;
    let unplaced: StepNode | undefined;
    for (const node of steps) {
      if (isHeldBack(node)) break;
      able ??= candidates().filter(({ capabilities }) => missingCapabilities(node, capabilities).length === 0);
      if (able.length === 0) break;
      if ((unplaced && areAlike(chain, unplaced, node)) || !isGrantable(chain, node, now)) continue;
      const agent = chooseAgent(chain, node, able, swarm, now);
      unplaced = agent?.claim ? undefined : node;
      if (!agent?.claim) continue;
      yield { node, agent, claim: agent.claim };
      able = undefined;
    }
  }
}

/** The steps that an agent who asked now could be given. */
export function* stepsOpenTo(
  chain: ChainState,
  agent: Applicant,
  swarm: Swarm,
  { leader, now }: Pick<Moment, 'leader' | 'now'>,
): Generator<StepNode> {
  // An agent that claims by hand looks idle until it first asks, so every member but an idle leader counts as a
  // possible reviewer.
  const others = swarm.members.filter(({ did, takesSteps }) => did !== agent.did && (takesSteps || did !== leader));
  const pool = [agent, ...others];
  const working = [agent, ...others.filter(({ takesSteps }) => takesSteps)];
  for (const steps of chain.ready.values()) {
    for (const node of steps) {
      if (missingCapabilities(node, agent.capabilities).length > 0) break;
      if (!isGrantable(chain, node, now) || healthierThan(chain, node, agent, swarm, now)) continue;
      if ([pool, working].some((agents) => mayTake(chain, node, agent, swarm, agents))) yield node;
    }
  }
}

function requireClaimable(chain: ChainState, node: StepNode, agent: Applicant, swarm: Swarm, now: number): void {
  const step = chain.step(node);
  const name = `"${node.id}"`;
  if (node.form !== 'agent') throw new Refused('not_eligible', `${name} is run by its leader, and no agent takes it.`);
  if (step.status !== 'pending') {
    throw new Refused('step_taken', `${name} is ${step.status}${step.agent ? `, by ${shortDid(step.agent)}` : ''}.`);
  }
  const objection = objectionTo(chain, node, agent, swarm);
  if (objection) throw new Refused('not_eligible', `${name} ${objection}.`);
  const question = missingAnswer(chain, node);
  if (question) throw new Refused('not_ready', `${name} waits for an answer: ${question}.`);
  const reviser = reviserOf(chain, node, swarm);
  if (reviser && reviser !== agent.did) {
    throw new Refused(
      'not_eligible',
      `${name} has gone back to its author, ${shortDid(reviser)}, for revision or with an answer.`,
    );
  }
  const [unmet] = chain.unmetNeeds(node);
  if (unmet) throw new Refused('not_ready', `${name} waits for "${unmet.id}".`);
  if (!chain.isReady(node)) throw new Refused('not_ready', `${name} waits for its turn, or for its leader's decision.`);
  const approval = missingApproval(chain, node);
  if (approval) throw new Refused('not_ready', `${name} waits for approval: ${approval}.`);
  const backoff = backoffLeftMs(node, step.not_before, now);
  if (backoff > 0) throw new Refused('not_ready', `${name} can be retried in ${backoff} ms.`);
}

/** The step for a claim made by hand. One that names its step gets it even if that leaves a review short of agents. */
export function chooseStep(
  chain: ChainState,
  agent: Applicant,
  swarm: Swarm,
  moment: Moment,
  { wanted, except = [] }: { wanted?: StepNode; except?: readonly string[] },
): StepNode {
  if (wanted) {
    requireClaimable(chain, wanted, askingByName(wanted, agent), swarm, moment.now);
    return wanted;
  }
  const role = swarm.roleOf(agent.did);
  const open: StepNode[] = [];
  for (const node of stepsOpenTo(chain, agent, swarm, moment)) {
    if (except.includes(node.id)) continue;
    if (!role || roleFor(node.spec) === role) return node;
    if (open.push(node) === ROLE_LOOKAHEAD) break;
  }
  if (open[0]) return open[0];
  throw new Refused('not_ready', `${chain.id} has no step for this agent just now.`);
}
