/** The program behind `--agent` or `--acp`: how it is launched, and what to say when it fails. */
import { accessSync, constants, mkdirSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';
import { messageOf, SocietyError } from '../../errors.js';
import type { CommandOptions } from '../commands/containment.js';
import type { Task } from './client.js';
import { opencodeTokens } from './opencode-tokens.js';
import { type AgentName, type Preset, presetOf } from './presets.js';

export type AcpChoice = { agent: AgentName } | { command: string };

export interface Program extends Pick<CommandOptions, 'command' | 'strict'> {
  readonly title: string;
  readonly preset?: Preset;
}

function isOnPath(program: string): boolean {
  return (process.env.PATH ?? '').split(delimiter).some((folder) => {
    try {
      accessSync(resolve(folder, program), constants.X_OK);
      return true;
    } catch {
      return false;
    }
  });
}

export function requireInstalled(name: AgentName): void {
  const { title, command, install } = presetOf(name, true);
  const [program = ''] = command.split(' ');
  if (!isOnPath(program))
    throw new SocietyError(
      'unavailable',
      `${title} needs ${program}, which is not on the PATH. Install it: ${install}`,
    );
}

/** Also makes the agent's own folders, which it could not do from inside the sandbox. */
export function prepareProgram(choice: AcpChoice, isConfined: boolean): Program {
  if ('command' in choice) return { title: 'The agent', command: choice.command };
  requireInstalled(choice.agent);
  const preset = presetOf(choice.agent, isConfined);
  const { title, command, folders, files = [], variables, fixedVariables } = preset;
  try {
    for (const folder of folders) mkdirSync(folder, { recursive: true, mode: 0o700 });
  } catch (error) {
    throw new SocietyError('unavailable', `${title} has nowhere to keep its settings: ${messageOf(error)}`);
  }
  const strict = { settings: [...folders, ...files], providers: variables, variables: fixedVariables };
  return { title, command, preset, strict };
}

export function presetPartOfTask({ preset }: Program, options: CommandOptions): Pick<Task, 'mode' | 'countTokens'> {
  const countTokens: Task['countTokens'] = (sessionId, sinceMs) => opencodeTokens(options, sessionId, sinceMs);
  if (preset?.reportsEachRequest)
    return { mode: preset.mode, countTokens: async (_id, _since, turn) => turn.sumOfRequests || undefined };
  return { mode: preset?.mode, ...(preset?.exportsTokens && { countTokens }) };
}
