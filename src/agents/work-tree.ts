/** What has changed in a git work tree, found without touching its index, branches or files. */
import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { copyFile, mkdir, readFile, rm, stat, utimes } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import writeFileAtomic from 'write-file-atomic';
import { LIMITS } from '../protocol/limits.js';

const run = promisify(execFile);

async function git(cwd: string, args: string[], env: Record<string, string> = {}): Promise<string> {
  return (await run('git', args, { cwd, env: { ...process.env, ...env }, maxBuffer: LIMITS.contentBytes })).stdout;
}

/** Git rereads a file that is as new as the index, since its time proves nothing. So the copy must not look newer. */
async function copyIndex(from: string, to: string): Promise<void> {
  const { atime, mtimeMs } = await stat(from);
  await copyFile(from, to);
  await utimes(to, atime, Math.floor(mtimeMs / 1_000));
}

export class WorkTree {
  readonly #notes: string;

  private constructor(
    private readonly cwd: string,
    private readonly gitDir: string,
  ) {
    this.#notes = join(gitDir, 'society-node');
  }

  /** Nothing if the folder is in no repository. One that git refuses is an error, or its edits would go unchecked. */
  static async at(cwd: string): Promise<WorkTree | undefined> {
    const gitDir = await git(cwd, ['rev-parse', '--absolute-git-dir'], { LC_ALL: 'C' }).catch((error) => {
      if (error.code === 'ENOENT' || /not a git repository/.test(error.stderr)) return undefined;
      throw error;
    });
    return gitDir === undefined ? undefined : new WorkTree(cwd, gitDir.trimEnd());
  }

  /** The ID of a tree of every file that is not ignored, as it is now, whether or not it has been added. */
  async snapshot(): Promise<string> {
    await mkdir(this.#notes, { recursive: true });
    const [own, scratch] = [join(this.gitDir, 'index'), join(this.#notes, `index-${randomUUID()}`)];
    try {
      // From a copy, so that git need not read the files that it knows to be unchanged.
      if (existsSync(own)) await copyIndex(own, scratch);
      await git(this.cwd, ['add', '--all', '--ignore-errors'], { GIT_INDEX_FILE: scratch }).catch((error) => {
        // 1 means that it left out what cannot be added, such as an inner repository with no commit.
        if (error.code !== 1) throw error;
      });
      return (await git(this.cwd, ['write-tree'], { GIT_INDEX_FILE: scratch })).trim();
    } finally {
      await rm(scratch, { force: true });
    }
  }

  /** The snapshot from when `key` was first asked about. It is kept in the repository, where every agent finds it. */
  async baseline(key: string): Promise<string> {
    const note = join(this.#notes, key);
    if (existsSync(note)) return readFile(note, 'utf8');
    const tree = await this.snapshot();
    await writeFileAtomic(note, tree);
    return tree;
  }

  diff(from: string, to: string): Promise<string> {
    return git(this.cwd, ['-c', 'core.quotePath=false', 'diff-tree', '--patch', '--find-renames', from, to]);
  }
}
