/** The operator's own clone. It is only read, except that a checkout adds objects and one branch. */

import { existsSync, realpathSync, statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { messageOf, SocietyError } from '../../errors.js';
import { isWithin } from '../commands/hidden-paths.js';
import { Git, linesOf, textOf } from './git.js';

/** The first release that can merge without a working folder. */
const OLDEST_GIT = [2, 38] as const;
const NEVER: AbortSignal = new AbortController().signal;

function refuse(message: string): never {
  throw new SocietyError('invalid_input', message);
}

const readIfThere = (path: string): Promise<string> => readFile(path, 'latin1').catch(() => '');

async function requireRecentGit(git: Git): Promise<void> {
  const version = await git.line(['version']);
  const [major = 0, minor = 0] = version.match(/\d+/g)?.map(Number) ?? [];
  if ((major - OLDEST_GIT[0] || minor - OLDEST_GIT[1]) < 0)
    refuse(`A repository needs git ${OLDEST_GIT.join('.')} or later, and this is ${version}.`);
}

export class Clone {
  private constructor(
    readonly path: string,
    /** The one that all of the clone's working folders share. */
    private readonly gitDir: string,
    readonly objectFormat: string,
    private readonly isBare: boolean,
  ) {}

  static async open(given: string): Promise<Clone> {
    if (!statSync(given, { throwIfNoEntry: false })?.isDirectory()) refuse(`${resolve(given)}: no such folder.`);
    const path = realpathSync.native(given);
    const git = new Git(path, {}, NEVER);
    await requireRecentGit(git);
    const facts = ['--path-format=absolute', '--git-common-dir', '--show-object-format', '--is-bare-repository'];
    const [gitDir = '', format = '', isBare] = await git.line(['rev-parse', ...facts]).then(
      (answer) => answer.split('\n'),
      (error) => refuse(`${path} is not a git repository that can be used. ${messageOf(error)}`),
    );
    const top =
      isBare === 'true' ? gitDir : await git.line(['rev-parse', '--show-toplevel']).catch(() => join(gitDir, '..'));
    if (realpathSync.native(top) !== path) refuse(`${path} is inside the repository ${top}. Give that folder instead.`);
    return new Clone(path, gitDir, format, isBare === 'true');
  }

  get objects(): string {
    return join(this.gitDir, 'objects');
  }

  /** Without a working folder that holds the user's home, where agents keep their settings. */
  get folders(): string[] {
    return isWithin(this.path, homedir()) ? [this.gitDir] : [this.path, this.gitDir];
  }

  git(signal: AbortSignal): Git {
    return new Git(this.path, {}, signal);
  }

  /** In a shallow clone, the commits whose parents it lacks. */
  async shallowCommits(): Promise<string[]> {
    return linesOf(await readIfThere(join(this.gitDir, 'shallow')));
  }

  /** The patterns that the operator ignores besides those in `.gitignore` files, as bytes. */
  async excludes(signal: AbortSignal): Promise<Buffer> {
    const named = await this.git(signal).line(['config', '--path', 'core.excludesFile'], { mayDecline: true });
    const usual = join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'git', 'ignore');
    const files = [resolve(this.path, named || usual), join(this.gitDir, 'info', 'exclude')];
    return Buffer.from((await Promise.all(files.map(readIfThere))).join('\n'), 'latin1');
  }

  async resolve(revision: string | undefined, signal: AbortSignal): Promise<string> {
    const commit = await this.git(signal).commitOf(revision ?? 'HEAD');
    if (commit) return commit;
    if (revision === undefined) refuse(`${this.path} has no commit to start from. Make one first.`);
    return refuse(`workspace.base: ${JSON.stringify(revision)} names no commit in ${this.path}.`);
  }

  async hasUncommittedChanges(signal: AbortSignal): Promise<boolean> {
    return !this.isBare && (await this.git(signal).run(['status', '--porcelain', '--untracked-files=normal'])) !== '';
  }

  /** For a path, relative to the top, that is to be copied into worktrees. */
  async requireUntracked(path: string): Promise<void> {
    if (!existsSync(join(this.path, path))) refuse(`${join(this.path, path)} is to be copied, and does not exist.`);
    if (await this.git(NEVER).run(['ls-files', '--', `:(literal)${path}`]))
      refuse(`${path} is to be copied, and git tracks it or files in it. Name only files that are in no commit.`);
  }

  /** Resolves to the branch's commit if it exists. Unless `mayMove`, that must be `wanted`. */
  async requireFreeBranch(
    branch: string,
    mayMove: boolean,
    wanted?: string,
    signal = NEVER,
  ): Promise<string | undefined> {
    const [git, ref] = [this.git(signal), `refs/heads/${branch}`];
    const isPlain = !/^(-|HEAD$|@$|\/)|\/\/|\p{Cc}/u.test(branch);
    if (!isPlain || !(await git.line(['check-ref-format', '--normalize', ref], { mayDecline: true })))
      refuse(`${JSON.stringify(branch)} cannot be the name of a git branch.`);
    const listed = await git.line(['for-each-ref', '--format=%(refname) %(objectname)', 'refs/heads']);
    const branches = new Map(linesOf(listed).map((line) => line.split(' ') as [string, string]));
    const inTheWay = [...branches.keys()].find((other) => other.startsWith(`${ref}/`) || ref.startsWith(`${other}/`));
    if (inTheWay)
      refuse(
        `Git cannot have a branch "${branch}" beside "${inTheWay.slice('refs/heads/'.length)}". Choose another name.`,
      );

    const present = branches.get(ref);
    if (present !== undefined && present === wanted) return present;
    if (
      textOf(await git.run(['worktree', 'list', '--porcelain', '-z']))
        .split('\0')
        .includes(`branch ${ref}`)
    )
      refuse(`The branch "${branch}" is checked out in ${this.path} or one of its worktrees. Choose another name.`);
    if (present !== undefined && !mayMove)
      refuse(`The branch "${branch}" exists in ${this.path}. Choose another name, or give --force to move it.`);
    return present;
  }

  /** It fails if the branch has changed since it was seen at `from`. */
  async setBranch(
    branch: string,
    commit: string,
    from: string | undefined,
    pack: AsyncIterable<Buffer>,
    signal: AbortSignal,
  ) {
    const git = this.git(signal);
    await git.run(['index-pack', '--stdin'], { input: pack });
    await git.run([
      'update-ref',
      '--no-deref',
      '-m',
      'society-node: checkout',
      `refs/heads/${branch}`,
      commit,
      from ?? '',
    ]);
  }
}
