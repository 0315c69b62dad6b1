/**
 * A repository of the node's own, which lasts for one attempt or call. It borrows the objects of the operator's clone,
 * and reads no settings but its own. So nothing from a peer or an agent reaches that clone, or chooses a program to run.
 */
import { appendFile, mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { toRaw } from '../edits/git.js';
import type { Clone } from './clone.js';
import { Git } from './git.js';

/** These take precedence over every `.gitattributes`, so files are the same byte for byte on every machine. */
const ATTRIBUTES = '* -text -eol -filter -ident -working-tree-encoding !diff !merge !conflict-marker-size\n';
const NO_SETTINGS = { GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1', GIT_ATTR_NOSYSTEM: '1' };
const CONFIG = `[core]
  attributesFile = /dev/null
  excludesFile = /dev/null
  protectHFS = true
  quotePath = false
[gc]
  auto = 0
[maintenance]
  auto = false
[commit]
  gpgSign = false
`;

/** No commit names the operator, who therefore needs no `user.name`. */
export const EMAIL = 'agent@society-node.invalid';

export class Scratch {
  readonly git: Git;
  /** Commits that count as having no parents. */
  readonly #shallow: string[] = [];
  #excludes: Buffer = Buffer.alloc(0);

  private constructor(
    readonly gitDir: string,
    readonly clone: Clone,
    signal: AbortSignal,
  ) {
    this.git = new Git(gitDir, { ...NO_SETTINGS, GIT_DIR: gitDir }, signal);
  }

  static async create(gitDir: string, clone: Clone, signal: AbortSignal): Promise<Scratch> {
    const scratch = new Scratch(gitDir, clone, signal);
    scratch.#shallow.push(...(await clone.shallowCommits()));
    scratch.#excludes = await clone.excludes(signal);
    await scratch.initialise(gitDir, clone.objects);
    return scratch;
  }

  get objects(): string {
    return join(this.gitDir, 'objects');
  }

  get shallow(): readonly string[] {
    return this.#shallow;
  }

  /** Makes a repository like this one that borrows `objects`. Its working folder, if any, is the one above it. */
  async initialise(gitDir: string, objects: string): Promise<void> {
    await mkdir(join(gitDir, 'info'), { recursive: true, mode: 0o700 });
    const flags = ['--template=', '--initial-branch=work', `--object-format=${this.clone.objectFormat}`];
    await this.git.run(['init', '--quiet', ...flags, ...(gitDir === this.gitDir ? ['--bare'] : [])], {
      env: gitDir === this.gitDir ? {} : { GIT_DIR: gitDir, GIT_WORK_TREE: join(gitDir, '..') },
    });
    await appendFile(join(gitDir, 'config'), CONFIG);
    await writeFile(join(gitDir, 'info', 'attributes'), ATTRIBUTES);
    await writeFile(join(gitDir, 'info', 'exclude'), this.#excludes);
    await writeFile(join(gitDir, 'objects', 'info', 'alternates'), `${JSON.stringify(objects)}\n`);
    await this.#writeShallow(gitDir);
  }

  async markShallow(commit: string): Promise<void> {
    this.#shallow.push(commit);
    await this.#writeShallow(this.gitDir);
  }

  /** For the files in `folder`, whose own `.git` plays no part. */
  over(folder: string): Git {
    return new Git(folder, { ...NO_SETTINGS, GIT_DIR: this.gitDir, GIT_WORK_TREE: folder }, this.git.signal);
  }

  treeOf(commit: string): Promise<string> {
    return this.git.line(['rev-parse', `${commit}^{tree}`]);
  }

  /** `seconds` is for a commit that every member must make alike. */
  commit(tree: string, parents: readonly string[], message: string, author: string, seconds?: number): Promise<string> {
    const identity = { NAME: author, EMAIL, ...(seconds !== undefined && { DATE: `@${seconds} +0000` }) };
    const env = Object.entries(identity).flatMap(([field, value]) => [
      [`GIT_AUTHOR_${field}`, value],
      [`GIT_COMMITTER_${field}`, value],
    ]);
    return this.git.line(['commit-tree', tree, ...parents.flatMap((parent) => ['-p', parent])], {
      input: toRaw(message.replaceAll('\0', '')),
      env: Object.fromEntries(env),
    });
  }

  async #writeShallow(gitDir: string): Promise<void> {
    if (this.#shallow.length > 0) await writeFile(join(gitDir, 'shallow'), `${this.#shallow.join('\n')}\n`);
  }
}
