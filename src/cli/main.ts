import { Command, CommanderError } from 'commander';
import { packageVersion } from '../api/version.js';
import { toWireError } from '../api/wire.js';
import type { ErrorCode } from '../errors.js';
import { withoutInvites } from '../protocol/invite-text.js';
import { LoggedError } from './daemon-log.js';
import { examples } from './flags.js';
import { Invocation } from './invocation.js';
import { ignoreClosedPipes, tell } from './terminal/streams.js';
import { jsonOf, oneLine } from './terminal/text.js';

const EXIT = { success: 0, failure: 1, badInput: 2 } as const;
const BAD_INPUT: ErrorCode[] = ['invalid_input', 'invalid_plan', 'ambiguous_step', 'ambiguous_room', 'too_large'];

type AddCommands = (program: Command, cli: Invocation) => void;

/** In the order of the help. */
const COMMANDS: [names: string[], load: () => Promise<AddCommands>][] = [
  [['run'], async () => (await import('./commands/run.js')).addRunCommand],
  [['research'], async () => (await import('./commands/research.js')).addResearchCommand],
  [['models'], async () => (await import('./commands/models.js')).addModelsCommands],
  [['start'], async () => (await import('./commands/start.js')).addStartCommand],
  [['stop'], async () => (await import('./commands/stop.js')).addStopCommand],
  [['summon'], async () => (await import('./commands/summon.js')).addSummonCommand],
  [['plan'], async () => (await import('./commands/plan.js')).addPlanCommands],
  [['id', 'status', 'peers', 'templates'], async () => (await import('./commands/node.js')).addNodeCommands],
  [['room'], async () => (await import('./commands/room.js')).addRoomCommands],
  [['key'], async () => (await import('./commands/key.js')).addKeyCommands],
  [['chain'], async () => (await import('./commands/chain.js')).addChainCommands],
  [['step'], async () => (await import('./commands/step.js')).addStepCommands],
  [['artifact'], async () => (await import('./commands/artifact.js')).addArtifactCommands],
  [['mission'], async () => (await import('./commands/mission.js')).addMissionCommands],
  [
    ['approvals', 'verdicts', 'approve', 'deny'],
    async () => (await import('./commands/approvals.js')).addApprovalCommands,
  ],
  [['questions', 'answer'], async () => (await import('./commands/questions.js')).addQuestionCommands],
  [['cards'], async () => (await import('./commands/cards.js')).addCardCommands],
  [['swarm', 'reputation'], async () => (await import('./commands/swarm.js')).addSwarmCommands],
  [['verify'], async () => (await import('./commands/verify.js')).addVerifyCommand],
  [['handover'], async () => (await import('./commands/handover.js')).addHandoverCommand],
  [['prune'], async () => (await import('./commands/prune.js')).addPruneCommand],
  [['backup', 'restore'], async () => (await import('./commands/backup.js')).addBackupCommands],
  [['mcp'], async () => (await import('./commands/mcp.js')).addMcpCommand],
  [['dashboard'], async () => (await import('./commands/dashboard.js')).addDashboardCommand],
  [['token'], async () => (await import('./commands/token.js')).addTokenCommands],
  [['relay'], async () => (await import('./commands/relay.js')).addRelayCommand],
  [['recover'], async () => (await import('./commands/recover.js')).addRecoverCommand],
  [['doctor'], async () => (await import('./commands/doctor.js')).addDoctorCommand],
];

/** Loads only the named command's file, to start sooner. The help and a mistyped name need every file. */
function commandsFor(args: string[]): Promise<AddCommands[]> {
  const word = args.find((arg, at) => !/^--(json$|home$|home=)/.test(arg) && args[at - 1] !== '--home') ?? '';
  const named = COMMANDS.filter(([names]) => names.includes(word));
  return Promise.all((named.length > 0 ? named : COMMANDS).map(([, load]) => load()));
}

/** Commander's error could quote part of an invite that the shell has split, and a short part looks like any word. */
function usageError(message: string, args: string[]): string {
  const isSplit =
    /^error: (too many arguments|unknown command)/.test(message) && args.some((arg) => withoutInvites(arg) !== arg);
  if (isSplit)
    return 'error: An invite was given among stray words. Put the whole of it in quotes after --room or "room join", or read it from a file.';
  return message.startsWith('error: too many arguments')
    ? `${message.trimEnd()} Put a goal or a command of several words in quotes.`
    : message;
}

function tellUsageError(said: string, args: string[]): void {
  const message = usageError(said, args);
  const error = { code: 'invalid_input', message: withoutInvites(message.replace(/^error: /, '').trim()) };
  if (args.includes('--json')) process.stderr.write(`${jsonOf({ error })}\n`);
  else tell(message);
}

function createProgram(args: string[]): Command {
  return new Command('society-node')
    .description('Agents work through plans together, peer to peer, with signed claims and reviews.')
    .version(packageVersion())
    .option('--home <dir>', "the node's identity and data (default: $SOCIETY_HOME, or ~/.society)")
    .option('--json', 'print results as JSON')
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError: (message) => tellUsageError(message, args) })
    .exitOverride()
    .addHelpText('after', examples('run "Compare three job queues" --template research_swarm --exec "claude -p"'));
}

/** The commands that `args` can mean, which with no arguments is all of them. */
export async function loadProgram(args: string[]): Promise<{ program: Command; cli: Invocation }> {
  const program = createProgram(args);
  const cli = new Invocation(() => program.opts());
  for (const add of await commandsFor(args)) add(program, cli);
  return { program, cli };
}

/** Runs one command line, and resolves to its exit code. */
export async function main(args: string[]): Promise<number> {
  ignoreClosedPipes();
  const { program, cli } = await loadProgram(args);

  try {
    await program.parseAsync(args, { from: 'user' });
    return cli.hasFailed ? EXIT.failure : EXIT.success;
  } catch (thrown) {
    // Commander has already said what was wrong, or printed the help that was asked for.
    if (thrown instanceof CommanderError) return thrown.exitCode === 0 ? EXIT.success : EXIT.badInput;
    const cause = toWireError(thrown);
    const error = { ...cause, message: cli.withHome(cause.message) };
    if (!(thrown instanceof LoggedError))
      process.stderr.write(`${cli.isJson ? jsonOf({ error }) : `error: ${oneLine(error.message)}`}\n`);
    return BAD_INPUT.includes(error.code) ? EXIT.badInput : EXIT.failure;
  }
}
