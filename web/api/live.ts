/** The page's one stream of events, and how the connection stands. */
import { useEffect, useState } from 'preact/hooks';
import type { EventMessage } from '../../src/api/wire.js';
import { ApiError, call, stream } from './client.js';
import { keepPass } from './pass.js';

export type { EventMessage };
export type Connection = 'connecting' | 'live' | 'disconnected' | 'signed_out';

const RETRY_MS = 1_000;
/** A browser allows six connections to one daemon across all tabs, so a hidden tab closes its stream. */
const HIDDEN_GRACE_MS = 5_000;

const listeners = new Set<(event: EventMessage) => void>();
const watchers = new Set<(connection: Connection) => void>();
let connection: Connection = 'connecting';

function report(next: Connection): void {
  connection = next;
  for (const watcher of watchers) watcher(next);
}

/** A `hello` begins each connection, and means that anything may have been missed. */
export function onEvent(listener: (event: EventMessage) => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export function useConnection(): Connection {
  const [current, setCurrent] = useState(connection);
  useEffect(() => {
    setCurrent(connection);
    watchers.add(setCurrent);
    return () => watchers.delete(setCurrent);
  }, []);
  return current;
}

function dispatch(event: EventMessage): void {
  if (event.type === 'hello') report('live');
  for (const listener of listeners) listener(event);
}

async function listen(signal: AbortSignal): Promise<void> {
  while (!signal.aborted) {
    const failure = await call('createPass', {}, { signal })
      .then(({ pass }) => keepPass(pass))
      .then(() => stream('events', dispatch, signal))
      .catch((error: unknown) => error);
    if (signal.aborted) return;
    report(failure instanceof ApiError && failure.code === 'signed_out' ? 'signed_out' : 'disconnected');
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

export function keepConnected(): void {
  let listening: AbortController | undefined;
  let resting: ReturnType<typeof setTimeout> | undefined;
  const rest = (): void => {
    listening?.abort();
    listening = undefined;
  };
  const follow = (): void => {
    clearTimeout(resting);
    if (document.hidden) resting = setTimeout(rest, HIDDEN_GRACE_MS);
    if (listening) return;
    listening = new AbortController();
    void listen(listening.signal);
  };
  document.addEventListener('visibilitychange', follow);
  follow();
}
