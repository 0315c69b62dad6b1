import { useEffect, useState } from 'preact/hooks';

const TYPING_PAUSE_MS = 150;

/** Typed text, as it stood at the last pause. */
export function useSettled(typed: string): string {
  const [settled, setSettled] = useState(typed);
  useEffect(() => {
    const pause = setTimeout(() => setSettled(typed), TYPING_PAUSE_MS);
    return () => clearTimeout(pause);
  }, [typed]);
  return settled;
}
