import { useEffect, useState } from 'preact/hooks';
import { ApiError } from './client.js';
import { type EventMessage, onEvent } from './live.js';

/** Whether an event shows that the daemon or the peer, whose absence the error reports, may be back. */
function outdates(event: EventMessage, error: Error): boolean {
  if (!(error instanceof ApiError)) return false;
  if (error.code === 'no_daemon' || error.code === 'closed') return event.type === 'hello';
  const isArrival = event.type === 'leader' || (event.type === 'peer' && event.status === 'joined');
  return (error.code === 'leader_offline' || error.code === 'unavailable') && isArrival;
}

export interface Action<Args extends unknown[]> {
  run(...args: Args): Promise<void>;
  isBusy: boolean;
  error?: Error;
}

/** An action that the user starts, with the busy and error state that its button shows. */
export function useAction<Args extends unknown[]>(task: (...args: Args) => Promise<unknown>): Action<Args> {
  const [state, setState] = useState<Omit<Action<Args>, 'run'>>({ isBusy: false });
  const { error } = state;
  useEffect(
    () => error && onEvent((event) => outdates(event, error) && setState({ isBusy: false }), { inBackground: true }),
    [error],
  );
  async function run(...args: Args): Promise<void> {
    setState({ isBusy: true });
    try {
      await task(...args);
      setState({ isBusy: false });
    } catch (thrown) {
      setState({ isBusy: false, error: thrown as Error });
    }
  }
  return { ...state, run };
}
