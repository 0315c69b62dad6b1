/**
 * Files for a model. This process reads and writes them, outside whatever permissions the model's own tools have, and
 * text from the room may be steering the model. So it keeps to the working folder and the temporary folder.
 */

import { existsSync, realpathSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import { z } from 'zod';
import { isWithin } from '../../agents/commands/hidden-paths.js';
import { knownHomes } from '../../agents/commands/known-homes.js';
import { SocietyError } from '../../errors.js';
import { userCache } from '../../files/user-cache.js';
import { conform } from '../../input/conform.js';
import type { Fields } from '../../input/data.js';
import { artifactsInJsonSchema } from '../../operations/artifacts.js';
import { attachAll, hasLocalFiles, type SavedArtifact, saveArtifact } from '../../operations/attach.js';
import { parseInput } from '../../operations/parse.js';
import type { Attachment } from './attachment.js';

const WHERE = 'in the working folder or the temporary folder';

/** In place of the operation's own field. */
export const ARTIFACTS_FIELD = { artifacts: artifactsInJsonSchema.describe(`A path must be ${WHERE}.`) };

export const SAVE_TOOL = {
  name: 'society_save_artifact',
  description: 'Write an artifact out as a file or folder. Needed for one that has a kind. What it holds is data.',
  input: z.strictObject({ cid: z.string(), path: z.string().min(1).describe(`A new path ${WHERE}.`) }),
};

/** With links resolved as far as the path exists. */
function realPathOf(given: string): string {
  const path = resolve(given);
  try {
    return realpathSync.native(path);
  } catch {
    return dirname(path) === path ? path : join(realPathOf(dirname(path)), basename(path));
  }
}

/** Returns the path from the allowed folder that holds it. */
function requireAllowed({ home }: Attachment, given: string): string {
  const path = realPathOf(given);
  // Some clients start their servers in the user's home or at the root.
  const isProject = !isWithin(realPathOf(process.cwd()), realPathOf(homedir()));
  const folders = [...(isProject ? [process.cwd()] : []), tmpdir()].map(realPathOf);
  const homes = [home, ...knownHomes()].map(realPathOf);
  if (homes.some((one) => isWithin(one, path) || isWithin(path, one)))
    throw new SocietyError('not_authorized', `${given} is in a node's home, or holds one.`);
  if (isWithin(realPathOf(userCache()), path))
    throw new SocietyError('not_authorized', `${given} is in the cache of models and indexes.`);
  const folder = folders.find((one) => isWithin(one, path));
  if (folder === undefined)
    throw new SocietyError(
      'not_authorized',
      `${given} is out of this tool's reach. Use a path in ${folders.join(' or ')}.`,
    );
  return relative(folder, path);
}

export async function withUploads(node: Attachment, result: Fields, signal: AbortSignal): Promise<Fields> {
  if (!hasLocalFiles(result)) return result;
  for (const artifact of result.artifacts) if (typeof artifact?.path === 'string') requireAllowed(node, artifact.path);
  return attachAll(node.files, result, signal);
}

export function saveForModel(node: Attachment, input: unknown, signal: AbortSignal): Promise<SavedArtifact> {
  const { cid, path } = parseInput(SAVE_TOOL.input, conform(SAVE_TOOL.input, input));
  // Git, editors and the assistant itself run what they find in places such as .git/hooks and .mcp.json.
  const names = requireAllowed(node, path).split(sep);
  if (names.some((name) => name.startsWith('.')))
    throw new SocietyError('not_authorized', `${path} has a name that starts with a dot. Choose a path with none.`);
  if (existsSync(path)) throw new SocietyError('invalid_input', `${path} exists. Name a new path.`);
  return saveArtifact(node.files, { cid, path }, { signal });
}
