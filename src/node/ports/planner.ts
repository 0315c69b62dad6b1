/** The port to whatever turns a goal into steps: a model or a command. A node works without one. */
import type { PlanStep } from '../../rules/chain/plan.js';
import type { Checkpoint } from '../../rules/mission/checkpoint.js';
import type { Reflection, Usage } from '../../rules/mission/reflection.js';

export interface PlanRequest {
  readonly goal: string;
  /** Set if the caller runs only steps that an agent always does, once: no conditions, fan-outs or groups. */
  readonly isPlain?: boolean;
  /** The live agents who could take the steps. Their capabilities are text from other members. */
  readonly agents: readonly { readonly capabilities: readonly string[]; readonly takesSteps?: boolean }[];
  readonly allowSelfReview: boolean;
  /** Whether the steps can have a repository to work in. */
  readonly hasRepository?: boolean;
  /** Actions that a step must be flagged with if it performs them. */
  readonly actions: readonly string[];
  /** Set when the plan is for one cycle of a mission: what has been learnt so far. */
  readonly learnt?: Pick<Checkpoint, 'frontier' | 'hypotheses' | 'knowledgeCards'>;
}

export interface ReflectionRequest extends PlanRequest {
  readonly cycle: number;
  /** The mission's first plan. Every later one must keep its actions, and a review if it has one. */
  readonly firstPlan: readonly PlanStep[];
  /** How each step of the cycle that has just ended went. */
  readonly steps: readonly { step_id: string; description: string; status: string; memo?: string; reason?: string }[];
}

/** Tries and time are bounded. Then `plan` rejects with a `SocietyError`; `reflect` may resolve to a failed reflection. */
export interface Planner {
  /** Resolves to nothing if what stands behind it turns out to do steps only, and not to plan. */
  plan(request: PlanRequest, signal: AbortSignal): Promise<({ steps: PlanStep[] } & Usage) | undefined>;
  /** Judges whether a mission's goal is met, and if not, plans its next cycle. */
  reflect(request: ReflectionRequest, signal: AbortSignal): Promise<Reflection>;
}
