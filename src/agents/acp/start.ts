/** Checks that an ACP agent can work, and makes its handler and its planner. */
import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { SocietyError } from '../../errors.js';
import { knownSecrets } from '../../node/adapters/known-secrets.js';
import type { Planner } from '../../node/ports/planner.js';
import type { WorkHandler } from '../../operations/engine.js';
import { type CommandOptions, ContainedCommand } from '../commands/containment.js';
import { namingWithheld } from '../commands/environment.js';
import { removeFolder } from '../commands/remove-folder.js';
import { type CommandPlannerOptions, type Consult, commandPlanner } from '../planning/command-planner.js';
import { Client, type Task } from './client.js';
import { Conversations } from './conversations.js';
import { acpHandler } from './handler.js';
import { isInScope } from './permissions.js';
import { type AcpChoice, type Program, prepareProgram, presetPartOfTask } from './program.js';
import { failureIn, usageOf } from './report.js';

const CHECK_TIMEOUT_MS = 60_000;

/** Runs the agent outside any step. There is nobody to ask, so it may read its folder and is denied all else. */
async function runAlone(
  program: Program,
  command: ContainedCommand,
  stepFile: object,
  given: Pick<Task, 'signal' | 'promptOf' | 'mode' | 'countTokens'>,
) {
  const { cwd } = command;
  const scope = { cwd, writable: [], readable: [cwd], mayRun: false };
  const task: Task = { ...given, cwd, folders: [], log: () => {}, permits: async (call) => isInScope(call, scope) };
  let client!: Client;
  const finished = await command.run(
    stepFile,
    (pipes) => {
      client = new Client(pipes, task);
      return client.run();
    },
    given,
  );
  const failure = failureIn(client, finished, program);
  return { client, finished, failure: failure && namingWithheld(failure, command.environment.withheld) };
}

/** It sends no prompt, and so costs nothing. The node's home may not exist yet, so a temporary one stands in. */
async function check(program: Program, options: CommandOptions): Promise<void> {
  const home = mkdtempSync(join(tmpdir(), 'society-node-'));
  const { env, confinement: real } = options.containment ?? {};
  const confinement = real && { ...real, home, hidden: [...real.hidden, real.home] };
  const command = new ContainedCommand({ ...options, stepsFolder: home, containment: { env, confinement } });
  const signal = AbortSignal.timeout(CHECK_TIMEOUT_MS);
  const { client, finished, failure } = await runAlone(program, command, {}, { signal }).finally(() =>
    removeFolder(home),
  );
  if (!failure) return;
  const { title, preset } = program;
  if (client.fault?.kind === 'login') throw new SocietyError('unavailable', failure);
  const printed = (client.stray || finished.stderr.slice(-1_000)).trim();
  const silence = `${title} opened no session within ${CHECK_TIMEOUT_MS / 1000} s.${printed && ` It printed: ${printed}`}`;
  const remedy = preset
    ? `To install a release that works: ${preset.install}\nTo log in, ${preset.login}.`
    : 'The command must speak the Agent Client Protocol on stdin and stdout. One that reads a prompt goes with --exec.';
  throw new SocietyError('unavailable', `${signal.aborted ? silence : failure}\n${remedy}`);
}

export async function startAcpAgent(
  choice: AcpChoice,
  given: Omit<CommandPlannerOptions, 'command' | 'strict'>,
): Promise<{ handler: WorkHandler; planner: Planner }> {
  const program = prepareProgram(choice, given.containment?.confinement !== undefined);
  const options = { ...given, command: program.command, strict: program.strict };
  // Some agents edit without asking, and outside a step the folder is the operator's own.
  const alone = { ...options, strict: program.strict && { ...program.strict, mustNotEdit: true } };
  await check(program, alone);

  const consult: Consult = async (command, { stepFile, prompt, signal }, onUsage) => {
    const { client, failure } = await runAlone(program, command, stepFile, {
      ...presetPartOfTask(program, options),
      signal,
      promptOf: () => prompt,
    });
    onUsage(usageOf(client));
    if (failure) throw new Error(failure);
    return knownSecrets().mask(client.turn.answer);
  };
  const conversations = new Conversations(join(dirname(options.stepsFolder), 'conversations'), program.command);
  return { handler: acpHandler(program, options, conversations), planner: commandPlanner(alone, consult) };
}
