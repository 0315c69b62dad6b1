/** The SDK over a running daemon. Nothing here may load libp2p, Yjs or LevelDB: every short command starts with it. */
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { SocietyError } from '../errors.js';
import { readUsedFiles } from '../input/uses.js';
import { createClient, type SocietyClient } from '../operations/client.js';
import type { Engine } from '../operations/engine.js';
import type { SocietyEvent } from '../operations/events.js';
import { parseInput } from '../operations/parse.js';
import { Connection, inHome, type Place } from './connection.js';
import { resolveHome } from './home-files.js';
import { remoteFiles } from './remote-files.js';
import { RemoteWorker } from './remote-worker.js';
import { callDaemon, DEFAULT_RECONNECT_MS } from './repeat-wait.js';
import { clientClosed } from './transport.js';
import { atUrl } from './url-place.js';
import { LOOPBACK_HOST } from './wire.js';

/** How long `close()` gives aborted handlers to report what they have spent. */
const DRAIN_MS = 3_000;
const MAX_TIMER_MS = 2 ** 31 - 1;

/** The token travels unencrypted, and a daemon answers to no other host. */
function isDaemonUrl(text: string): boolean {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  return url !== undefined && url.href === `http://${url.host}/` && LOOPBACK_HOST.test(url.host);
}

const connectOptionsSchema = z.strictObject({
  /** Default: `SOCIETY_HOME`, or else `~/.society`. */
  home: z.string().min(1).optional(),
  /** In place of `home`: where the daemon listens. It needs `token`. */
  url: z.string().refine(isDaemonUrl, 'must be an address on this machine, such as http://127.0.0.1:7411').optional(),
  /** From `society-node token create`, with the scope `read` or more. Default: the home's own token. */
  token: z
    .string()
    .trim()
    .regex(/^[!-~]+$/, 'must be what "society-node token create" printed')
    .optional(),
  /** How long a waiting call or `events()` survives with no daemon before it fails. Workers and `on` never give up. */
  reconnectMs: z.number().min(0).max(MAX_TIMER_MS).default(DEFAULT_RECONNECT_MS),
  /** Called when a worker or a listener loses its daemon, and when it is back. Default: a line on stderr. */
  log: z.custom<(message: string) => void>((log) => typeof log === 'function', 'expected a function').optional(),
});
export type ConnectOptions = z.input<typeof connectOptionsSchema>;

const logToStderr = (message: string): void => console.error(`society-node: ${message}`);

/** If the daemon is away for too long, a subscriber that has a callback for its end is ended with the reason. */
function subscriptionsOn(connection: Connection, reconnectMs: number): Pick<Engine, 'subscribe'> & { endAll(): void } {
  const ends = new Set<() => void>();
  let hasEnded = false;
  return {
    subscribe(listener, onEnd) {
      if (hasEnded) {
        if (onEnd) queueMicrotask(onEnd);
        return () => {};
      }
      let givingUp: NodeJS.Timeout | undefined;
      function onEvent(event: SocietyEvent): void {
        if (event.type === 'connection') {
          clearTimeout(givingUp);
          if (onEnd && event.status === 'lost') givingUp = setTimeout(() => end(connection.fault), reconnectMs);
        }
        listener(event);
      }
      const stopObserving = connection.observe(onEvent);
      function unsubscribe(): void {
        clearTimeout(givingUp);
        stopObserving();
        ends.delete(end);
      }
      function end(error?: Error): void {
        unsubscribe();
        onEnd?.(error);
      }
      ends.add(end);
      return unsubscribe;
    },
    endAll() {
      hasEnded = true;
      for (const end of ends) end();
    },
  };
}

function remoteEngine(connection: Connection, reconnectMs: number): Engine {
  const { subscribe, endAll } = subscriptionsOn(connection, reconnectMs);
  const workers = new Set<RemoteWorker>();
  let workersStarted: Promise<unknown> = Promise.resolve();
  let closing: Promise<void> | undefined;

  async function close(): Promise<void> {
    await Promise.all([...workers].map((worker) => worker.stop()));
    const drained = Promise.all([...workers].map((worker) => worker.drained));
    const waiting = new AbortController();
    await Promise.race([drained, sleep(DRAIN_MS, undefined, waiting)]);
    waiting.abort();
    endAll();
    connection.close();
  }

  return {
    get did() {
      return connection.hello.did;
    },
    get addresses() {
      return connection.hello.addresses;
    },
    files: remoteFiles(connection.reach),
    subscribe,
    async call(name, input, options) {
      // A call made after `work()` must find the worker registered, as it would on a node in this process.
      await workersStarted;
      return callDaemon(name, input, { reach: connection.reach, reconnectMs, signal: options?.signal });
    },
    work(handler, options) {
      if (closing) throw clientClosed();
      const worker = new RemoteWorker(connection, handler, options);
      workers.add(worker);
      void worker.drained.then(() => workers.delete(worker));
      workersStarted = workersStarted.then(() => worker.started);
      return { stop: () => worker.stop() };
    },
    close: () => (closing ??= close()),
  };
}

function placeOf({ home, url, token }: ConnectOptions): Place {
  if (url === undefined) return inHome(resolveHome(home), token);
  if (home !== undefined) throw new SocietyError('invalid_input', 'Give home or url, not both.');
  if (token === undefined)
    throw new SocietyError(
      'invalid_input',
      'token: is required with url. Make one: society-node token create --scope work',
    );
  return atUrl(new URL(url).origin, token);
}

/** The same interface as `createNode`, served by a daemon. `close()` leaves the daemon running. */
export async function connect(options: ConnectOptions = {}): Promise<SocietyClient> {
  const { reconnectMs, log = logToStderr, ...place } = parseInput(connectOptionsSchema, options);
  const connection = new Connection(placeOf(place), log);
  await connection.reach().catch((error: unknown) => {
    connection.close();
    throw error;
  });
  return createClient(remoteEngine(connection, reconnectMs), readUsedFiles);
}
