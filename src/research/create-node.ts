/** The public `createNode`. The node knows nothing of models or sources, so they are handed in from here. */

import type { LanguageModel } from 'ai';
import type { CommandSettings } from '../agents/commands/in-process.js';
import { modelAgent } from '../agents/models/agent.js';
import { guardingOpenRooms } from '../agents/models/open-rooms.js';
import type { ModelSettings } from '../agents/models/settings.js';
import type { NamedCommands } from '../agents/named-commands.js';
import { modelPlanner } from '../agents/planning/model-planner.js';
import type { Repos } from '../agents/workspaces/settings.js';
import { SocietyError } from '../errors.js';
import { readUsedFiles } from '../input/uses.js';
import type { NodeOptions as PlainOptions } from '../node/settings.js';
import { createClient, type SocietyClient } from '../operations/client.js';
import { openNode } from './team-node.js';
import type { ResearchOptions } from './team-settings.js';

export interface NodeOptions extends PlainOptions {
  /**
   * Plans the goals that come with no steps or template, and writes and judges for the research agents. To have it do other steps
   * too, call `work(modelAgent({model}))`.
   */
  model?: string | LanguageModel;
  modelSettings?: ModelSettings;
  /** What the node does for the steps that have `run`, by name. It starts taking those steps at once. */
  commands?: NamedCommands;
  commandSettings?: CommandSettings;
  /** The git repositories that plans may name as their workspace. `commandSettings` applies to their set-up commands. */
  repos?: Repos;
  /** Runs built-in research agents beside the node: three, unless it says otherwise. */
  research?: boolean | ResearchOptions;
}

/** Starts a node in this process. */
export async function createNode(options: NodeOptions = {}): Promise<SocietyClient> {
  if (typeof options !== 'object' || options === null) {
    throw new SocietyError('invalid_input', 'createNode() takes an object of options.');
  }
  const { model, modelSettings, research, commands, commandSettings, repos, ...plain } = options;
  if (commands === undefined && repos === undefined && commandSettings !== undefined) {
    throw new SocietyError('invalid_input', 'commandSettings applies to commands, which was not given.');
  }
  if (model === undefined && modelSettings !== undefined) {
    throw new SocietyError('invalid_input', 'modelSettings applies to model, which was not given.');
  }
  const planner = model === undefined ? undefined : modelPlanner(model, modelSettings);
  const writer = model !== undefined && research ? modelAgent({ model, ...modelSettings }) : undefined;
  const startCommands =
    commands === undefined
      ? undefined
      : (await import('../agents/commands/in-process.js')).prepareCommands({ commands, commandSettings }, plain.home);
  const repositories =
    repos === undefined
      ? undefined
      : (await import('../agents/commands/in-process.js')).prepareSetup({ repos, commandSettings });
  const settings = startCommands || repositories ? { ...plain, requireTrust: true } : plain;
  const own = model === undefined ? undefined : { model, settings: modelSettings };
  const { engine } = await openNode(settings, { research, planner, writer, model: own, repositories });
  try {
    const cleanUp = startCommands?.(engine);
    const client = createClient(plain.trust === undefined ? await guardingOpenRooms(engine) : engine, readUsedFiles);
    const { close } = client;
    return cleanUp ? Object.assign(client, { close: () => close().finally(cleanUp) }) : client;
  } catch (error) {
    await engine.close();
    throw error;
  }
}
