/** How the connection to the daemon stands. */
import { Changes, useWatched } from '../state/watch.js';

export type Connection =
  | { status: 'connecting' | 'disconnected' }
  | { status: 'live'; pass: string }
  /** `why` is unset if this browser never signed in. */
  | { status: 'signed_out'; why?: string };

const changes = new Changes();
let connection: Connection = { status: 'connecting' };
const firstSettled = Promise.withResolvers<void>();

export const currentConnection = (): Connection => connection;
export const useConnection = (): Connection => useWatched(changes, currentConnection);

/** Waits while the page makes its first attempt to connect. */
export const settledConnection = (): Promise<Connection> => firstSettled.promise.then(currentConnection);

export function setConnection(next: Connection): void {
  if (JSON.stringify(next) === JSON.stringify(connection)) return;
  connection = next;
  firstSettled.resolve();
  changes.announce();
}
