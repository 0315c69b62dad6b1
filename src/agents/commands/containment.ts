/** Runs the operator's command so that it cannot act as the node: in a sandbox, and with few variables. */

import { randomUUID } from 'node:crypto';
import { mkdirSync, realpathSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Files } from '../../files/streams.js';
import { existingUserCache } from '../../files/user-cache.js';
import { untimed } from '../../node/service/work/untimed.js';
import type { WorkContext } from '../../operations/engine.js';
import type { HeldStep } from '../../operations/shapes.js';
import { credentialPaths } from './credentials.js';
import { type Environment, environmentWith } from './environment.js';
import { type Paths, pathRules } from './hidden-paths.js';
import { resultsGivenTo, writeInputs } from './input-folder.js';
import { knownHomes } from './known-homes.js';
import { collectOutputs, type Outputs } from './output-folder.js';
import { removeFolder } from './remove-folder.js';
import { type Finished, type Pipes, runProcess } from './run-process.js';
import type { Sandbox } from './sandbox.js';

export interface ContainmentPlan {
  /** The names of variables to pass, besides those that every command gets. */
  env?: readonly string[];
  confinement?: {
    sandbox: Sandbox;
    home: string;
    hidden: readonly string[];
    /** What a strict command may write besides its own folders. */
    writable?: readonly string[];
  };
}

export interface CommandOptions {
  /** The operator's shell command. It runs as given: a step reaches it only on stdin and in a file. */
  command: string;
  cwd?: string;
  /** Where the file and the folders of each running step are kept. */
  stepsFolder: string;
  /** The node's. It is asked for late, since a command is set up before its node starts. */
  files?(signal: AbortSignal): Files | undefined;
  containment?: ContainmentPlan;
  /** For a coding agent, or for code that one wrote. The sandbox then also confines writes and hides credentials. */
  strict?: {
    /** Its own settings, which it may write. */
    settings?: readonly string[];
    /** Patterns for the model providers' variables that it gets, if not all. */
    providers?: string;
    variables?: Readonly<Record<string, string>>;
    /** Makes its working folder read-only too. */
    mustNotEdit?: boolean;
  };
}

export interface StepFolders {
  readonly input: string;
  readonly output: string;
}

/** A prompt for stdin, or a function that talks with the command. See `ProcessOptions.input`. */
export type Input = string | ((pipes: Pipes, folders?: StepFolders) => Promise<void>);

type Place = Pick<WorkContext, 'cwd' | 'readable' | 'unwritable'>;

/** These tools fail where they cannot write their caches, which are in the user's home folder. */
const CACHES = ['npm_config_cache', 'YARN_CACHE_FOLDER', 'PIP_CACHE_DIR', 'UV_CACHE_DIR', 'GOCACHE'];

