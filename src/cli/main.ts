import { Command, CommanderError } from 'commander';
import { packageVersion } from '../api/version.js';
import { toWireError } from '../api/wire.js';
import type { ErrorCode } from '../errors.js';
import { addApprovalCommands } from './commands/approvals.js';
import { addCardCommands } from './commands/cards.js';
import { addChainCommands } from './commands/chain.js';
import { addHandoverCommand } from './commands/handover.js';
import { addMcpCommand } from './commands/mcp.js';
import { addMissionCommands } from './commands/mission.js';
import { addNodeCommands } from './commands/node.js';
import { addResearchCommand } from './commands/research.js';
import { addRoomCommands } from './commands/room.js';
import { addRunCommand } from './commands/run.js';
import { addStartCommand } from './commands/start.js';
import { addStepCommands } from './commands/step.js';
import { addSummonCommand } from './commands/summon.js';
import { addSwarmCommands } from './commands/swarm.js';
import { addVerifyCommand } from './commands/verify.js';
import { examples } from './flags.js';
import { Invocation } from './invocation.js';
import { ignoreClosedPipes, tell } from './terminal/streams.js';
import { jsonOf, oneLine } from './terminal/text.js';

const EXIT = { success: 0, failure: 1, badInput: 2 } as const;
const BAD_INPUT: ErrorCode[] = ['invalid_input', 'invalid_plan', 'ambiguous_step', 'too_large'];

function createProgram(): Command {
  return new Command('society-node')
    .description('Agents work through plans together, peer to peer, with signed claims and reviews.')
    .version(packageVersion())
    .option('--home <dir>', "the node's identity and data (default: $SOCIETY_HOME, or ~/.society)")
    .option('--json', 'print results as JSON')
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError: (message) => tell(message) })
    .exitOverride()
    .addHelpText('after', examples('run "Compare three job queues" --template research_swarm --exec "claude -p"'));
}

/** Runs one command line, and resolves to its exit code. */
export async function main(args: string[]): Promise<number> {
  ignoreClosedPipes();
  const program = createProgram();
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
    process.stderr.write(`${cli.isJson ? jsonOf({ error }) : `error: ${oneLine(error.message)}`}\n`);
    return BAD_INPUT.includes(error.code) ? EXIT.badInput : EXIT.failure;
  }
}
