/** The folder that one attempt works in. It has a `.git` for the agent, while the node reads it through its own repository. */
import { appendFile, copyFile, cp, lstat, mkdir, realpath, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { SocietyError } from '../../errors.js';
import { bytesOf, entriesOf, listOf, type Raw, toRaw } from '../edits/git.js';
import type { Git } from './git.js';
import type { History } from './history.js';
import { type OwnCommit, ownCommitsIn } from './own-commits.js';
import { EMAIL } from './scratch.js';
import { listTree, SUBMODULE } from './trees.js';

/** Git would look at the files of a submodule by running itself there, with whatever settings it finds. */
const NO_SUBMODULE_FILES = '--ignore-submodules=dirty';

export class Worktree {
  readonly #git: Git;
  /** What was copied in or set up. It stays out of commits, whatever becomes of `.gitignore`. */
  readonly #provided = new Set<Raw>();
  #firstRules: Git | undefined;

  private constructor(
    readonly path: string,
    private readonly history: History,
    private readonly start: string,
  ) {
    this.#git = history.scratch.over(path);
  }

  /** Its branch `work` is at `start`, and the tag `base` names the plan's base. */
  static async create(path: string, history: History, start: string, author: string): Promise<Worktree> {
    const { scratch, base } = history;
    const worktree = new Worktree(path, history, start);
    const gitDir = join(path, '.git');
    await scratch.initialise(gitDir, scratch.objects);
    await appendFile(join(gitDir, 'config'), `[user]\n  name = ${JSON.stringify(author)}\n  email = ${EMAIL}\n`);
    await writeFile(join(gitDir, 'refs', 'heads', 'work'), `${start}\n`);
    await writeFile(join(gitDir, 'refs', 'tags', 'base'), `${base}\n`);
    await writeFile(join(scratch.gitDir, 'HEAD'), `${start}\n`);
    await worktree.#git.run(['read-tree', '--reset', '-u', start]);
    await copyFile(join(scratch.gitDir, 'index'), join(gitDir, 'index'));
    return worktree;
  }

  /** `path` is relative to the top of the operator's clone. A file that a commit has put there is kept. */
  async copyIn(path: string): Promise<void> {
    for (let part = path; part !== '.'; part = dirname(part)) {
      const stats = await lstat(join(this.path, part)).catch(() => undefined);
      if (stats && (part === path || !stats.isDirectory())) return;
    }
    await mkdir(join(this.path, dirname(path)), { recursive: true });
    const source = await realpath(join(this.history.scratch.clone.path, path));
    await cp(source, join(this.path, path), { recursive: true, verbatimSymlinks: true });
    this.#provided.add(toRaw(path));
  }

  /** Call it after copying and setting up. It also undoes what those changed in the files of the commit. */
  async noteProvided(): Promise<void> {
    await this.#git.run(['read-tree', '--reset', '-u', this.start]);
    const flags = ['--porcelain', '-z', '--ignored=matching', '--untracked-files=all', '--ignore-submodules=all'];
    for (const entry of entriesOf(await this.#git.run(['status', ...flags])))
      if (/^(\?\?|!!) /.test(entry)) this.#provided.add(entry.slice(3).replace(/\/$/, ''));
    const patterns = [...this.#provided].map((path) => `\n/${path.replace(/[^\w/\n\x80-\xff]/g, '\\$&')}`);
    const exclude = join(this.path, '.git', 'info', 'exclude');
    // So that the agent's own `git add` leaves them out too. The set-up command could have put a link or a pipe there.
    if ((await realpath(exclude).catch(() => '')) === exclude && (await lstat(exclude)).isFile())
      await appendFile(exclude, bytesOf(`${patterns.join('')}\n`));
  }

  /** The tree of its files as they are now, without ignored ones. With `isTrackedOnly`, also without new ones. */
  async snapshot(isTrackedOnly = false): Promise<string> {
    if (!(await lstat(this.path).catch(() => undefined))?.isDirectory())
      throw new SocietyError('invalid_state', 'The worktree has been removed.');
    const changes = await this.#git.run(['diff-files', '-z', NO_SUBMODULE_FILES]);
    const [gone, changed]: [Raw[], Raw[]] = [[], []];
    for (const [, before, now, path = ''] of changes.matchAll(/:(\d+) (\d+) [^\0]*\0([^\0]*)\0/g))
      if (before !== SUBMODULE || now !== SUBMODULE)
        (now === '000000' || now === SUBMODULE ? gone : changed).push(path);
    await this.#remove(gone);
    const input = listOf([...changed, ...(isTrackedOnly ? [] : await this.#newFiles())]);
    await this.#git.run(['update-index', '--add', '--replace', '-z', '--stdin'], { input });
    return this.#git.line(['write-tree']);
  }

  /** For an agent that has no tools to edit with, and answers with a patch. */
  async apply(patch: string): Promise<void> {
    await this.#git.run(['apply', '--recount', '--whitespace=nowarn'], { input: toRaw(patch.replace(/\n?$/, '\n')) });
  }

  ownCommits(): Promise<OwnCommit[]> {
    return ownCommitsIn(join(this.path, '.git'), this.history.scratch, this.start);
  }

  /** A tree of the agent's own, without ignored files. Call it after `snapshot`. */
  async withoutIgnored(tree: string): Promise<string> {
    const { scratch, baseFiles } = this.history;
    const env = { GIT_INDEX_FILE: join(scratch.gitDir, 'other-index') };
    const { entries } = await listTree(scratch.git, tree, baseFiles);
    await this.#git.run(['read-tree', tree], { env });
    const listIgnored = async (git: Git): Promise<Raw[]> =>
      entriesOf(await git.run(['ls-files', '-z', '--cached', '--ignored', '--exclude-standard'], { env }));
    const delivered = new Set(entriesOf(await this.#git.run(['ls-files', '-z'])));
    this.#firstRules ??= await this.#rulesAtStart();
    const wasIgnored = (await listIgnored(this.#firstRules)).filter((path) => !delivered.has(path));
    const ignored = new Set([...wasIgnored, ...(await listIgnored(this.#git))]);
    const flags = ['-z', '--cached', '--name-only', '--diff-filter=A'];
    const added = entriesOf(await this.#git.run(['diff-index', ...flags, this.start], { env }));
    const isLeftOut = (path: Raw) =>
      ignored.has(path) || this.#isProvided(path) || entries.get(path)?.mode === SUBMODULE;
    await this.#remove(added.filter(isLeftOut), env);
    return this.#git.line(['write-tree'], { env });
  }

  /** Over a folder with only the `.gitignore` files that the step began with, which it may have changed since. */
  async #rulesAtStart(): Promise<Git> {
    const { scratch } = this.history;
    const folder = join(scratch.gitDir, 'first-rules');
    await mkdir(folder);
    const git = scratch.over(folder);
    const env = { GIT_INDEX_FILE: `${folder}.index` };
    await git.run(['checkout', this.start, '--', ':(glob)**/.gitignore'], { env, mayDecline: true });
    return git;
  }

  async #remove(paths: readonly Raw[], env?: Record<string, string>): Promise<void> {
    if (paths.length > 0)
      await this.#git.run(['update-index', '--force-remove', '-z', '--stdin'], { input: listOf(paths), env });
  }

  #isProvided(path: Raw): boolean {
    return path !== '.' && (this.#provided.has(path) || this.#isProvided(dirname(path)));
  }

  /** Tools such as `cargo new` make a repository of the folder that they fill. Its files count as any others. */
  async #newFiles(): Promise<Raw[]> {
    const listed = entriesOf(await this.#git.run(['ls-files', '-z', '--others', '--exclude-standard']));
    const paths = listed.filter((path) => !this.#isProvided(path.replace(/\/$/, '')));
    const repositories = paths.filter((path) => path.endsWith('/'));
    for (const folder of repositories) await rm(bytesOf(`${toRaw(this.path)}/${folder}.git`), { recursive: true });
    return repositories.length > 0 ? this.#newFiles() : paths;
  }
}
