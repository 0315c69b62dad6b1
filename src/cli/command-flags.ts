/** `--command NAME=CMD`, which `start` and `run` share. */

import { InvalidArgumentError, Option } from 'commander';
import { commandNameSchema } from '../rules/swarm/commands.js';
import type { RepoFlags } from './repo-flags.js';

export interface CommandFlags {
  command?: [name: string, command: string][];
}

/** A repository's set-up command is contained as a named one is. */
export const hasCommand = ({ command = [], setup = [] }: CommandFlags & RepoFlags): boolean =>
  command.length + setup.length > 0;

function namedCommand(value: string, earlier: CommandFlags['command'] = []): CommandFlags['command'] {
  const [, written, command = ''] = /^([^=]*)=(.*)$/s.exec(value) ?? [];
  if (command.trim() === '') throw new InvalidArgumentError(`Give a name and a command, such as test="npm test".`);
  const { data: name, error } = commandNameSchema.safeParse(written);
  if (name === undefined) throw new InvalidArgumentError(`The name ${error?.issues[0]?.message}.`);
  if (earlier.some(([other]) => other === name)) throw new InvalidArgumentError(`"${name}" is named twice.`);
  return [...earlier, [name, command]];
}

export const commandOption = (): Option =>
  new Option('--command <name=command>', 'a shell command for the steps that have "run: NAME"; repeatable').argParser(
    namedCommand,
  );
