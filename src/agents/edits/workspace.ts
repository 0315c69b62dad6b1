/** The folder that a step edits, and where the records of its changes are kept. */
import { existsSync, lstatSync, mkdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { hashOf } from '../../protocol/codec.js';
import { isWithin } from '../commands/hidden-paths.js';

export interface Workspace {
  /** The top of the repository that holds the working folder, or else that folder itself. */
  readonly root: string;
  /** Set only if the folder is in a repository. */
  readonly gitDir?: string;
  /** The folder for records. Every daemon that works in `root` uses the same one. */
  readonly records: string;
  /** The prefix of the records' file names, since several workspaces may share the folder for records. */
  readonly prefix: string;
}

function gitDirAt(folder: string): string | undefined {
  const path = join(folder, '.git');
  // In a submodule or a linked work tree, it is a file that names the real one.
  const named = statSync(path, { throwIfNoEntry: false })?.isFile()
    ? /^gitdir: (.*)/.exec(readFileSync(path, 'utf8'))?.[1]
    : '.git';
  return named !== undefined && existsSync(resolve(folder, named, 'HEAD')) ? resolve(folder, named) : undefined;
}

export function workspaceOf(cwd: string): Workspace {
  const folder = realpathSync.native(cwd);
  for (let root = folder; ; root = dirname(root)) {
    const gitDir = gitDirAt(root);
    if (gitDir) return { root, gitDir, records: join(gitDir, 'society-node'), prefix: '' };
    if (root === dirname(root)) break;
  }
  const records = join(tmpdir(), `society-node-edits-${process.getuid?.()}`);
  return { root: folder, records, prefix: `${hashOf(folder).slice(0, 16)}-` };
}

export function makeRecordsFolder({ records, gitDir }: Workspace): void {
  mkdirSync(records, { recursive: true, mode: gitDir ? 0o777 : 0o700 });
  // Anyone can make a folder of that name among the temporary files, and copies of the user's files go into it.
  if (!gitDir && lstatSync(records).uid !== process.getuid?.()) throw new Error(`${records} is another user's.`);
}

export function isNodeHome(folder: string): boolean {
  return existsSync(join(folder, 'key')) && existsSync(join(folder, 'store', 'CURRENT'));
}

/** Other programs keep their state and their logins in these folders, and none of that may get into a diff. */
export function isTrackable({ root, gitDir, records }: Workspace): boolean {
  if (isNodeHome(root)) return false;
  const shared = [homedir(), dirname(records)].filter((path) => existsSync(path));
  return gitDir !== undefined || !shared.some((path) => isWithin(root, realpathSync.native(path)));
}
