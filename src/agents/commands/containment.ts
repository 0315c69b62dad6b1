/** Runs the operator's command so that it cannot act as the node: in a sandbox, and with few variables. */
import { randomUUID } from 'node:crypto';
import { mkdirSync, realpathSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Environment, environmentWith } from './environment.js';
import { pathRules } from './hidden-paths.js';
import { knownHomes } from './known-homes.js';
import { type Finished, runProcess } from './run-process.js';
import type { Sandbox } from './sandbox.js';

export interface ContainmentPlan {
  /** The names of variables to pass, besides those that every command gets. */
  env?: readonly string[];
  confinement?: { sandbox: Sandbox; home: string; hidden: readonly string[] };
}

export interface CommandOptions {
  /** The operator's shell command. It runs as given: a step reaches it only on stdin and in a file. */
  command: string;
  cwd?: string;
  /** Where the file of each running step is kept. */
  stepsFolder: string;
  containment?: ContainmentPlan;
}

/** Bubblewrap gives up, before the command starts, if another home is deleted just as it is being hidden. */
function lostRaceWithDeletion({ code, stdout, stderr }: Finished, homes: readonly string[]): boolean {
  if (code !== 1 || stdout !== '' || !/^bwrap: .*\n$/.test(stderr)) return false;
  const remaining = knownHomes();
  return homes.some((home) => !remaining.includes(home));
}

export class ContainedCommand {
  readonly environment: Environment;
  readonly cwd: string;
  #homeId: string | undefined;

  constructor(private readonly options: CommandOptions) {
    this.environment = environmentWith(options.containment?.env ?? []);
    this.cwd = options.cwd ?? process.cwd();
  }

  /** `step` goes into the file that `SOCIETY_STEP_FILE` names, and `prompt` to stdin. */
  async run(step: object, prompt: string, signal: AbortSignal): Promise<Finished> {
    const { command, stepsFolder, containment } = this.options;
    // Nothing is flushed, so these take less time than a trip to the thread pool would.
    mkdirSync(stepsFolder, { recursive: true, mode: 0o700 });
    const stepFile = join(realpathSync.native(stepsFolder), `${randomUUID()}.json`);
    try {
      writeFileSync(stepFile, JSON.stringify(step), { mode: 0o600 });
      for (;;) {
        const others = containment?.confinement ? knownHomes() : [];
        const finished = await runProcess(this.confined(['/bin/sh', '-c', command], stepFile, others), {
          cwd: this.cwd,
          env: this.environment.variables,
          mark: `SOCIETY_STEP_FILE=${stepFile}`,
          endsWithGroup: containment?.confinement?.sandbox.endsWithGroup,
          input: prompt,
          signal,
        });
        if (!lostRaceWithDeletion(finished, others)) return finished;
      }
    } finally {
      rmSync(stepFile, { force: true });
    }
  }

  /** Returns the arguments that run `argv` inside the command's sandbox. */
  confined(argv: readonly string[], readable?: string, others: readonly string[] = []): string[] {
    const { sandbox, home, hidden = [] } = this.options.containment?.confinement ?? {};
    if (!sandbox || home === undefined) return [...argv];
    this.#requireUnmoved(home);
    const emptyFile = (): string => {
      writeFileSync(join(home, 'empty'), '');
      return join(home, 'empty');
    };
    return [
      ...sandbox.prefix(pathRules({ home, hidden: [...hidden, ...others], cwd: this.cwd, readable }), emptyFile),
      ...argv,
    ];
  }

  /** The home is hidden by its path. If a folder above it were renamed, the next command could read it. */
  #requireUnmoved(home: string): void {
    const stats = statSync(home, { bigint: true, throwIfNoEntry: false });
    const id = `${stats?.dev}:${stats?.ino}`;
    this.#homeId ??= id;
    if (id !== this.#homeId)
      throw new Error("The node's home has been moved, so it cannot be hidden. Restart the node.");
  }
}
