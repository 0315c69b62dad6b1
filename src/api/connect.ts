/** The SDK over a running daemon. Nothing here may load libp2p, Yjs or LevelDB: every short command starts with it. */
import { z } from 'zod';
import { SocietyError } from '../errors.js';
import { createClient, type SocietyClient } from '../operations/client.js';
import type { Engine } from '../operations/engine.js';
import { parseInput } from '../operations/parse.js';
import type { SocietyEvent } from '../operations/shapes.js';
import { commandLine } from './command-line.js';
import { findEndpoint, resolveHome } from './home-files.js';
import { RemoteWorker } from './remote-worker.js';
import { Transport } from './transport.js';
import type { EventMessage, Hello } from './wire.js';

const connectOptionsSchema = z.strictObject({
  /** Default: `SOCIETY_HOME`, or else `~/.society`. */
  home: z.string().min(1).optional(),
});
export type ConnectOptions = z.input<typeof connectOptionsSchema>;

interface Subscriber {
  listener(event: SocietyEvent): void;
  onEnd?: () => void;
}

export function noDaemon(home: string): SocietyError {
  return new SocietyError('no_daemon', `No daemon is running in ${home}. Start one: ${commandLine('start', home)}`);
}

/** The stream is open from the start, so that a listener hears whatever follows the line that added it. */
async function openEvents(transport: Transport, home: string): Promise<Hello & Pick<Engine, 'subscribe'>> {
  const subscribers = new Set<Subscriber>();
  let hasEnded = false;
  let greet: (hello?: Hello) => void = () => {};
  const greeting = new Promise<Hello | undefined>((resolve) => {
    greet = resolve;
  });

  const stream = await transport.stream<EventMessage>('events', undefined, (message) => {
    if (message.type === 'hello') return greet(message);
    // Each in a task of its own, so that a listener that throws takes neither the stream nor the others with it.
    for (const subscriber of subscribers) {
      queueMicrotask(() => subscribers.has(subscriber) && subscriber.listener(message));
    }
  });
  void stream.ended.then(() => {
    hasEnded = true;
    greet();
    for (const { onEnd } of [...subscribers]) onEnd?.();
    subscribers.clear();
  });

  const hello = await greeting;
  if (!hello) throw noDaemon(home);
  stream.keepAlive(false);
  return {
    ...hello,
    subscribe(listener, onEnd) {
      if (hasEnded) {
        if (onEnd) queueMicrotask(onEnd);
        return () => {};
      }
      const subscriber = { listener, onEnd };
      subscribers.add(subscriber);
      stream.keepAlive(true);
      return () => {
        if (subscribers.delete(subscriber)) stream.keepAlive(subscribers.size > 0);
      };
    },
  };
}

async function openRemoteEngine(home: string): Promise<Engine> {
  const endpoint = await findEndpoint(home);
  if (!endpoint) throw noDaemon(home);
  const transport = new Transport(endpoint, () => noDaemon(home));
  const { did, addresses, subscribe } = await openEvents(transport, home).catch((error: unknown) => {
    transport.close();
    throw error;
  });

  const workers = new Set<RemoteWorker>();
  let workersStarted: Promise<unknown> = Promise.resolve();
  return {
    did,
    addresses,
    subscribe,
    async call(name, input, options) {
      // As on a node in this process, a call that follows `work()` finds the worker there.
      await workersStarted;
      return transport.post(name, input, options?.signal);
    },
    work(handler, options) {
      const worker = new RemoteWorker(transport, handler, options);
      workers.add(worker);
      workersStarted = workersStarted.then(() => worker.started);
      return { stop: () => worker.stop().finally(() => workers.delete(worker)) };
    },
    async close() {
      await Promise.all([...workers].map((worker) => worker.stop()));
      transport.close();
    },
  };
}

/** The same interface as `createNode`, served by the daemon of a home. `close()` leaves the daemon running. */
export async function connect(options: ConnectOptions = {}): Promise<SocietyClient> {
  return createClient(await openRemoteEngine(resolveHome(parseInput(connectOptionsSchema, options).home)));
}
