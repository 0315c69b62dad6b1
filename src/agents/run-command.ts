import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { formatBytes, LIMITS } from '../protocol/limits.js';
import { adoptGroup, ensureReaper, GRACE_SECONDS } from './process-groups.js';

/** Small enough that the whole message fits in `LIMITS.reasonChars`. */
const STDERR_TAIL_CHARS = 1_500;

/** A copy, because each read of `process.env` is a call into the C library. These secrets are no command's business. */
const { SOCIETY_ROOM: _invite, SOCIETY_NOTIFY_URL: _webhook, ...inherited } = process.env;

export interface CommandOptions {
  cwd?: string;
  /** Added to this process's environment. `undefined` takes a variable out. */
  env: Record<string, string | undefined>;
  input: string;
  signal: AbortSignal;
}

function failureOf(code: number | null, killedBy: string | null, said: string): Error {
  const ending = killedBy ? `was killed by ${killedBy}` : `exited with code ${code}`;
  const tail = said.trim().slice(-STDERR_TAIL_CHARS).toWellFormed();
  return new Error(`The command ${ending}${tail ? `: ${tail}` : '.'}`);
}

/** Runs a shell command and resolves to its stdout. However it settles, the command's process group has been ended. */
export async function runCommand(command: string, { cwd, env, input, signal }: CommandOptions): Promise<string> {
  signal.throwIfAborted();
  ensureReaper();
  const child = spawn(command, { shell: true, detached: true, cwd, env: { ...inherited, ...env } });
  if (child.pid === undefined) {
    const [error] = await once(child, 'error');
    throw new Error(`The command could not start in ${cwd ?? process.cwd()}: ${error.message}`);
  }
  const group = adoptGroup(child.pid);

  let deadline: NodeJS.Timeout | undefined;
  function startDeadline(): void {
    deadline ??= setTimeout(() => {
      group.kill();
      // A process that has left the group may hold the pipes for ever. What is in them by now is read first.
      setImmediate(() => {
        child.stdout.destroy();
        child.stderr.destroy();
      });
    }, GRACE_SECONDS * 1000);
  }
  function stop(): void {
    group.terminate();
    startDeadline();
  }

  const stdout: Buffer[] = [];
  let stdoutBytes = 0;
  let stderr = '';
  child.stdout.on('data', (chunk: Buffer) => {
    stdoutBytes += chunk.length;
    if (stdoutBytes <= LIMITS.contentBytes) stdout.push(chunk);
    else if (!deadline) stop();
  });
  child.stderr.setEncoding('utf8').on('data', (chunk: string) => {
    stderr = (stderr + chunk).slice(-2 * STDERR_TAIL_CHARS);
  });
  // A command need not read its input.
  child.stdin.on('error', () => {}).end(input);
  child.once('exit', startDeadline);
  signal.addEventListener('abort', stop);

  const [code, killedBy] = await once(child, 'close').finally(() => {
    signal.removeEventListener('abort', stop);
    clearTimeout(deadline);
    group.kill();
  });

  signal.throwIfAborted();
  if (stdoutBytes > LIMITS.contentBytes) {
    throw new Error(`The command printed more than the limit of ${formatBytes(LIMITS.contentBytes)}.`);
  }
  const output = Buffer.concat(stdout).toString();
  // Some agents explain their failures on stdout.
  if (code !== 0) throw failureOf(code, killedBy, stderr.trim() || output);
  return output;
}
