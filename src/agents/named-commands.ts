/** The commands that an operator has named, for steps with `run`. Their exit code decides, and not their words. */
import { constants } from 'node:os';
import type { WorkHandler } from '../operations/engine.js';
import { readPrinted, readPrintedQuestion } from './answer.js';
import { withoutTerminalCodes } from './answers/terminal.js';
import type { CommandOptions } from './commands/containment.js';
import { failureOf } from './commands/failure.js';
import type { Finished } from './commands/run-process.js';
import { type Exchange, stepHandler } from './commands/step-handler.js';
import { cut, shareOf } from './cutting.js';
import { briefOf, COMMAND_PROMPT_CHARS } from './prompt.js';

/** By name, a shell command, or a function that answers as a `work` handler does. */
export type NamedCommands = Readonly<Record<string, string | WorkHandler>>;

/** Feedback goes into the author's prompt on every later attempt. */
const FEEDBACK_CHARS = 20_000;
/** A shell exits with 126 or 127 and one of these, and a sandbox with its own name. */
const NOT_STARTED = /not found|no such file|permission denied|cannot execute|bad interpreter|is a directory/i;
const SANDBOX_FAILED = /^(?:bwrap|sandbox-exec): .*\n$/;
/** Sent from outside. Other signals, such as SIGSEGV, come of the code under test. */
const STOPPING = ['SIGHUP', 'SIGINT', 'SIGKILL', 'SIGTERM'] as const;

const tidy = (stream: string): string => withoutTerminalCodes(stream).trimEnd();

/** Whether it started, and ended by itself. Only then is its exit a verdict. */
function hasRun({ code, killedBy, hasOverflowed, stdout, stderr }: Finished): boolean {
  const wasStopped = STOPPING.some((name) => killedBy === name || code === 128 + constants.signals[name]);
  const isMissing = (code === 126 || code === 127) && NOT_STARTED.test(stderr);
  return !(hasOverflowed || wasStopped || isMissing || (code !== 0 && stdout === '' && SANDBOX_FAILED.test(stderr)));
}

/** A test runner says what it ran at the start and sums up at the end, on either stream, so all four ends are kept. */
function transcriptOf({ stdout, stderr }: Finished): string {
  const streams = [tidy(stdout), tidy(stderr)];
  const [out, err] = streams.map((stream) => cut(stream, shareOf(streams, FEEDBACK_CHARS)));
  return out && err ? `${out}\n\nOn stderr:\n${err}` : out || err || '';
}

const answerOf: Exchange['answerOf'] = (finished, step) => {
  const { code, killedBy, stdout, stderr } = finished;
  const failure = failureOf(finished);
  if (failure && (!step.subjects || !hasRun(finished))) throw new Error(failure);
  if (failure) {
    const ending = killedBy ? `was killed by ${killedBy}` : `exited with code ${code}`;
    const feedback = `The command ${JSON.stringify(step.run)} ${ending}.\n\n${transcriptOf(finished)}`.trimEnd();
    return { decision: 'request_revision', feedback };
  }
  const question = readPrintedQuestion(stdout, step);
  if (question) return question;
  if (step.kind === 'review') return { decision: 'approve', feedback: transcriptOf(finished) };
  if (step.output || step.expands || tidy(stdout) !== '') return readPrinted(stdout, step);
  return cut(tidy(stderr), FEEDBACK_CHARS);
};

/** One handler for every step that has `run`. */
export function namedCommandsHandler(commands: NamedCommands, options: Omit<CommandOptions, 'command'>): WorkHandler {
  const exchange: Exchange = { promptOf: (step) => `${briefOf(step, COMMAND_PROMPT_CHARS)}\n`, answerOf };
  const handlerOf = (command: string): WorkHandler => {
    const usual = stepHandler({ ...options, command }, exchange);
    // A worktree holds code that an agent wrote, so it gets no more rights than the agent had.
    const strict = stepHandler({ ...options, command, strict: { providers: '' } }, exchange);
    return (step, context) => (context.cwd === undefined ? usual : strict)(step, context);
  };
  const handlers = new Map(
    Object.entries(commands).map(([name, command]) => [
      name,
      typeof command === 'string' ? handlerOf(command) : command,
    ]),
  );
  return (step, context) => (handlers.get(step.run as string) as WorkHandler)(step, context);
}
