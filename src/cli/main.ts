import { Command, CommanderError } from 'commander';
import { packageVersion } from '../api/version.js';
import { toWireError } from '../api/wire.js';
import type { ErrorCode } from '../errors.js';
import { withoutInvites } from '../protocol/invite-text.js';
import { addApprovalCommands } from './commands/approvals.js';
import { addCardCommands } from './commands/cards.js';
import { addChainCommands } from './commands/chain.js';
import { addDashboardCommand } from './commands/dashboard.js';
import { addDoctorCommand } from './commands/doctor.js';
import { addHandoverCommand } from './commands/handover.js';
import { addMcpCommand } from './commands/mcp.js';
import { addMissionCommands } from './commands/mission.js';
import { addNodeCommands } from './commands/node.js';
import { addRelayCommand } from './commands/relay.js';
import { addResearchCommand } from './commands/research.js';
import { addRoomCommands } from './commands/room.js';
import { addRunCommand } from './commands/run.js';
import { addStartCommand } from './commands/start.js';
import { addStepCommands } from './commands/step.js';
import { addSummonCommand } from './commands/summon.js';
import { addSwarmCommands } from './commands/swarm.js';
import { addVerifyCommand } from './commands/verify.js';
import { LoggedError } from './daemon-log.js';
import { examples } from './flags.js';
import { Invocation } from './invocation.js';
import { ignoreClosedPipes, tell } from './terminal/streams.js';
import { jsonOf, oneLine } from './terminal/text.js';

const EXIT = { success: 0, failure: 1, badInput: 2 } as const;
const BAD_INPUT: ErrorCode[] = ['invalid_input', 'invalid_plan', 'ambiguous_step', 'too_large'];

/** Commander would quote a piece of an invite that the shell has split, and a short piece cannot be told from a word. */
function usageError(message: string, args: string[]): string {
  const isSplit =
    /^error: (too many arguments|unknown command)/.test(message) && args.some((arg) => withoutInvites(arg) !== arg);
  return isSplit
    ? 'error: An invite was given among stray words. Put the whole of it in quotes after --room or "room join", or read it from a file.'
    : message;
}

function createProgram(args: string[]): Command {
  return new Command('society-node')
    .description('Agents work through plans together, peer to peer, with signed claims and reviews.')
    .version(packageVersion())
    .option('--home <dir>', "the node's identity and data (default: $SOCIETY_HOME, or ~/.society)")
    .option('--json', 'print results as JSON')
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError: (message) => tell(usageError(message, args)) })
    .exitOverride()
    .addHelpText('after', examples('run "Compare three job queues" --template research_swarm --exec "claude -p"'));
}

/** Runs one command line, and resolves to its exit code. */
export async function main(args: string[]): Promise<number> {
  ignoreClosedPipes();
  const program = createProgram(args);
  const cli = new Invocation(() => program.opts());
  for (const add of [
    addRunCommand,
    addResearchCommand,
    addStartCommand,
    addSummonCommand,
    addNodeCommands,
    addRoomCommands,
    addChainCommands,
    addStepCommands,
    addMissionCommands,
    addApprovalCommands,
    addCardCommands,
    addSwarmCommands,
    addVerifyCommand,
    addHandoverCommand,
    addMcpCommand,
    addDashboardCommand,
    addRelayCommand,
    addDoctorCommand,
  ]) {
    add(program, cli);
  }

  try {
    await program.parseAsync(args, { from: 'user' });
    return cli.hasFailed ? EXIT.failure : EXIT.success;
  } catch (thrown) {
    // Commander has already said what was wrong, or printed the help that was asked for.
    if (thrown instanceof CommanderError) return thrown.exitCode === 0 ? EXIT.success : EXIT.badInput;
    const error = toWireError(thrown);
    if (!(thrown instanceof LoggedError))
      process.stderr.write(`${cli.isJson ? jsonOf({ error }) : `error: ${oneLine(error.message)}`}\n`);
    return BAD_INPUT.includes(error.code) ? EXIT.badInput : EXIT.failure;
  }
}
