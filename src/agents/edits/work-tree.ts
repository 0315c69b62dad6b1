/**
 * Snapshots of a folder's files, byte for byte, and the patches between them. They go into a repository of their own,
 * so the user's index, filters and line-ending settings play no part, and a submodule is a folder like any other.
 */
import { isUtf8 } from 'node:buffer';
import { accessSync, constants, existsSync, lstatSync, mkdirSync, rmSync, type Stats, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { bytesOf, entriesOf, type GitCall, GitError, git, type Launch, listOf, type Raw, toRaw } from './git.js';
import { filesBeingWritten } from './open-files.js';
import { isNodeHome, type Workspace } from './workspace.js';

/** These take precedence over every `.gitattributes`. */
const ATTRIBUTES = '* -text -eol -filter -ident -working-tree-encoding diff=bytes\n';
const SETTINGS = ['core.looseCompression=1', 'core.quotePath=false'].flatMap((setting) => ['-c', setting]);
const AS_BINARY = ['-c', 'diff.bytes.binary=true', '-c', 'core.quotePath=true'];

export interface Snapshot {
  readonly tree: string;
  readonly files: readonly Raw[];
  /** The files and folders that were ignored. */
  readonly ignored: readonly Raw[];
  readonly takenAt: number;
}

const filePatchesOf = (patch: string): string[] => patch.split(/(?<=\n)(?=diff --git )/);

export class WorkTree {
  readonly #store: string;

  private constructor(
    private readonly workspace: Workspace,
    private readonly launch: Launch,
  ) {
    this.#store = join(workspace.records, `${workspace.prefix}snapshots.git`);
  }

  /** Call it only while holding the workspace's exclusive lock. */
  static async open(workspace: Workspace, launch: Launch): Promise<WorkTree> {
    const tree = new WorkTree(workspace, launch);
    const attributes = join(tree.#store, 'info', 'attributes');
    if (!existsSync(attributes)) {
      await git(launch, ['init', '--quiet', '--bare', '--object-format=sha1', tree.#store], { cwd: workspace.root });
      mkdirSync(dirname(attributes), { recursive: true });
      writeFileSync(attributes, ATTRIBUTES, { flag: 'wx' });
    }
    // Removes a lock file left by a git process that was killed.
    for (const name of ['index.lock', 'scratch.lock']) rmSync(join(tree.#store, name), { force: true });
    return tree;
  }

  /**
   * Every file that is not ignored, whether or not it has been added. A change to `.gitignore` since `earlier` neither
   * deletes the files that it now covers, nor adds those that it covered, such as `.env`.
   */
  async snapshot(earlier?: Snapshot): Promise<Snapshot> {
    const takenAt = Date.now();
    const found = await this.#list('');
    const wasIgnored = (path: Raw): boolean =>
      earlier?.ignored.some((entry) => (entry.endsWith('/') ? path.startsWith(entry) : path === entry)) === true &&
      (this.#statsOf(path)?.birthtimeMs ?? 0) < earlier.takenAt;
    const known = new Set(earlier?.files);
    const files = this.#readable([...known, ...found.files.filter((path) => !known.has(path) && !wasIgnored(path))]);

    // The index is kept, so that git need not read again the files that it knows to be unchanged.
    const kept = new Set(files);
    const gone = entriesOf(await this.#git(['ls-files', '-z'])).filter((path) => !kept.has(path));
    await this.#git(['update-index', '--force-remove', '-z', '--stdin'], { input: listOf(gone) });
    await this.#git(['update-index', '--add', '--remove', '--replace', '-z', '--stdin'], { input: listOf(files) });
    return { tree: (await this.#git(['write-tree'])).trim(), files, ignored: found.ignored, takenAt };
  }

  /** A patch that `git apply` takes, and that is valid UTF-8. `from` may be a tree of the user's own repository. */
  async diff(from: string, to: string): Promise<string> {
    if (from === to) return '';
    const { root, gitDir } = this.workspace;
    const excluded = filesBeingWritten(root).map((path) => `:(exclude,literal)${path}`);
    const args = ['diff-tree', '--patch', '--binary', '--find-renames', from, to, '--', ...excluded];
    const env = { GIT_ALTERNATE_OBJECT_DIRECTORIES: gitDir ? JSON.stringify(join(gitDir, 'objects')) : '' };
    const patch = await this.#git(args, { env });
    if (isUtf8(bytesOf(patch))) return bytesOf(patch).toString();

    // An artifact is text, so a file in another encoding goes as a binary patch, after a comment for people to read.
    const binary = filePatchesOf(await this.#git([...AS_BINARY, ...args], { env }));
    const parts = filePatchesOf(patch).map((part, at) =>
      isUtf8(bytesOf(part)) ? bytesOf(part).toString() : `${part.replace(/([^\n]*\n)/g, '# $1')}${binary[at]}`,
    );
    return parts.join('');
  }

  /** `tree` with the changes of `patch` taken out, in each file where they can still be told from later ones. */
  async without(patch: string, tree: string): Promise<string> {
    if (patch === '') return tree;
    const env = { GIT_INDEX_FILE: join(this.#store, 'scratch') };
    const applies = (part: string, ...flags: string[]): Promise<boolean> =>
      this.#apply(part, ['--cached', ...flags], env).then(
        () => true,
        (error) => (error instanceof GitError ? false : Promise.reject(error)),
      );
    await this.#git(['read-tree', tree], { env });
    for (const part of (await applies(patch, '--reverse')) ? [] : filePatchesOf(patch)) {
      // A part that applies forwards has been taken out already. Otherwise the lines around it may have changed.
      if (!(await applies(part, '--reverse')) && !(await applies(part, '--check')))
        await applies(part, '--reverse', '-C0');
    }
    return (await this.#git(['write-tree'], { env })).trim();
  }

  /** Takes the changes of `patch` out of the files themselves. */
  async undo(patch: string): Promise<void> {
    await this.#apply(patch, ['--reverse']);
  }

  #apply(patch: string, flags: readonly string[], env?: GitCall['env']): Promise<Raw> {
    return this.#git(['apply', '--whitespace=nowarn', ...flags], { env, input: toRaw(patch) });
  }

  #git(args: readonly string[], { env, input }: Omit<GitCall, 'cwd'> = {}): Promise<Raw> {
    const { root } = this.workspace;
    const own = { GIT_DIR: this.#store, GIT_WORK_TREE: root, GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' };
    return git(this.launch, [...SETTINGS, ...args], { cwd: root, env: { ...own, ...env }, input });
  }

  /**
   * Asks each repository, inner ones included, which of its files are not ignored. `folder` is empty or ends in a
   * slash.
   */
  async #list(folder: Raw): Promise<{ files: Raw[]; ignored: Raw[] }> {
    const cwd = this.#pathOf(folder).toString();
    const list = async (...flags: string[]): Promise<Raw[]> => {
      const args = ['ls-files', '-z', '--others', '--exclude-standard', ...flags];
      const isPlain = folder === '' && !this.workspace.gitDir;
      // Outside a repository, an empty index makes every file an untracked one.
      const listing = isPlain
        ? this.#git(args, { env: { GIT_INDEX_FILE: join(this.#store, 'none') } })
        : git(this.launch, args, { cwd });
      return entriesOf(await listing).map((path) => folder + path);
    };
    const [entries, ignored] = await Promise.all([list('--cached'), list('--ignored', '--directory')]);
    const inner = [];
    for (const entry of new Set(entries)) {
      const path = entry.replace(/\/?$/, '/');
      if (path !== './' && existsSync(this.#pathOf(`${path}.git`))) inner.push(await this.#list(path));
    }
    return {
      files: [...entries, ...inner.flatMap(({ files }) => files)],
      ignored: [...ignored, ...inner.flatMap((found) => found.ignored)],
    };
  }

  /** Keeps the paths that git can store. A node's home is always left out, with or without its `.gitignore`. */
  #readable(paths: readonly Raw[]): Raw[] {
    const folders = new Map<Raw, boolean>([['.', true]]);
    const mayEnter = (folder: Raw): boolean => {
      const may =
        folders.get(folder) ??
        (mayEnter(dirname(folder)) &&
          this.#statsOf(folder)?.isDirectory() === true &&
          !isNodeHome(this.#pathOf(folder).toString()));
      folders.set(folder, may);
      return may;
    };
    return [...new Set(paths)].filter(
      (path) => mayEnter(dirname(path)) && this.#statsOf(path)?.isDirectory() === false,
    );
  }

  /** Undefined unless the path is a folder, a symbolic link or a readable file. */
  #statsOf(path: Raw): Stats | undefined {
    try {
      const stats = lstatSync(this.#pathOf(path));
      if (stats.isFile()) accessSync(this.#pathOf(path), constants.R_OK);
      return stats.isFile() || stats.isSymbolicLink() || stats.isDirectory() ? stats : undefined;
    } catch {
      return undefined;
    }
  }

  #pathOf(path: Raw): Buffer {
    return bytesOf(`${toRaw(this.workspace.root)}/${path}`);
  }
}
