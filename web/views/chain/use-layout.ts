import { useEffect, useState } from 'preact/hooks';
import type { Layout, Parents } from './geometry.js';

/** Lays a plan out once, off the main thread. */
export function useLayout(parents: Parents): { layout?: Layout; error?: Error } {
  const [outcome, setOutcome] = useState<{ layout?: Layout; error?: Error }>({});
  useEffect(() => {
    const worker = new Worker('/assets/layout.worker.js', { type: 'module' });
    worker.onmessage = ({ data }: MessageEvent<Layout>) => {
      setOutcome({ layout: data });
      worker.terminate();
    };
    worker.onerror = () =>
      setOutcome({ error: new Error('The graph could not be drawn. Find a step by name instead.') });
    worker.postMessage(parents);
    return () => worker.terminate();
  }, [parents]);
  return outcome;
}
