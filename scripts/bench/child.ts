/** A process that the benchmark starts and calls. `startChild` is the parent's side, and `serve` the child's. */
import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { basename } from 'node:path';
import { messageOf } from '../../src/errors.js';
import { PROBES } from './probes.js';
import type { Scope } from './scope.js';

const STOP_WAIT_MS = 10_000;

type Calls = Record<string, (input: never) => unknown>;
type Reply = { value: unknown } | { error: string };

export interface Child<Served extends Calls> extends Caller<Served> {
  /** Measures the process. It counts as a call. */
  probe: Caller<typeof PROBES>['call'];
  stop(): Promise<void>;
}

interface Caller<Served extends Calls> {
  /** One call at a time. */
  call<Name extends keyof Served & string>(
    name: Name,
    ...input: Parameters<Served[Name]>
  ): Promise<Awaited<ReturnType<Served[Name]>>>;
}

/** Asks the process to end, and kills it if it will not. */
export async function stopProcess(child: ChildProcess, ask: () => unknown): Promise<void> {
  if (child.pid === undefined || child.exitCode !== null || child.signalCode !== null) return;
  const exited = once(child, 'exit');
  const timer = setTimeout(() => child.kill('SIGKILL'), STOP_WAIT_MS);
  ask();
  await exited.finally(() => clearTimeout(timer));
}

/** Resolves once the child serves. `settings` goes by message, since it may hold an invite, which `ps` would show. */
export async function startChild<Served extends Calls>(
  scope: Scope,
  script: URL,
  settings: object,
  env = process.env,
): Promise<Child<Served>> {
  scope.signal.throwIfAborted();
  const label = basename(script.pathname);
  // Not detached, since Linux schedules each session apart, whatever its `nice`. Its output stays out of `--json`.
  const child = fork(script, { env, stdio: ['ignore', 2, 2, 'ipc'] });
  const stop = () => stopProcess(child, () => child.connected && child.disconnect());
  scope.defer(stop);

  const gone = new AbortController();
  child.on('error', (error) => gone.abort(error));
  child.on('exit', (code, signal) => gone.abort(new Error(`${label} has exited (${signal ?? code}).`)));
  const exchange = async (request: object): Promise<unknown> => {
    const signal = AbortSignal.any([scope.signal, gone.signal]);
    signal.throwIfAborted();
    child.send(request);
    const [reply] = (await once(child, 'message', { signal }).catch((error) =>
      Promise.reject(signal.reason ?? error),
    )) as [Reply];
    if ('error' in reply) throw new Error(`${label}: ${reply.error}`);
    return reply.value;
  };

  await exchange(settings);
  const call = (name: string, input?: unknown) => exchange({ name, input }) as never;
  return { call, probe: call, stop };
}

/** Serves what `open` returns until the channel closes, as it also does if the benchmark is killed. */
export async function serve<Settings>(open: (settings: Settings) => Promise<Calls>): Promise<void> {
  const answer = (run: () => unknown): Promise<unknown> =>
    Promise.resolve()
      .then(run)
      .then(
        (value): Reply => ({ value }),
        (error): Reply => ({ error: messageOf(error) }),
      )
      .then((reply) => process.connected && process.send?.(reply));

  // Every home is thrown away, so there is nothing to close with care, and work under way must not hold up Ctrl-C.
  process.once('disconnect', () => process.exit());
  if (!process.connected) process.exit();
  const [settings] = await once(process, 'message');
  await answer(async () => {
    const calls: Calls = { ...PROBES, ...(await open(settings)) };
    process.on('message', ({ name, input }: { name: string; input: never }) => answer(() => calls[name]?.(input)));
  });
}
