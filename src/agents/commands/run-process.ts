import { isUtf8 } from 'node:buffer';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Duplex, Readable, Writable } from 'node:stream';
import { knownSecrets } from '../../node/adapters/known-secrets.js';
import { LIMITS } from '../../protocol/limits.js';
import { MAX_ENCODED_SECRET_CHARS } from '../../secrets/secrets.js';
import { relayOutput } from './relay-output.js';
import { GRACE_SECONDS, supervised } from './supervisor.js';

const STDERR_KEPT_CHARS = 2 ** 19;

export interface Pipes {
  readonly stdin: Writable;
  readonly stdout: Readable;
}

export interface ProcessOptions {
  cwd?: string;
  /** The whole environment. */
  env: NodeJS.ProcessEnv;
  /** One more variable, as `NAME=VALUE`, by which processes that leave the session are found and ended. */
  mark?: string;
  /** Set if killing the process group is sure to end every process, as with a PID namespace. */
  endsWithGroup?: boolean;
  /**
   * All of stdin, or a function that talks with the program and never rejects. That function reads stdout and watches
   * `signal` itself, and the program is ended once it returns.
   */
  input: string | ((pipes: Pipes) => Promise<void>);
  signal: AbortSignal;
  /** Gets both streams as they come, unless `input` talks with the program. */
  log?(text: string): void;
}

/** Secrets are masked in both streams. */
export interface Finished {
  code: number | null;
  killedBy: string | null;
  /** It was stopped for printing more than a memo may hold, and `stdout` is empty. */
  hasOverflowed: boolean;
  stdout: string;
  /** Set if the output was not UTF-8, so that `stdout` differs from it. Nothing is masked in these bytes. */
  exactStdout?: Uint8Array;
  /** Only the two ends of stderr, if it was long. */
  stderr: string;
}

const closed = (stream: Readable): Promise<void> => new Promise((resolve) => stream.once('close', resolve));

function killGroup(leader: number): void {
  try {
    process.kill(-leader, 'SIGKILL');
  } catch {
    // The group is empty already.
  }
}

/** Resolves when `work` does, or when the grace period is over. */
export async function withinGrace(work: Promise<unknown>): Promise<void> {
  let timer: NodeJS.Timeout | undefined;
  const overdue = new Promise((resolve) => {
    // Output that is waiting in the pipes by then is read first.
    timer = setTimeout(() => setImmediate(resolve), GRACE_SECONDS * 1000);
  });
  await Promise.race([work, overdue]);
  clearTimeout(timer);
}

/** Runs a program until it exits or `signal` aborts. By the time it resolves, all that the program started has ended. */
export async function runProcess(argv: readonly string[], options: ProcessOptions): Promise<Finished> {
  const { cwd, env, mark, endsWithGroup, input, signal } = options;
  signal.throwIfAborted();
  const child = spawn('/bin/sh', supervised(argv, mark), {
    cwd,
    env,
    detached: true,
    stdio: ['pipe', 'pipe', 'pipe', 'pipe'],
  });
  if (child.pid === undefined) {
    const [error] = await once(child, 'error');
    throw new Error(`The command could not start in ${cwd ?? process.cwd()}: ${error.message}`);
  }
  const supervisor = (child.stdio[3] as Duplex).on('error', () => {}).resume();
  const [exited, supervisorGone] = [once(child, 'exit'), closed(supervisor)];
  const drained = Promise.all([closed(child.stdout), closed(child.stderr)]);
  const stopping = new AbortController();
  const stop = (): void => stopping.abort();
  const stopped = once(stopping.signal, 'abort').then(() => supervisor.write('TERM\n'));

  const stdout: Buffer[] = [];
  let stdoutBytes = 0;
  let stderr = '';
  let stderrStart: string | undefined;
  const collect = (chunk: Buffer): void => {
    stdoutBytes += chunk.length;
    if (stdoutBytes <= LIMITS.contentBytes) stdout.push(chunk);
    else stop();
  };
  child.stderr.setEncoding('utf8').on('data', (chunk: string) => {
    stderr += chunk;
    if (stderr.length <= 2 * STDERR_KEPT_CHARS) return;
    stderrStart ??= stderr.slice(0, STDERR_KEPT_CHARS);
    stderr = stderr.slice(-STDERR_KEPT_CHARS);
  });
  // A command need not read its input.
  child.stdin.on('error', () => {});
  let endRelay: (() => void) | undefined;
  let talked: Promise<void> | undefined;
  if (typeof input === 'string') {
    child.stdout.on('data', collect);
    endRelay = options.log && relayOutput(child, knownSecrets(), options.log);
    child.stdin.end(input);
    signal.addEventListener('abort', stop);
  } else {
    talked = input(child).then(async () => {
      child.stdout.on('data', () => {});
      // The end of its input lets an agent save its conversation and exit by itself.
      child.stdin.end();
      if (!signal.aborted) await withinGrace(exited);
      stop();
    });
  }

  await Promise.race([exited, stopped]);
  signal.removeEventListener('abort', stop);
  await withinGrace(Promise.all([exited, drained]));
  if (!endsWithGroup) {
    supervisor.write('KILL\n');
    await withinGrace(supervisorGone);
  }
  killGroup(child.pid);
  // The first process of a PID namespace holds the pipes, so they close as the namespace is torn down.
  if (endsWithGroup) await withinGrace(drained);
  for (const stream of child.stdio) stream?.destroy();
  endRelay?.();
  const [[code, killedBy]] = await Promise.all([exited, talked]);

  const secrets = knownSecrets();
  const hasOverflowed = stdoutBytes > LIMITS.contentBytes;
  // The cut may have split a secret, and the part that remains would not be recognised and masked.
  const masked = secrets.mask(stderr);
  const start = stderrStart && secrets.mask(stderrStart).slice(0, -MAX_ENCODED_SECRET_CHARS);
  const printed = Buffer.concat(hasOverflowed ? [] : stdout);
  return {
    code,
    killedBy,
    hasOverflowed,
    stdout: secrets.mask(printed.toString()),
    ...(!isUtf8(printed) && { exactStdout: printed }),
    stderr: start === undefined ? masked : `${start}\n…\n${masked.slice(MAX_ENCODED_SECRET_CHARS)}`,
  };
}
