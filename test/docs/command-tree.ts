/** The real commands with their actions taken out, so that a line can be parsed and nothing runs. */
import { type Command, CommanderError } from 'commander';
import { folder } from '../../src/cli/flags.js';
import { loadProgram } from '../../src/cli/main.js';
import { Identity, SEED_BYTES } from '../../src/identity/identity.js';

const { did } = new Identity(new Uint8Array(SEED_BYTES));
/** After these flags of systemctl and journalctl, `society-node` is the service. */
const NAMES_A_UNIT = ['--now', '-u'];
const ENDS_COMMAND = /^(>|\||&&|;)/;

const withDescendants = (command: Command): Command[] => [command, ...command.commands.flatMap(withDescendants)];

export async function allCommands(): Promise<[Command, ...Command[]]> {
  const { program } = await loadProgram([]);
  for (const command of withDescendants(program)) {
    command.configureOutput({ writeOut() {}, writeErr() {}, outputError() {} });
    if (command.commands.length === 0) command.action(() => {});
    // A sample's folders are the reader's, and do not exist here.
    for (const option of command.options) if (option.parseArg === folder) option.argParser(String);
  }
  return [program, ...program.commands.flatMap(withDescendants)];
}

/** The arguments of each `society-node` in a line of shell, whose quoting is as plain as a sample's should be. */
export function callsIn(line: string): string[][] {
  const inner = [...line.matchAll(/\$\((.*?)\)/g)].flatMap(([, command = '']) => callsIn(command));
  const words = line.replace(/\$\(society-node id\b.*?\)/g, did).match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? [];
  const start = words.findIndex((word, at) => word === 'society-node' && !NAMES_A_UNIT.includes(words[at - 1] ?? ''));
  if (start < 0) return inner;
  const end = words.findIndex((word, at) => at > start && ENDS_COMMAND.test(word));
  const args = words.slice(start + 1, end < 0 ? undefined : end);
  return [...inner, args.map((word) => word.replace(/(["'])(.*?)\1/g, '$2').replace(/^DID$/, did))];
}

/** The command that the arguments reach, such as `room create`. It rejects with Commander's error. */
export async function parse(args: string[]): Promise<string> {
  const [program] = await allCommands();
  let reached = '';
  program.hook('preAction', (_, command) => {
    reached = pathOf(command);
  });
  await program.parseAsync(args, { from: 'user' });
  return reached;
}

export const faultOf = (args: string[]): Promise<CommanderError | undefined> =>
  parse(args).then(
    () => undefined,
    (error: unknown) => (error instanceof CommanderError ? error : Promise.reject(error)),
  );

export function pathOf(command: Command): string {
  return command.parent ? `${pathOf(command.parent)} ${command.name()}`.trim() : '';
}
