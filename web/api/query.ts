import { useEffect, useRef, useState } from 'preact/hooks';
import type { SocietyEvent } from '../../src/operations/events.js';
import { type CallName, call, type Input, type Output } from './client.js';
import { mayMend, onEvent } from './live.js';

const MIN_GAP_MS = 100;
/** The pause after each request is in proportion to its duration, so that requests take at most a fifth of the time. */
const GAP_PER_MS_TAKEN = 4;
/** An error can pass with no event to say so. */
const RETRY_MS = 5_000;

export interface Query<Data> {
  /** The last answer, which stays while a later call fails. */
  data?: Data;
  error?: Error;
  refresh(): void;
}

export interface Freshness {
  on?(event: SocietyEvent): boolean;
  /** For what changes with no event, such as health or why a step waits. */
  everyMs?: number;
  /** Keeps it fresh in a hidden tab too. Other queries catch up when the tab is shown. */
  inBackground?: boolean;
}

/** An operation's answer, asked for again after a reconnection and whenever it may be stale. */
export function useQuery<Name extends CallName>(
  name: Name,
  input: Input<Name>,
  freshness: Freshness = {},
): Query<Output<Name>> {
  const key = JSON.stringify([name, input]);
  const [answer, setAnswer] = useState<{ key: string; data?: Output<Name>; error?: Error }>();
  const latest = useRef({ input, freshness, refresh: () => {} });
  Object.assign(latest.current, { input, freshness });

  useEffect(() => {
    const ended = new AbortController();
    const { signal } = ended;
    let isStale = false;
    let isAsking = false;
    let data: Output<Name> | undefined;
    let error: Error | undefined;

    async function refresh(): Promise<void> {
      isStale = true;
      if (isAsking) return;
      isAsking = true;
      while (isStale && !signal.aborted) {
        isStale = false;
        const startedAt = performance.now();
        try {
          data = await call(name, latest.current.input, { signal });
          error = undefined;
        } catch (thrown) {
          error = thrown as Error;
        }
        if (!signal.aborted) setAnswer({ key, data, error });
        const gapMs = Math.max(MIN_GAP_MS, GAP_PER_MS_TAKEN * (performance.now() - startedAt));
        await new Promise((resolve) => setTimeout(resolve, gapMs));
      }
      isAsking = false;
    }

    latest.current.refresh = refresh;
    const { everyMs, inBackground } = latest.current.freshness;
    const stopListening = onEvent(
      (event) => {
        if (event.type === 'hello' || (error && mayMend(event)) || latest.current.freshness.on?.(event)) void refresh();
      },
      { inBackground },
    );
    const ticking = setInterval(() => {
      if ((everyMs !== undefined || error) && (inBackground || !document.hidden)) void refresh();
    }, everyMs ?? RETRY_MS);
    void refresh();
    return () => {
      ended.abort();
      stopListening();
      clearInterval(ticking);
    };
  }, [key, name]);

  return { ...(answer?.key === key ? answer : {}), refresh: () => latest.current.refresh() };
}