function temporaryVariables(folder: string, passed: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const caches = CACHES.map((name) => [name, passed[name] ?? join(folder, name.toLowerCase())]);
  return { ...Object.fromEntries(caches), TMPDIR: folder, TMP: folder, TEMP: folder };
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
  /** Set if the sandbox confines writes. */
  readonly temporaryFolder: string | undefined;
  #homeId: string | undefined;

  constructor(private readonly options: CommandOptions) {
    const { containment, strict } = options;
    const { variables, withheld } = environmentWith(containment?.env ?? [], strict?.providers);
    this.temporaryFolder = strict && containment?.confinement?.sandbox.temporaryFolder();
    const temporary = this.temporaryFolder && temporaryVariables(this.temporaryFolder, variables);
    this.environment = { variables: { ...variables, ...temporary, ...strict?.variables }, withheld };
    this.cwd = options.cwd ?? process.cwd();
  }

  /** Also gives the command its inputs' files, and collects those that it makes. Pass them to `withOutputs`. */
  async runStep(step: HeldStep, prompt: Input, context: WorkContext): Promise<Finished & { outputs: Outputs }> {
    const { signal } = context;
    const files = this.options.files?.(signal);
    const none: Outputs = { artifacts: [], notes: [] };
    if (!files) return { ...(await this.run(step, prompt, context)), outputs: none };
    const top = this.#newPath();
    const folders = { input: join(top, 'input'), output: join(top, 'output') };
    try {
      for (const folder of Object.values(folders)) mkdirSync(folder, { recursive: true, mode: 0o700 });
      const writing = writeInputs(folders.input, step, files, signal);
      // A slow link must not use up the time that the command has.
      const hasFiles = resultsGivenTo(step).some(({ artifacts }) => artifacts.some(({ kind }) => kind));
      const finished = await this.run(await (hasFiles ? untimed(signal, writing) : writing), prompt, context, folders);
      if (signal.aborted || step.kind === 'review') return { ...finished, outputs: none };
      const { exactStdout } = finished;
      const outputs = await collectOutputs(folders.output, exactStdout, files, signal);
      return { ...finished, outputs, ...(exactStdout && isBinary(finished.stdout) && { stdout: '' }) };
    } finally {
      await removeFolder(top);
    }
  }

  /** `step` goes into the file that `SOCIETY_STEP_FILE` names, and `prompt` to stdin. */
  async run(
    step: object,
    prompt: Input,
    context: Place & { signal: AbortSignal; log?: WorkContext['log'] },
    folders?: StepFolders,
  ): Promise<Finished> {
    const { signal, cwd = this.cwd, readable = [] } = context;
    const { command, containment } = this.options;
    const stepFile = `${this.#newPath()}.json`;
    const shown = {
      cwd,
      unwritable: context.unwritable,
      readable: [stepFile, ...readable, ...(folders ? [folders.input] : [])],
      writable: folders && [folders.output],
    };
    const named = folders && { SOCIETY_INPUT_DIR: folders.input, SOCIETY_OUTPUT_DIR: folders.output };
    const traced = 'traceparent' in step && typeof step.traceparent === 'string' && { TRACEPARENT: step.traceparent };
    try {
      writeFileSync(stepFile, JSON.stringify(step), { mode: 0o600 });
      for (;;) {
        const others = containment?.confinement ? knownHomes() : [];
        const finished = await runProcess(this.confined(['/bin/sh', '-c', command], shown, others), {
          cwd,
          env: { ...traced, ...this.environment.variables, ...named },
          mark: `SOCIETY_STEP_FILE=${stepFile}`,
          endsWithGroup: containment?.confinement?.sandbox.endsWithGroup,
          input: typeof prompt === 'string' ? prompt : (pipes) => prompt(pipes, folders),
          signal,
          log: context.log,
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
    shown: Place & Pick<Paths, 'writable'> = {},
    others: readonly string[] = [],
  ): string[] {
    const { containment, strict } = this.options;
    const { sandbox, home, hidden = [], writable: granted = [] } = containment?.confinement ?? {};
    if (!sandbox || home === undefined) return [...argv];
    this.#requireUnmoved(home);
    const emptyFile = (): string => {
      writeFileSync(join(home, 'empty'), '');
      return join(home, 'empty');
    };
    const { cwd = this.cwd, readable = [], writable = [] } = shown;
    const paths = {
      home,
      hidden: [...hidden, ...others, existingUserCache()],
      cwd,
      readable,
      writable,
      unwritable: shown.unwritable,
    };
    if (!strict) return [...sandbox.prefix(pathRules(paths), emptyFile), ...argv];

    const own = [...(strict.settings ?? []), ...granted];
    const credentials = credentialPaths(containment?.env ?? [], own);
    const rules = pathRules({
      ...paths,
      hidden: [...paths.hidden, ...credentials],
      writable: [...writable, ...own],
      ...(strict.mustNotEdit && { cwd: undefined, readable: [cwd, ...readable] }),
      isStrict: true,
    });
    const variables = Object.values(this.environment.variables).map(String);
    const inUse = [...argv, ...variables, cwd, ...readable, ...writable];
    return [...sandbox.prefix(rules, emptyFile, { inUse }), ...argv];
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
