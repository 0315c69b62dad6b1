/** A daemon in a child process. It ends when this process does, even by `kill -9`, because its stdin then closes. */
import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { z } from 'zod';
import { ERROR_CODES, SocietyError } from '../../errors.js';

const BIN = fileURLToPath(new URL('../../../bin/society-node.js', import.meta.url));
const STOP_TIMEOUT_MS = 10_000;
const LOG_TAIL_CHARS = 20_000;

const readySchema = z.object({ did: z.string(), addresses: z.array(z.string()), api: z.string() });
const failureSchema = z.object({ error: z.object({ code: z.enum(ERROR_CODES), message: z.string() }) });

export type Ready = z.infer<typeof readySchema>;

export interface DaemonOptions {
  home: string;
  /** Flags of `society-node start`. */
  args?: string[];
  env?: NodeJS.ProcessEnv;
}

export interface Exit {
  code: number | null;
  signal: NodeJS.Signals | null;
}

export interface DaemonProcess extends Ready {
  readonly home: string;
  readonly pid: number;
  readonly exited: Promise<Exit>;
  /** The end of what it has written to stderr. */
  log(): string;
  /** Sends the signal and waits for the exit, with SIGKILL to follow if that takes too long. */
  stop(signal?: NodeJS.Signals): Promise<Exit>;
}

/** The daemon's own error, if its last line is one. */
export function errorOfExit({ code, signal }: Exit, log: string): SocietyError {
  const lastLine = log.trim().split('\n').at(-1) ?? '';
  try {
    const { error } = failureSchema.parse(JSON.parse(lastLine));
    return new SocietyError(error.code, error.message);
  } catch {
    const ending = signal ? `was killed by ${signal}` : `exited with code ${code}`;
    return new SocietyError('unavailable', `The daemon ${ending}.${code ? ` ${log.trim().slice(-1_000)}` : ''}`);
  }
}

/** Resolves once the daemon is ready, and rejects with its error if it does not start. */
export async function spawnDaemon({ home, args = [], env }: DaemonOptions): Promise<DaemonProcess> {
  const child = spawn(process.execPath, [BIN, 'start', '--json', '--until-stdin-ends', `--home=${home}`, ...args], {
    env: { ...process.env, ...env },
    // Out of the terminal's process group, so that Ctrl-C goes to this process, which stops daemons in its own order.
    detached: true,
  });
  let log = '';
  child.stderr.setEncoding('utf8').on('data', (chunk: string) => {
    log = (log + chunk).slice(-LOG_TAIL_CHARS);
  });
  child.on('error', ({ message }) => {
    log += message;
  });
  const exited = new Promise<Exit>((resolve) => child.once('close', (code, signal) => resolve({ code, signal })));

  const line = await new Promise<string>((resolve, reject) => {
    createInterface(child.stdout).once('line', resolve);
    void exited.then((exit) => reject(errorOfExit(exit, log)));
  });

  return {
    ...readySchema.parse(JSON.parse(line)),
    home,
    pid: child.pid as number,
    exited,
    log: () => log,
    async stop(signal = 'SIGTERM') {
      child.kill(signal);
      const overdue = setTimeout(() => child.kill('SIGKILL'), STOP_TIMEOUT_MS);
      return exited.finally(() => clearTimeout(overdue));
    },
  };
}
