/** Reads the commits that an agent made in its worktree. Git is never run on that `.git`, whose settings are the agent's. */
import { lstat, readdir, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { entriesOf } from '../edits/git.js';
import { addPack } from './bundles.js';
import { textOf } from './git.js';
import type { Scratch } from './scratch.js';

const MAX_COMMITS = 1_000;

export interface OwnCommit {
  readonly tree: string;
  readonly message: string;
}

/** A link could lead to files that the agent may not read, and a pipe would never end. */
async function isPlain(path: string): Promise<boolean> {
  const stats = await lstat(path).catch(() => undefined);
  if (!stats?.isDirectory()) return stats?.isFile() ?? false;
  for (const name of await readdir(path)) if (!(await isPlain(join(path, name)))) return false;
  return true;
}

async function headOf(gitDir: string): Promise<string | undefined> {
  const read = async (name: string): Promise<string> =>
    (await isPlain(join(gitDir, name))) ? (await readFile(join(gitDir, name), 'utf8').catch(() => '')).trim() : '';
  const head = await read('HEAD');
  const ref = /^ref: (refs\/(?!.*\.\.).*)$/.exec(head)?.[1];
  const packed = async () => (await read('packed-refs')).split('\n').find((line) => line.endsWith(` ${ref}`));
  return /^[0-9a-f]{40,64}\b/.exec(ref === undefined ? head : (await read(ref)) || ((await packed()) ?? ''))?.[0];
}

/** Oldest first, with their objects copied into `scratch`. There are none if the agent has broken its `.git`. */
export async function ownCommitsIn(gitDir: string, { git }: Scratch, start: string): Promise<OwnCommit[]> {
  const objects = join(gitDir, 'objects');
  const isFolder = (await lstat(gitDir).catch(() => undefined))?.isDirectory();
  const head = isFolder && (await isPlain(objects)) && (await isPlain(join(gitDir, 'refs'))) && (await headOf(gitDir));
  if (!head || head === start) return [];
  try {
    await rm(join(objects, 'info'), { recursive: true, force: true });
    const env = { GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(objects) };
    await addPack(
      git,
      git.stream(['pack-objects', '--revs', '--stdout', '--quiet'], { input: `${head}\n^${start}\n`, env }),
    );
    const flags = ['--first-parent', '--reverse', `--max-count=${MAX_COMMITS}`, '--format=%T %B', '-z'];
    return entriesOf(await git.run(['log', ...flags, head, `^${start}`, '--'])).map((entry) => {
      const at = entry.indexOf(' ');
      return { tree: entry.slice(0, at), message: textOf(entry.slice(at + 1)).trim() };
    });
  } catch {
    git.signal.throwIfAborted();
    return [];
  }
}
