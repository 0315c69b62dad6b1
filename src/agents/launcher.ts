/**
 * Starting a command forks this process, at a cost that grows with its memory and that stalls it meanwhile. Beside a
 * model's work that is nothing, but it is most of what a quick command costs. So those go through a small process.
 */
import { type ChildProcess, fork } from 'node:child_process';
import { type CommandOptions, runCommand } from './run-command.js';

const MAIN = new URL('../../dist/bundle/launcher-main.js', import.meta.url);
const QUICK_MS = 500;
/** About as many as repay the start of a process. */
export const QUICK_RUNS_BEFORE_LAUNCHER = 20;

/** Without `run`, it aborts the command. */
export interface Order {
  id: number;
  run?: { command: string } & Omit<CommandOptions, 'signal'>;
}
export type Outcome = { id: number; output: string } | { id: number; error: string };

class Launcher {
  hasEnded = false;
  readonly #child: ChildProcess;
  readonly #waiting = new Map<number, (outcome: Outcome) => void>();
  #nextId = 0;

  constructor() {
    this.#child = fork(MAIN, {
      execArgv: ['--max-semi-space-size=1', '--single-threaded'],
      serialization: 'advanced',
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
      // Ctrl-C is for the daemon, which releases its steps before their commands end.
      detached: true,
    });
    const end = (): void => {
      this.hasEnded = true;
      for (const [id, settle] of this.#waiting) settle({ id, error: 'The process that ran the command has ended.' });
    };
    this.#child.on('error', end).on('disconnect', end).unref();
    this.#child.on('message', (outcome: Outcome) => this.#waiting.get(outcome.id)?.(outcome));
  }

  async run(command: string, { signal, ...options }: CommandOptions): Promise<string> {
    signal.throwIfAborted();
    const id = this.#nextId++;
    const abort = (): void => this.#send({ id });
    signal.addEventListener('abort', abort);
    this.#child.channel?.ref();
    const outcome = await new Promise<Outcome>((resolve) => {
      this.#waiting.set(id, resolve);
      this.#send({ id, run: { command, ...options } });
    });
    signal.removeEventListener('abort', abort);
    this.#waiting.delete(id);
    if (this.#waiting.size === 0) this.#child.channel?.unref();

    signal.throwIfAborted();
    if ('error' in outcome) throw new Error(outcome.error);
    return outcome.output;
  }

  #send(order: Order): void {
    if (this.#child.connected) this.#child.send(order);
  }
}

/** Gives `runCommand`, which moves to a launcher once commands have proved to be quick. */
export function commandRunner(): typeof runCommand {
  let quickRuns = 0;
  let launcher: Launcher | undefined;
  return async (command, options) => {
    if (launcher?.hasEnded) [launcher, quickRuns] = [undefined, 0];
    if (quickRuns >= QUICK_RUNS_BEFORE_LAUNCHER) launcher ??= new Launcher();
    if (launcher) return launcher.run(command, options);
    const before = performance.now();
    const output = await runCommand(command, options);
    if (performance.now() - before < QUICK_MS) quickRuns++;
    return output;
  };
}
