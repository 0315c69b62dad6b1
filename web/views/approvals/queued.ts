/** A request stays open while its answer waits for the leader, and the daemon does not say that it has one. */
import { useState } from 'preact/hooks';
import type { Approval } from '../../../src/operations/shapes.js';

/** The answer that this tab has queued, kept across views and reloads so that nobody answers twice. */
export function useQueuedAnswer({
  id,
  asked_at,
}: Pick<Approval, 'id' | 'asked_at'>): [string | null, (answer: string) => void] {
  // A request that is withdrawn and made again keeps its ID.
  const key = `queued ${id} ${asked_at}`;
  const [, setLastKey] = useState<string>();
  function remember(answer: string): void {
    sessionStorage.setItem(key, answer);
    setLastKey(key);
  }
  return [sessionStorage.getItem(key), remember];
}
