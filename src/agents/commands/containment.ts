/** Runs the operator's command so that it cannot act as the node: in a sandbox, and with few variables. */

import { randomUUID } from 'node:crypto';
import { mkdirSync, realpathSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Files } from '../../files/streams.js';
import { untimed } from '../../node/service/work/untimed.js';
import type { HeldStep } from '../../operations/shapes.js';
import { type Environment, environmentWith } from './environment.js';
import { type Paths, pathRules } from './hidden-paths.js';
import { resultsGivenTo, writeInputs } from './input-folder.js';
import { knownHomes } from './known-homes.js';
import { collectOutputs, type Outputs } from './output-folder.js';
import { removeFolder } from './remove-folder.js';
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
  /** Where the file and the folders of each running step are kept. */
  stepsFolder: string;
  /** The node's. It is asked for late, since a command is set up before its node starts. */
  files?(): Files;
  containment?: ContainmentPlan;
}

interface StepFolders {
  readonly input: string;
  readonly output: string;
}

/** Text in another encoding is still read as an answer, with a note. An image or an archive is not. */
const isBinary = (decoded: string): boolean =>
  /\0/.test(decoded) || 4 * decoded.replace(/[^\uFFFD]+/g, '').length > decoded.length;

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

  /** Also gives the command its inputs' files, and collects those that it makes. Pass them to `withOutputs`. */
  async runStep(step: HeldStep, prompt: string, signal: AbortSignal): Promise<Finished & { outputs: Outputs }> {
    const files = this.options.files?.();
    const none: Outputs = { artifacts: [], notes: [] };
    if (!files) return { ...(await this.run(step, prompt, signal)), outputs: none };
    const top = this.#newPath();
    const folders = { input: join(top, 'input'), output: join(top, 'output') };
    try {
      for (const folder of Object.values(folders)) mkdirSync(folder, { recursive: true, mode: 0o700 });
      const writing = writeInputs(folders.input, step, files, signal);
      // A slow link must not use up the time that the command has.
      const hasFiles = resultsGivenTo(step).some(({ artifacts }) => artifacts.some(({ kind }) => kind));
      const finished = await this.run(await (hasFiles ? untimed(signal, writing) : writing), prompt, signal, folders);
      if (signal.aborted || step.kind === 'review') return { ...finished, outputs: none };
      const { exactStdout } = finished;
      const outputs = await collectOutputs(folders.output, exactStdout, files, signal);
      return { ...finished, outputs, ...(exactStdout && isBinary(finished.stdout) && { stdout: '' }) };
    } finally {
      await removeFolder(top);
    }
  }

  /** `step` goes into the file that `SOCIETY_STEP_FILE` names, and `prompt` to stdin. */
  async run(step: object, prompt: string, signal: AbortSignal, folders?: StepFolders): Promise<Finished> {
    const { command, containment } = this.options;
    const stepFile = `${this.#newPath()}.json`;
    const shown = { readable: [stepFile, ...(folders ? [folders.input] : [])], writable: folders && [folders.output] };
    const named = folders && { SOCIETY_INPUT_DIR: folders.input, SOCIETY_OUTPUT_DIR: folders.output };
    try {
      writeFileSync(stepFile, JSON.stringify(step), { mode: 0o600 });
      for (;;) {
        const others = containment?.confinement ? knownHomes() : [];
        const finished = await runProcess(this.confined(['/bin/sh', '-c', command], shown, others), {
          cwd: this.cwd,
          env: { ...this.environment.variables, ...named },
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
  confined(
    argv: readonly string[],
    shown: Pick<Paths, 'readable' | 'writable'> = {},
    others: readonly string[] = [],
  ): string[] {
    const { sandbox, home, hidden = [] } = this.options.containment?.confinement ?? {};
    if (!sandbox || home === undefined) return [...argv];
    this.#requireUnmoved(home);
    const emptyFile = (): string => {
      writeFileSync(join(home, 'empty'), '');
      return join(home, 'empty');
    };
    return [
      ...sandbox.prefix(pathRules({ home, hidden: [...hidden, ...others], cwd: this.cwd, ...shown }), emptyFile),
      ...argv,
    ];
  }

  #newPath(): string {
    const { stepsFolder } = this.options;
    // Nothing is flushed, so these take less time than a trip to the thread pool would.
    mkdirSync(stepsFolder, { recursive: true, mode: 0o700 });
    return join(realpathSync.native(stepsFolder), randomUUID());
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
