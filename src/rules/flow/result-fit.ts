/** Whether a result's data is what its step asks for. Its author checks this before signing, and the leader again. */
import { SocietyError } from '../../errors.js';
import type { Json, JsonObject } from '../../values/json.js';
import { misfitOf } from '../../values/schema.js';
import { parseSteps } from '../chain/chain-step.js';
import { checkPlan } from '../chain/check-plan.js';
import type { StepNode } from '../chain/graph.js';
import type { PlanStep } from '../chain/plan.js';
import type { ResultRecord } from '../chain/records.js';
import type { ChainState } from '../chain/state.js';
import { objectionToGrowth } from './children.js';
import { paramsAt } from './scope.js';

function refuse(message: string): never {
  throw new SocietyError('invalid_input', message);
}

export function requireFittingOutput({ spec }: StepNode, output: Json | undefined): void {
  if (!spec.output) return;
  if (output === undefined) refuse('The result has no "output", and the step has a schema for one.');
  const misfit = misfitOf(spec.output, output, 'output');
  if (misfit) refuse(`The output does not fit the step's schema: ${misfit}`);
}

/** The steps that a result gives, as they are stored. They see the parameters and the item, and no other step. */
export function checkAddedSteps(chain: ChainState, node: StepNode, steps: readonly PlanStep[]): PlanStep[] {
  if (!node.spec.expands) refuse('steps: only the result of a step with "expands" may carry steps.');
  const names = Object.keys((chain.parse(paramsAt(chain, node) ?? '{}') ?? {}) as JsonObject);
  const params = Object.fromEntries(names.map((name) => [name, {}]));
  const checked = checkPlan(steps, params, { item: node.item && {}, prefix: `${node.id}/` });
  const objection = objectionToGrowth(chain.graph, checked.length);
  return objection ? refuse(`The result's steps ${objection}.`) : checked;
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

    const given = parseSteps(chain.text(steps)) ?? refuse("The leader cannot read the result's steps.");
    const checked = parseSteps(JSON.stringify(checkAddedSteps(chain, node, given)));
    // Members take the steps as they were signed, so those must need nothing filled in.
    return JSON.stringify(checked) === chain.text(steps)
      ? undefined
      : "The result's steps are not in their stored form.";
  } catch (error) {
    if (error instanceof SocietyError) return error.message;
    throw error;
  }
}
