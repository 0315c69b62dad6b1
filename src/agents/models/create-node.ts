/** The public `createNode`. The node knows nothing of models, so its planner is handed in from here. */
import type { LanguageModel } from 'ai';
import { SocietyError } from '../../errors.js';
import { openEngine } from '../../node/create-node.js';
import type { NodeOptions as PlainOptions } from '../../node/settings.js';
import { createClient, type SocietyClient } from '../../operations/client.js';
import { modelPlanner } from '../planning/model-planner.js';
import { guardingOpenRooms } from './open-rooms.js';
import type { ModelSettings } from './settings.js';

export interface NodeOptions extends PlainOptions {
  /** Plans the goals that come with no steps or template. To have it do steps too, call `work(modelAgent({model}))`. */
  model?: string | LanguageModel;
  modelSettings?: ModelSettings;
}

/** Starts a node in this process. */
export async function createNode(options: NodeOptions = {}): Promise<SocietyClient> {
  if (typeof options !== 'object' || options === null) {
    throw new SocietyError('invalid_input', 'createNode() takes an object of options.');
  }
  const { model, modelSettings, ...plain } = options;
  if (model === undefined && modelSettings !== undefined) {
    throw new SocietyError('invalid_input', 'modelSettings applies to model, which was not given.');
  }
  const engine = await openEngine(plain, model === undefined ? undefined : modelPlanner(model, modelSettings));
  return createClient(plain.trust === undefined ? await guardingOpenRooms(engine) : engine);
}
