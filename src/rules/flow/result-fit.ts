/** Whether a result's data is what its step asks for. Its author checks this before signing, and the leader again. */
import { SocietyError } from '../../errors.js';
import { VALUE_LIMITS } from '../../protocol/limits.js';
import type { Json } from '../../values/json.js';
import { withSharedLimit } from '../../values/meter.js';
import { misfitOf } from '../../values/schema.js';
import { valueText } from '../../values/text.js';
import { readStoredSteps } from '../chain/chain-step.js';
import { checkPlan } from '../chain/check-plan.js';
import type { StepNode } from '../chain/graph.js';
import { type PlanStep, planStepsSchema } from '../chain/plan.js';
import type { ResultRecord } from '../chain/records.js';
import type { ChainState } from '../chain/state.js';
import { objectionToGrowth } from './children.js';
import { paramsAt } from './scope.js';

const UNREADABLE = "The result's steps cannot be read.";

function refuse(message: string): never {
  throw new SocietyError('invalid_input', message);
}

export function requireFittingOutput({ spec }: StepNode, output: Json | undefined): void {
  if (!spec.output) return;
  if (output === undefined) refuse('The result has no "output", and the step has a schema for one.');
  const misfit = misfitOf(spec.output, output, 'output');
  if (misfit) refuse(`The output does not fit the step's schema: ${misfit}`);
}

/** An agent could otherwise run any command of the operator's unasked, even one that the plan puts behind a gate. */
function withCommandsAsActions(steps: readonly PlanStep[]): PlanStep[] {
  return steps.map((step) => ({
    ...step,
    ...(step.run !== undefined && { action: step.run }),
    ...(step.steps && { steps: withCommandsAsActions(step.steps) }),
  }));
}

/**
 * The steps that a result gives, as the JSON that is stored. They see the parameters and the item, and no other step.
 * `written` may be anything.
 */
export function checkAddedSteps(chain: ChainState, node: StepNode, written: unknown): string {
  if (!node.spec.expands) refuse('steps: only the result of a step with "expands" may carry steps.');
  const names = Object.keys(chain.parse(paramsAt(chain, node) ?? '{}') ?? {});
  const params = Object.fromEntries(names.map((name) => [name, {}]));
  const check = (): PlanStep[] => {
    const steps = planStepsSchema.safeParse(written).data ?? refuse(UNREADABLE);
    return checkPlan(withCommandsAsActions(steps), params, { item: node.item && {}, prefix: `${node.id}/` });
  };
  const checked = withSharedLimit(VALUE_LIMITS.addedStepsCost, check, () =>
    refuse("The result's steps take too much work to check. Give fewer schemas and expressions, or a for_each."),
  );
  const objection = objectionToGrowth(chain.graph, checked.length);
  if (objection) refuse(`The result's steps ${objection}.`);
  // Read back, so that the fields are in one order however the steps came about.
  return valueText('steps', readStoredSteps(JSON.stringify(checked)) ?? refuse(UNREADABLE));
}

/** For a completed result whose blobs are on this node. */
export function objectionToResult(
  chain: ChainState,
  node: StepNode,
  { output, steps }: Pick<ResultRecord, 'output' | 'steps'>,
): string | undefined {
  try {
    const value = output === undefined ? undefined : chain.parse(output);
    if (output !== undefined && value === undefined) refuse('The output is not JSON, or is nested too deeply.');
    requireFittingOutput(node, value);
    if (steps === undefined) return undefined;

    // Members take the steps as they were signed, so those must need nothing filled in.
    const isAsStored = checkAddedSteps(chain, node, chain.parse(steps)) === chain.text(steps);
    return isAsStored ? undefined : "The result's steps are not in their stored form.";
  } catch (error) {
    if (error instanceof SocietyError) return error.message;
    throw error;
  }
}
