import type { Command } from 'commander';
import { LIMITS } from '../../protocol/limits.js';
import type { Budget } from '../../rules/budget/records.js';
import { acpOption, agentOption } from '../acp-flags.js';
import { addBudgetFlags, withBudget } from '../budget-flags.js';
import { commandOption } from '../command-flags.js';
import { addContainmentFlags, writableOption } from '../containment-flags.js';
import { examples, folder, shellCommand, wholeNumber } from '../flags.js';
import type { Invocation } from '../invocation.js';
import { addModelFlags } from '../model-flags.js';
import { type ParamFlags, paramOption, withArgs } from '../plan/params.js';
import { namesFile, planFrom } from '../plan/source.js';
import { addRemoteAgentFlags } from '../remote-agent-flags.js';
import { addRepoFlags } from '../repo-flags.js';
import type { RunSettings } from '../run/run-plan.js';

const MAX_AGENTS = 100;

export function addRunCommand(program: Command, cli: Invocation): void {
  const command = program
    .command('run')
    .description('run one chain on a mesh of local daemons, and print its results')
    .argument('<file-or-goal>', 'a plan in JSON or YAML, - for a plan on stdin, or a goal')
    .option('--template <name>', 'the built-in plan to follow toward the goal')
    .addOption(paramOption())
    .addOption(agentOption('several'))
    .addOption(acpOption())
    .option('--exec <command>', 'the shell command that does each step, with a prompt on stdin', shellCommand)
    .addOption(commandOption())
    .option('--cwd <dir>', 'where the agent, --command or --tools run', folder)
    .option(
      '--agents <n>',
      'how many daemons to start (default: 3 or one for each --agent, or as many as the reviews need)',
      wholeNumber(1, MAX_AGENTS),
    )
    .option('--concurrency <n>', 'how many steps each agent runs at once', wholeNumber(1, LIMITS.concurrency), 1)
    .option('--resume', 'carry on with the last run of this plan, retrying its failed steps')
    .option('--key <key>', 'a second run with the same key gives the first chain, finishing it if need be')
    .option('--branch <branch>', 'leave the accepted work on this new branch of the --repo')
    .option('--force', 'move that branch if it exists')
    .option('-y, --yes', 'approve every action without asking, but no spending past a budget')
    .option('--dashboard', 'keep the daemons up after the result until Ctrl-C, to look at their dashboard')
    .addHelpText(
      'after',
      examples(
        'run plan.yaml --agent claude --agent codex --cwd ~/repo',
        'run pipeline.yaml --command "test=npm test" --command build=./build.sh',
        'run "Is SQLite enough for our queue?" --template second_opinion --exec "ollama run llama3"',
        'run "Compare three job queues" --model ollama:llama3.2',
      ),
    )
    .action(
      async (
        source: string,
        { template, param, ...settings }: RunSettings & ParamFlags & Budget & { template?: string },
      ) => {
        const written = await planFrom(namesFile(source) ? { file: source } : { goal: source }, template);
        const plan = await withArgs(withBudget(written, settings), param);
        const { runPlan } = await import('../run/run-plan.js');
        await runPlan(cli, plan, settings);
      },
    );
  addModelFlags(
    addContainmentFlags(addBudgetFlags(addRepoFlags(addRemoteAgentFlags(command)))).addOption(writableOption()),
  );
}
