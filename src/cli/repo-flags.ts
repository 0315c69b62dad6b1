/** `--repo`, `--setup` and `--copy`, which `start` and `run` share. */
import { resolve } from 'node:path';
import { type Command, InvalidArgumentError } from 'commander';
import { copiedPathSchema, type Repos } from '../agents/workspaces/settings.js';
import { withHomeFolder } from '../api/home-files.js';
import { SocietyError } from '../errors.js';
import { didYouMean } from '../near-names.js';
import { repoNameSchema } from '../protocol/workspace.js';

type Pairs = [name: string, value: string][];

export interface RepoFlags {
  repo?: Pairs;
  setup?: Pairs;
  copy?: Pairs;
}

function pairs(example: string, read: (value: string) => string, mayRepeat = false) {
  return (given: string, earlier: Pairs = []): Pairs => {
    const [, written, value = ''] = /^([^=]*)=(.*)$/s.exec(given) ?? [];
    if (value.trim() === '')
      throw new InvalidArgumentError(`Give the repository's name and a value, such as '${example}'.`);
    const { data: name, error } = repoNameSchema.safeParse(written?.trim());
    if (name === undefined) throw new InvalidArgumentError(`The name ${error?.issues[0]?.message}.`);
    if (!mayRepeat && earlier.some(([other]) => other === name))
      throw new InvalidArgumentError(`"${name}" is named twice.`);
    return [...earlier, [name, read(value)]];
  };
}

function copiedPath(value: string): string {
  const { data, error } = copiedPathSchema.safeParse(value);
  if (data === undefined) throw new InvalidArgumentError(`It ${error?.issues[0]?.message}.`);
  return data;
}

export function addRepoFlags(command: Command): Command {
  return command
    .option(
      '--repo <name=dir>',
      'a git repository, for the plans whose workspace has that name; repeatable',
      pairs('app=.', (path) => resolve(withHomeFolder(path))),
    )
    .option(
      '--setup <name=command>',
      'a shell command that prepares each worktree of that repository; repeatable',
      pairs('app="npm ci"', String),
    )
    .option(
      '--copy <name=path>',
      'an ignored file or folder of that repository to copy into each worktree; repeatable',
      pairs('app=.env', copiedPath, true),
    );
}

export function reposOf({ repo = [], setup = [], copy = [] }: RepoFlags): Repos | undefined {
  const names = repo.map(([name]) => name);
  for (const [flag, given] of Object.entries({ setup, copy })) {
    const [stray] = given.find(([name]) => !names.includes(name)) ?? [];
    if (stray !== undefined)
      throw new SocietyError(
        'invalid_input',
        `--${flag} names "${stray}", which no --repo does.${didYouMean(stray, names)}`,
      );
  }
  const valuesFor = (name: string, given: Pairs): string[] =>
    given.flatMap(([other, value]) => (other === name ? value : []));
  const repos = repo.map(([name, path]) => [
    name,
    { path, setup: valuesFor(name, setup)[0], copy: valuesFor(name, copy) },
  ]);
  return repo.length > 0 ? Object.fromEntries(repos) : undefined;
}

/** The same flags, for a daemon that this process starts. */
export function repoArgs({ repo = [], setup = [], copy = [] }: RepoFlags): string[] {
  return Object.entries({ repo, setup, copy }).flatMap(([flag, given]) =>
    given.map((pair) => `--${flag}=${pair.join('=')}`),
  );
}
