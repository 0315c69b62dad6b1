/** What a chain in which nothing runs is waiting for. It is all worked out from the chain's records, with no clock. */
import type { Did } from '../../identity/did.js';
import type { Swarm } from '../swarm/assignment.js';
import { type Demand, demandOf } from '../swarm/demand.js';
import { askAtBudget, holdOnChain } from './budget.js';
import { missingApproval, openApprovalOf } from './gates.js';
import { costsNothing, type StepNode } from './graph.js';
import { awaitedQuestionOf, missingAnswer } from './questions.js';
import { isDone, isStuck } from './records.js';
import { longestBackoffMs } from './retries.js';
import type { ChainState, Span } from './state.js';
import { type Outlook, type Waiting, waitingOf } from './waiting.js';

/** Ready steps that lack only an agent, and perhaps the end of a backoff. */
export interface Offer {
  readonly demand: Demand;
  readonly steps: readonly string[];
  readonly backoff?: Span;
}

/** Steps that wait for the same thing, under the first of them. */
export interface Stall {
  readonly step_id: string;
  steps: number;
  /** As it is with the leader in reach. Unset if the steps wait for an agent, which depends on who is in the room. */
  readonly waiting?: Waiting;
  /** The same once every approver has been removed, if it differs. */
  readonly ifNoApprover?: Waiting;
  /** For steps that wait for an agent, their place among the chain's offers. */
  readonly offer?: number;
}

/** The IDs of a chain's steps, by what can be done with each. */
export type StepIds = Readonly<Record<'all' | keyof typeof STEP_TESTS, readonly string[]>>;

export const STEP_TESTS = {
  ready: (chain: ChainState, node: StepNode): boolean => chain.isReady(node),
  stuck: (chain: ChainState, node: StepNode): boolean => isStuck(chain.step(node).status),
  skippable: (chain: ChainState, node: StepNode): boolean =>
    isStuck(chain.step(node).status) || awaitedQuestionOf(chain, node) !== undefined,
  open(chain: ChainState, node: StepNode): boolean {
    const { status } = chain.step(node);
    return !chain.finished && !isStuck(status) && !['completed', 'skipped', 'cancelled'].includes(status);
  },
};

/** Whether no attempt runs, and the leader has nothing left to decide or to ask. */
export function isAtRest(chain: ChainState): boolean {
  if (chain.finished || chain.running.size > 0 || chain.due.size > 0) return false;
  if (chain.header.budget && askAtBudget(chain, 0) !== undefined) return false;
  for (const node of chain.readySteps()) {
    const gate = missingApproval(chain, node);
    if (gate && (chain.approvals.get(gate)?.status ?? 'withdrawn') === 'withdrawn') return false;
  }
  return true;
}

/** The time that lies in all of the spans, if there are any. */
export function overlapOf(spans: Iterable<Span>): Span | undefined {
  let overlap: Span | undefined;
  for (const span of spans) {
    const { from, until } = overlap ?? span;
    overlap = { from: Math.max(from, span.from), until: Math.min(until, span.until) };
  }
  return overlap;
}

export const isWithin = (span: Span | undefined, now: number): boolean =>
  span !== undefined && now >= span.from && now < span.until;

export function offersOf(chain: ChainState, leader: Did): Offer[] {
  const isHeld = [false, true].map((isFree) => holdOnChain(chain, isFree) !== undefined);
  const offers = new Map<string, Offer & { steps: string[] }>();
  for (const node of chain.readySteps()) {
    if (isHeld[Number(costsNothing(node))] || missingApproval(chain, node) || missingAnswer(chain, node)) continue;
    const until = chain.step(node).not_before;
    const backoff = until === undefined ? undefined : { from: until - longestBackoffMs(node), until };
    const demand = demandOf(chain, node, leader);
    // The admission is the same for all of a chain's steps, and can be long.
    const key = JSON.stringify([{ ...demand, admission: undefined }, backoff]);
    const offer = offers.get(key) ?? { demand, backoff, steps: [] };
    offers.set(key, offer);
    offer.steps.push(node.id);
  }
  return [...offers.values()];
}

/** The steps that may hold a chain up, and not those that merely wait behind them. */
export function* leadingSteps(chain: ChainState): Generator<StepNode> {
  for (const node of chain.graph.values()) {
    const { status } = chain.step(node);
    if (!isDone(status) && (status !== 'pending' || chain.isReady(node))) yield node;
  }
}

/** An empty room whose leader is in reach, so that all that remains of a step's wait is in its chain. */
function emptyOutlook(chain: ChainState, leader: Did, holdersOf: Swarm['holdersOf']): Outlook {
  const nothing = (): undefined => undefined;
  const swarm = {
    ...{ members: [], holdersOf, scoreOf: () => 0, isLate: () => false },
    ...{ exclusionOf: nothing, roleOf: nothing, failingOf: nothing },
  };
  const [hold, holdIfFree] = [holdOnChain(chain, false), holdOnChain(chain, true)];
  return { swarm, leader, isLeaderLive: true, now: Number.POSITIVE_INFINITY, hold, holdIfFree };
}

export function stallsOf(chain: ChainState, leader: Did, offers: readonly Offer[]): Stall[] {
  const [usual, withNoApprover] = [emptyOutlook(chain, leader, () => [leader]), emptyOutlook(chain, leader, () => [])];
  const offerOf = new Map(offers.flatMap(({ steps }, at) => steps.map((step) => [step, at])));
  const stalls = new Map<string | number, Stall>();
  for (const node of leadingSteps(chain)) {
    const waiting = waitingOf(chain, node, usual);
    if (!waiting || waiting.reason === 'dependencies' || waiting.reason === 'review') continue;
    const offer = waiting.reason === 'no_eligible_agent' ? offerOf.get(node.id) : undefined;
    const known = stalls.get(offer ?? waiting.reason);
    if (known) known.steps++;
    else if (offer !== undefined) stalls.set(offer, { step_id: node.id, steps: 1, offer });
    else {
      const other = waitingOf(chain, node, withNoApprover);
      const ifNoApprover = other?.detail === waiting.detail ? undefined : other;
      stalls.set(waiting.reason, { step_id: node.id, steps: 1, waiting, ifNoApprover });
    }
  }
  return [...stalls.values()];
}

/** The stuck steps that have not asked the approvers whether to be retried. */
export function unaskedEscalations(chain: ChainState): StepNode[] {
  return [...chain.graph.values()].filter((node) => isStuck(chain.step(node).status) && !openApprovalOf(chain, node));
}

export function stepIdsOf(chain: ChainState): StepIds {
  const nodes = [...chain.graph.values()];
  const those = (test: keyof typeof STEP_TESTS): string[] =>
    nodes.filter((node) => STEP_TESTS[test](chain, node)).map(({ id }) => id);
  return {
    all: nodes.map(({ id }) => id),
    ready: those('ready'),
    stuck: those('stuck'),
    skippable: those('skippable'),
    open: those('open'),
  };
}
