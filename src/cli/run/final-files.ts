/** The daemons of a run stop with it, so the files of its final results are written out first. Commits go on a branch. */

import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { writeArtifacts } from '../../agents/commands/input-folder.js';
import { removeFolder } from '../../agents/commands/remove-folder.js';
import type { Files } from '../../files/streams.js';
import { filesOf, type SocietyClient } from '../../operations/client.js';
import type { Chain } from '../../operations/shapes.js';
import { BUNDLE } from '../../protocol/workspace.js';
import { finalSteps } from '../../views/final-steps.js';
import { tell } from '../terminal/streams.js';

export async function saveFinalFiles(leader: SocietyClient, chain: Chain, run: string, signal: AbortSignal) {
  const results = finalSteps(chain)
    .map(({ step_id, result }) => ({
      step_id,
      artifacts: result.artifacts.filter(
        ({ artifact_type, name, kind }) => (name ?? kind) && !(result.commits && artifact_type === BUNDLE),
      ),
    }))
    .filter(({ artifacts }) => artifacts.length > 0);
  if (chain.status !== 'completed' || results.length === 0) return;
  const folder = join(run, 'files');
  // A run that is resumed may have written them before.
  await removeFolder(folder);
  await mkdir(folder);
  await writeArtifacts(folder, results, filesOf(leader) as Files, { signal });
  tell(`The files are in ${folder}`);
}
