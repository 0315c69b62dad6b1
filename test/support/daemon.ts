/** Real daemons and commands for tests. They run the build in `dist`, which `npm test` makes first. */
import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { findSandbox } from '../../src/agents/commands/sandbox.js';
import { connect } from '../../src/api/connect.js';
import { type DaemonProcess, spawnDaemon } from '../../src/cli/mesh/daemon-process.js';
import type { SocietyClient } from '../../src/operations/client.js';
import { atEachFileEnd } from './file-end.js';

export const BIN = fileURLToPath(new URL('../../bin/society-node.js', import.meta.url));

/** For `vi.waitFor` and `expect.poll`, on a machine that may be busy. */
export const PATIENTLY = { timeout: 30_000, interval: 20 };

const sandbox = findSandbox();
export const HAS_SANDBOX = !('problem' in sandbox);
/** For `start` with a command, in a test that is not about the sandbox. */
export const SANDBOX_IF_ANY = HAS_SANDBOX ? [] : ['--no-sandbox'];

/** Says what is skipped where there is no sandbox, and returns whether it is. */
export function skipsWithoutSandbox(what: string): boolean {
  if ('problem' in sandbox) process.stderr.write(`Skipping ${what}, because ${sandbox.problem}.\n`);
  return !HAS_SANDBOX;
}

export interface TestDaemon extends DaemonProcess {
  readonly client: SocietyClient;
  /** Flags that bring another daemon to this one. */
  readonly peerArgs: string[];
}

export interface Finished {
  code: number | null;
  stdout: string;
  stderr: string;
}

const stops: (() => Promise<unknown>)[] = [];
const folders: string[] = [];

// Whatever a test file starts or makes here is gone when the file ends.
atEachFileEnd(async () => {
  await Promise.all(stops.splice(0).map((stop) => stop()));
  for (const folder of folders.splice(0)) rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
});

export function tempFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), 'society-test-'));
  folders.push(folder);
  return folder;
}

/** `args` are flags of `society-node start`. To restart a daemon, give its home again. */
export async function startDaemon(
  args: string[] = [],
  home = tempFolder(),
  env?: NodeJS.ProcessEnv,
): Promise<TestDaemon> {
  const daemon = await spawnDaemon({ home, args: [...args, ...SANDBOX_IF_ANY], env });
  stops.push(() => daemon.stop());
  const client = await connect({ home, log: () => {} });
  stops.push(() => client.close());
  return { ...daemon, client, peerArgs: daemon.addresses.flatMap((address) => ['--peer', address]) };
}

export interface RunningCommand {
  child: ChildProcessWithoutNullStreams;
  /** What it has printed so far. */
  output: Omit<Finished, 'code'>;
  finished: Promise<Finished>;
}

/** The home is always given, so that no test can touch the real one. */
export function startCli(home: string, args: string[], env?: NodeJS.ProcessEnv, cwd?: string): RunningCommand {
  const child = spawn(process.execPath, [BIN, ...args], { cwd, env: { ...process.env, SOCIETY_HOME: home, ...env } });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'] as const) {
    child[name].setEncoding('utf8').on('data', (chunk: string) => {
      output[name] += chunk;
    });
  }
  const finished = new Promise<Finished>((resolve) => child.once('close', (code) => resolve({ code, ...output })));
  stops.push(() => {
    child.kill();
    return finished;
  });
  return { child, output, finished };
}

export function cli(home: string, ...args: string[]): Promise<Finished> {
  return startCli(home, args).finished;
}

/** A process that has ended but that nobody has reaped, as in a container with no init, is not running. */
export function isRunning(pid: number): boolean {
  try {
    process.kill(pid, 0);
    return process.platform !== 'linux' || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}
