/** `--agent NAME` and `--acp CMD`, which `start` and `run` share. */
import { InvalidArgumentError, Option } from 'commander';
import { AGENT_NAMES, type AgentName } from '../agents/acp/presets.js';
import { didYouMean } from '../near-names.js';
import { shellCommand } from './flags.js';

/** The flags that make a program the agent. */
export interface ProgramFlags {
  exec?: string;
  acp?: string;
  agent?: AgentName[];
}

export const hasProgram = ({ exec, acp, agent }: ProgramFlags): boolean => (exec ?? acp ?? agent) !== undefined;

function agentName(value: string): AgentName {
  const name = AGENT_NAMES.find((known) => known === value.toLowerCase());
  if (name) return name;
  const remedy = `Use one of ${AGENT_NAMES.join(', ')}, or --acp for another.${didYouMean(value, [...AGENT_NAMES])}`;
  throw new InvalidArgumentError(remedy);
}

export function agentOption(count: 'one' | 'several'): Option {
  const about = `do steps with a coding agent: ${AGENT_NAMES.join(', ')}`;
  return new Option('--agent <name>', count === 'one' ? about : `${about}; repeatable`)
    .conflicts(['exec', 'acp', 'model'])
    .argParser((value, earlier: AgentName[] = []) => {
      if (count === 'one' && earlier.length > 0)
        throw new InvalidArgumentError(
          'A daemon has one agent. Start another daemon, with its own --home, for the next.',
        );
      return [...earlier, agentName(value)];
    });
}

export const acpOption = (): Option =>
  new Option('--acp <command>', 'do steps with this shell command, which speaks the Agent Client Protocol')
    .conflicts(['exec', 'model'])
    .argParser(shellCommand);
