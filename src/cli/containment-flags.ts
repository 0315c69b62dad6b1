/** The flags that say what a command may see. `start`, `run` and `research` share them. */
import { type Command, Option } from 'commander';
import type { ContainmentPlan } from '../agents/commands/containment.js';
import { checkVariables } from '../agents/commands/environment.js';
import { findSandbox } from '../agents/commands/sandbox.js';
import { resolveHome } from '../api/home-files.js';
import { SocietyError } from '../errors.js';
import { hasProgram, type ProgramFlags } from './acp-flags.js';
import { type CommandFlags, hasCommand } from './command-flags.js';
import { absolutePath, commaSeparated, folder } from './flags.js';
import { tell } from './terminal/streams.js';

export interface ContainmentFlags {
  env?: string[];
  hide?: string[];
  writable?: string[];
  sandbox?: boolean;
}

export const CONTAINMENT_GROUP = 'Options for the programs that do steps:';

/** Only `start` and `run` have commands whose writes are confined. */
export const writableOption = (): Option =>
  new Option('--writable <dir>', 'one more folder that --agent, or --command in a workspace, may write; repeatable')
    .argParser((value, earlier: string[] = []) => [...earlier, folder(value)])
    .helpGroup(CONTAINMENT_GROUP);

export function addContainmentFlags(command: Command): Command {
  const paths = (value: string, earlier: string[] = []): string[] => [...earlier, absolutePath(value)];
  return command
    .optionsGroup(CONTAINMENT_GROUP)
    .option('--env <name>', 'one more environment variable to pass to the command; repeatable', commaSeparated)
    .option('--hide <file>', "a file or folder to hide from it, as the node's home is; repeatable", paths)
    .option('--sandbox', 'refuse to run it without a sandbox, as start does by default')
    .option('--no-sandbox', 'run it without one, so that it can read the home and act as the node');
}

function refuse(message: string): never {
  throw new SocietyError('invalid_input', message);
}

/** Checked here and not by the flags' parsers, because Commander quotes a refused value, which may hold a secret. */
export function checkContainmentFlags(flags: ContainmentFlags & CommandFlags & ProgramFlags): void {
  const { env = [], hide = [], writable = [], sandbox, agent } = flags;
  const stray = env.length > 0 ? '--env' : hide.length > 0 ? '--hide' : sandbox && '--sandbox';
  if (stray && !hasProgram(flags) && !hasCommand(flags))
    refuse(`${stray} applies to --exec, --agent, --acp or --command, and none was given.`);
  if (writable.length > 0 && (sandbox === false || !(agent || hasCommand(flags))))
    refuse('--writable applies to --agent or --command in the sandbox. Other commands can write wherever you can.');
  checkVariables(env, '--env');
  if (hide.length > 0 && sandbox === false) refuse('--hide needs the sandbox, which --no-sandbox turns off.');
}

/** For a daemon with a command. `secretFiles` are those of its settings that hold an invite or another secret. */
export function containmentOf(flags: ContainmentFlags, home: string, secretFiles: readonly string[]): ContainmentPlan {
  const { env, hide = [], writable } = flags;
  if (flags.sandbox === false) return { env };
  const sandbox = findSandbox();
  if ('problem' in sandbox) refuse(`A command needs a sandbox, and ${sandbox.problem}, or give --no-sandbox.`);
  const hidden = [resolveHome('~/.society'), resolveHome(), ...secretFiles, ...hide];
  return { env, confinement: { sandbox, home, hidden, writable } };
}

export function unsetVariablesWarning({ env = [] }: ContainmentFlags): string | undefined {
  const unset = env.filter((name) => process.env[name] === undefined);
  return unset.length > 0 ? `--env names what is not set in the environment: ${unset.join(', ')}.` : undefined;
}

/**
 * The same flags for daemons that work on the operator's own plan, and so carry on where there is no sandbox. Warnings are
 * told here, since nobody reads those daemons' logs.
 */
export function commandArgs(flags: ContainmentFlags & CommandFlags & ProgramFlags): string[] {
  checkContainmentFlags(flags);
  const { exec, acp, command = [], env = [], hide = [], writable = [] } = flags;
  if (!hasProgram(flags) && !hasCommand(flags)) return [];
  const unset = unsetVariablesWarning(flags);
  if (unset) tell(`warning: ${unset}`);
  const args = [
    ...(exec === undefined ? [] : [`--exec=${exec}`]),
    ...(acp === undefined ? [] : [`--acp=${acp}`]),
    ...command.map((named) => `--command=${named.join('=')}`),
    ...env.map((name) => `--env=${name}`),
  ];
  if (flags.sandbox === false) return [...args, '--no-sandbox'];
  const sandbox = findSandbox();
  if (!('problem' in sandbox))
    return [...args, ...hide.map((path) => `--hide=${path}`), ...writable.map((path) => `--writable=${path}`)];
  if (flags.sandbox || hide.length > 0) refuse(`A sandbox was asked for, and ${sandbox.problem}.`);
  tell(`warning: The command runs without a sandbox, because ${sandbox.problem}.`);
  return [...args, '--no-sandbox'];
}

/** Makes a daemon that runs a sandboxed command hide these homes too. */
export function hiding(homes: readonly string[], args: readonly string[]): string[] {
  const isConfined =
    args.some((arg) => /^--(exec|acp|agent|command|setup)(=|$)/.test(arg)) && !args.includes('--no-sandbox');
  return isConfined ? [...args, ...homes.map((home) => `--hide=${home}`)] : [...args];
}
