import { SocietyError } from '../../errors.js';
import type { Planner } from '../../node/ports/planner.js';
import type { WorkHandler } from '../../operations/engine.js';
import { type Executor, refuseBesideClient, type Setup } from './options.js';
import { mayReplan } from './stall-policy.js';
import { isFinished, type MissionState } from './state.js';

/** For a mission that has its steps. In a room, all that is left for its model to do is to replan. */
export function refuseIdleModel({ model, client, stallPolicy }: Setup): void {
  if (client && model !== undefined && !mayReplan(stallPolicy)) refuseBesideClient('model');
}

/** The model as planner and as executor of last resort. Refuses, before anything runs, a run that lacks either. */
export async function modelRoles(
  { model, client, executor, stallPolicy }: Setup,
  { steps }: MissionState,
  executorOf: (stepId: string) => Executor | undefined,
): Promise<{ planner?: Planner; agent?: WorkHandler }> {
  if (model !== undefined) {
    // Loaded only now, so that a mission with no model does not pay for the AI SDK.
    const [{ modelAgent }, { modelPlanner }] = await Promise.all([
      import('../models/agent.js'),
      import('../planning/model-planner.js'),
    ]);
    return { planner: modelPlanner(model), agent: client ? undefined : modelAgent({ model }) };
  }
  if (mayReplan(stallPolicy)) {
    throw new SocietyError('invalid_input', 'stallPolicy: replan needs a model to plan with. Give the mission one.');
  }
  const orphan = steps.find((step) => !isFinished(step) && !executorOf(step.spec.step_id));
  if (!client && !executor && (orphan || steps.length === 0)) {
    const what = orphan ? `step "${orphan.spec.step_id}"` : 'the goal';
    throw new SocietyError('invalid_input', `executor: nothing can do ${what}. Give an executor, a model or a client.`);
  }
  return {};
}
