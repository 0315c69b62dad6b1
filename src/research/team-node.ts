/** Opens a real node, with support for research missions and whatever research agents it is to have. */

import type { RepositoriesPlan } from '../agents/workspaces/repositories.js';
import { prepareNode } from '../node/create-node.js';
import type { Planner } from '../node/ports/planner.js';
import type { NodeOptions } from '../node/settings.js';
import type { WorkHandler } from '../operations/engine.js';
import { tracerFromEnvironment } from '../traces/from-environment.js';
import { chooseMeaning, type NodeModel } from './meaning/choose.js';
import type { NodeWithTeam } from './team.js';
import { type ResearchOptions, researchSettingsOf } from './team-settings.js';

export interface Helpers {
  research?: boolean | ResearchOptions;
  planner?: Planner;
  repositories?: RepositoriesPlan;
  /** Writes and judges findings for the research agents. */
  writer?: WorkHandler;
  /** The judge, unless `research` names another. */
  model?: NodeModel;
}

export async function openNode(options: NodeOptions, helpers: Helpers = {}): Promise<NodeWithTeam> {
  const { planner, writer } = helpers;
  const { agents, sources, ...choices } = researchSettingsOf(helpers.research);
  const meaning = await chooseMeaning(choices, agents > 0 ? helpers.model : undefined);
  const [{ Library }, { researchKind }] = await Promise.all([
    import('./sources/library.js'),
    import('./mission-kind.js'),
  ]);
  const library = new Library(sources, meaning.embedder);
  let opened: NodeWithTeam;
  const repositories =
    helpers.repositories &&
    (await (
      await import('../agents/workspaces/repositories.js')
    ).GitRepositories.open(helpers.repositories, options.home, () => opened.engine.files));
  const node = await prepareNode(options);
  const startTracer = await tracerFromEnvironment();
  const services = {
    planner,
    repositories,
    startTracer,
    missionKind: researchKind(library),
    embedder: meaning.embedder,
  };
  if (agents === 0) opened = { engine: (await node.open(services)).engine, team: [] };
  else {
    const { openWithTeam } = await import('./team.js');
    opened = await openWithTeam(node, services, { agents, library, meaning, writer, readsFiles: library.hasFiles });
  }
  await repositories?.removeLeftovers();
  return opened;
}
