/** The public `createNode`. The node knows nothing of models or sources, so they are handed in from here. */
import type { LanguageModel } from 'ai';
import { modelAgent } from '../agents/models/agent.js';
import { guardingOpenRooms } from '../agents/models/open-rooms.js';
import type { ModelSettings } from '../agents/models/settings.js';
import { modelPlanner } from '../agents/planning/model-planner.js';
import { SocietyError } from '../errors.js';
import type { NodeOptions as PlainOptions } from '../node/settings.js';
import { createClient, type SocietyClient } from '../operations/client.js';
import { openNode } from './team-node.js';
import type { ResearchOptions } from './team-settings.js';

export interface NodeOptions extends PlainOptions {
  /**
   * Plans the goals that come with no steps or template, and writes for the research agents. To have it do other steps
   * too, call `work(modelAgent({model}))`.
   */
  model?: string | LanguageModel;
  modelSettings?: ModelSettings;
  /** Runs built-in research agents beside the node: three, unless it says otherwise. */
  research?: boolean | ResearchOptions;
}

/** Starts a node in this process. */
export async function createNode(options: NodeOptions = {}): Promise<SocietyClient> {
  if (typeof options !== 'object' || options === null) {
    throw new SocietyError('invalid_input', 'createNode() takes an object of options.');
  }
  const { model, modelSettings, research, ...plain } = options;
  if (model === undefined && modelSettings !== undefined) {
    throw new SocietyError('invalid_input', 'modelSettings applies to model, which was not given.');
  }
  const planner = model === undefined ? undefined : modelPlanner(model, modelSettings);
  const writer = model !== undefined && research ? modelAgent({ model, ...modelSettings }) : undefined;
  const { engine } = await openNode(plain, { research, planner, writer });
  return createClient(plain.trust === undefined ? await guardingOpenRooms(engine) : engine);
}
