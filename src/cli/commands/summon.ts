import type { Command } from 'commander';
import { commandLine } from '../../api/command-line.js';
import { SocietyError } from '../../errors.js';
import { counted } from '../../protocol/counted.js';
import type { Budget } from '../../rules/budget/records.js';
import { addBudgetFlags, withBudget } from '../budget-flags.js';
import { nameAmong } from '../default-room.js';
import { examples } from '../flags.js';
import { shortId } from '../ids.js';
import { interruption } from '../interrupt.js';
import type { Invocation } from '../invocation.js';
import { type ParamFlags, paramOption, withArgs } from '../plan/params.js';
import { planFrom, sourceOf } from '../plan/source.js';
import { followChain } from '../progress/follow.js';
import { reportChain, tellWarnings } from '../progress/report.js';
import { tell } from '../terminal/streams.js';

interface SummonFlags extends ParamFlags, Budget {
  file?: string;
  template?: string;
  workspace?: string;
  room?: string;
  key?: string;
  wait?: boolean;
  yes?: boolean;
}

async function summon(cli: Invocation, goal: string | undefined, flags: SummonFlags): Promise<void> {
  const { file, template, room, key, wait, yes } = flags;
  if (yes && !wait)
    throw new SocietyError('invalid_input', '--yes approves actions while waiting, so it needs --wait.');
  const plan = await withArgs(withBudget(await planFrom(sourceOf(goal, file), template), flags), flags.param);

  await cli.withDaemon(async (client) => {
    const stopHearing = client.on('notice', ({ message }) => tell(message));
    const workspace = flags.workspace === undefined ? plan.workspace : { repo: flags.workspace };
    const chain = await client.summon({ ...plan, workspace, room, key });
    const showLine = commandLine(`chain show ${shortId(chain.chain_id)}`, cli.home);
    tellWarnings(chain.warnings);
    const where = nameAmong(await client.listRooms(), chain.room_id);
    const isRepeat = chain.warnings.some(({ code }) => code === 'repeated_key');
    tell(
      `${isRepeat ? 'It has' : 'Summoned'} ${counted(chain.steps.length, 'step')} in the room "${where}". To look: ${showLine}`,
    );
    if (!wait) return cli.print(chain, ({ chain_id }) => [chain_id]);

    stopHearing();
    const ended = await followChain(client, chain.chain_id, { signal: interruption(), approvesAll: yes }).catch(
      (error: unknown) => {
        if (!(error instanceof SocietyError) || error.code !== 'aborted') throw error;
        throw new SocietyError('aborted', `Stopped waiting. The chain goes on: ${showLine}`);
      },
    );
    reportChain(cli, ended);
  });
}

export function addSummonCommand(program: Command, cli: Invocation): void {
  const command = program
    .command('summon [goal]')
    .description("start a chain, led by this home's daemon, and print its ID")
    .option('--file <file>', 'a plan in JSON or YAML, or - for stdin')
    .option('--template <name>', 'the built-in plan to follow toward the goal')
    .addOption(paramOption())
    .option('--workspace <name>', "the repository to work in, from its HEAD (default: the plan's workspace)")
    .option('--room <room>', "where to run it (default: the daemon's default room)")
    .option('--key <key>', 'a second summon from this home with the same key gives the first chain')
    .option('--wait', 'show progress until the chain ends, then print its results')
    .option('-y, --yes', 'with --wait, approve every action without asking, but no spending past a budget')
    .addHelpText(
      'after',
      examples(
        'summon "Fix the flaky login test" --template bug_fix',
        'summon --file plan.yaml --param repo=acme/shop --wait',
      ),
    )
    .action((goal: string | undefined, flags: SummonFlags) => summon(cli, goal, flags));
  addBudgetFlags(command);
}
