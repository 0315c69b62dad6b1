/** The daemon reads a pasted plan, so that it has the faults of a plan file. */
import { useEffect, useState } from 'preact/hooks';
import { call, type Output } from '../../api/client.js';
import { useConnection } from '../../api/connection.js';

const TYPING_MS = 300;

export type Plan = Output<'readPlan'>;

/** With a stand-in for the goal, so that every fault is one of the text's. */
export const readText = (text: string, signal?: AbortSignal): Promise<Plan> =>
  call('readPlan', { text, goal: 'any' }, { signal });

/** While the text has a fault, `plan` is the last one that could be read, so that its fields stay. */
export function usePastedPlan(text: string, roomIds: string): { plan?: Plan; fault?: Error } {
  const [read, setRead] = useState<{ plan?: Plan; fault?: Error }>({});
  const connection = useConnection();
  useEffect(() => {
    if (text.trim() === '') return setRead({});
    const outdated = new AbortController();
    const { signal } = outdated;
    const ask = () =>
      readText(text, signal).then(
        (plan) => signal.aborted || setRead({ plan }),
        (fault: Error) => signal.aborted || setRead(({ plan }) => ({ plan, fault })),
      );
    const timer = setTimeout(ask, TYPING_MS);
    return () => {
      clearTimeout(timer);
      outdated.abort();
    };
  }, [text, roomIds, connection]);
  return read;
}
