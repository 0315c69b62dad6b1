/** An agent whose attempts keep failing is backed off, and does not use up a step's retries while another could do it. */
import type { Did } from '../../identity/did.js';
import type { StepNode } from '../chain/graph.js';
import { STEP_DEFAULTS } from '../chain/plan.js';
import type { AttemptOutcome } from '../chain/records.js';
import type { ChainState } from '../chain/state.js';
import type { Evidence } from './reputation.js';

const FAILING_AFTER = 2;
const FIRST_BACKOFF_MS = 10_000;
const LONGEST_BACKOFF_MS = 60_000;
/** Failures expire, so that an agent which is given no more steps is not marked as failing for ever. */
const FORGOTTEN_AFTER_MS = 600_000;

/** An agent's latest attempts in one run of its process, all of which failed. */
export interface Streak {
  readonly boot: string;
  readonly failures: number;
  /** The capabilities that all the failed steps required. */
  readonly capabilities: readonly string[];
  /** When the latest attempt ended. */
  readonly at: number;
}

export interface Failing extends Pick<Streak, 'failures' | 'capabilities'> {
  readonly backedOffUntil: number;
}

const isFailure = (outcome: AttemptOutcome): boolean => outcome === 'failed' || outcome === 'timed_out';

/** Any delivery ends a streak. An outcome from before the latest, as when an old log is synced, changes nothing. */
export function streakAfter(
  streak: Streak | undefined,
  boot: string,
  { outcome, capabilities, time: at }: Evidence,
  now: number,
): Streak | undefined {
  if (streak && at < streak.at && streak.at <= now) return streak;
  if (outcome === 'submitted' || outcome === 'accepted') return { boot, failures: 0, capabilities, at };
  if (!isFailure(outcome)) return streak;
  const goesOn = streak?.boot === boot && streak.failures > 0 && at - streak.at < FORGOTTEN_AFTER_MS;
  if (!goesOn) return { boot, failures: 1, capabilities, at };
  const shared = streak.capabilities.filter((capability) => capabilities.includes(capability));
  return { boot, failures: streak.failures + 1, capabilities: shared, at };
}

/**
 * `boot` is the agent's current boot ID. A restart clears its failures, since that is how a broken command is fixed.
 */
export function failingOf(streak: Streak | undefined, boot: string, now: number): Failing | undefined {
  if (streak?.boot !== boot || streak.failures < FAILING_AFTER) return undefined;
  if (now < streak.at || now - streak.at >= FORGOTTEN_AFTER_MS) return undefined;
  const backoffMs = Math.min(LONGEST_BACKOFF_MS, FIRST_BACKOFF_MS * 2 ** (streak.failures - FAILING_AFTER));
  return { failures: streak.failures, capabilities: streak.capabilities, backedOffUntil: streak.at + backoffMs };
}

/** An agent that has failed only at steps which need some capability is not counted as failing at other steps. */
export function isFailingAt(node: StepNode, failing: Failing | undefined): boolean {
  const needed = node.spec.requirements?.capabilities ?? [];
  return failing?.capabilities.every((capability) => needed.includes(capability)) ?? false;
}

const retriesOf = (node: StepNode): number => node.spec.max_retries ?? STEP_DEFAULTS.max_retries;

/** Whether the step is down to its last attempt, and this agent has failed it before. */
export function wouldRiskLastAttempt(chain: ChainState, node: StepNode, agent: Did): boolean {
  const { failures = 0 } = chain.step(node);
  if (failures === 0 || failures < retriesOf(node)) return false;
  for (const [, attempt] of chain.attemptsAt(node))
    if (attempt.agent === agent && isFailure(attempt.outcome)) return true;
  return false;
}

/**
 * After its backoff, a failing agent is given a step that has all its retries left, to see whether it has recovered.
 */
export function isDueForProbe(chain: ChainState, node: StepNode, { backedOffUntil }: Failing, now: number): boolean {
  return now >= backedOffUntil && !chain.step(node).failures && retriesOf(node) > 0;
}
