/** What to do about a step that the engine has stopped retrying. */
import type { Step } from '../../operations/shapes.js';
import { linkSteps, type StepNode } from '../../rules/chain/graph.js';
import { type PlanStep, STEP_DEFAULTS } from '../../rules/chain/plan.js';
import { backoffMs } from '../../rules/chain/retries.js';
import type { StallAction, StallPolicy } from './options.js';

/** How many further sets of retries `onMaxRetries: 'retry'` gives a step in one run. */
const MAX_EXTRA_SETS = 2;

export type Response = { action: 'retry'; delayMs: number } | { action: Exclude<StallAction, 'retry'> };

export function withDefaults(policy: StallPolicy = {}): Required<Omit<StallPolicy, 'escalate'>> {
  const { onToolFailure = 'retry', onStepTimeout = 'retry', onMaxRetries = 'escalate' } = policy;
  return { onToolFailure, onStepTimeout, onMaxRetries };
}

export function mayReplan(policy: StallPolicy | undefined): boolean {
  return Object.values(withDefaults(policy)).includes('replan');
}

function delayAfter(failures: number, spec: PlanStep): number {
  const alone = linkSteps([{ ...spec, depends_on: [], reviews: undefined }]).get(spec.step_id) as StepNode;
  return backoffMs(alone, failures, Math.random());
}

export class StallResponder {
  readonly #policy: ReturnType<typeof withDefaults>;
  /** The engine retries failures and timeouts alike, so under any other policy it must hand over each of them. */
  readonly #engineRetries: boolean;
  readonly #tallies = new Map<string, { failures: number; extraSets: number }>();

  constructor(policy: StallPolicy | undefined) {
    this.#policy = withDefaults(policy);
    this.#engineRetries = this.#policy.onToolFailure === 'retry' && this.#policy.onStepTimeout === 'retry';
  }

  forEngine(spec: PlanStep): PlanStep {
    return this.#engineRetries ? spec : { ...spec, max_retries: 0 };
  }

  respondTo(spec: PlanStep, { history }: Step): Response {
    const { onToolFailure, onStepTimeout, onMaxRetries } = this.#policy;
    const cause = history.at(-1)?.outcome;
    if (cause === 'failed' && onToolFailure !== 'retry') return { action: onToolFailure };
    if (cause === 'timed_out' && onStepTimeout !== 'retry') return { action: onStepTimeout };

    const tally = this.#tallies.get(spec.step_id) ?? { failures: 0, extraSets: 0 };
    this.#tallies.set(spec.step_id, tally);
    // Revisions and lost leases have used up limits of their own by now.
    const isOursToRetry = !this.#engineRetries && cause !== 'revision_requested' && cause !== 'lost';
    if (isOursToRetry && ++tally.failures <= (spec.max_retries ?? STEP_DEFAULTS.max_retries)) {
      return { action: 'retry', delayMs: delayAfter(tally.failures, spec) };
    }
    if (onMaxRetries !== 'retry') return { action: onMaxRetries };
    if (++tally.extraSets > MAX_EXTRA_SETS) return { action: 'escalate' };
    tally.failures = 0;
    return { action: 'retry', delayMs: delayAfter(1, spec) };
  }
}
