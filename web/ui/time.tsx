import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { lengthText, relativeText } from '../../src/views/time-text.js';

export const duration = lengthText;

/** How long until or since a moment. It changes whenever its text does. */
export function Time({ at }: { at: number }): VNode {
  const [, render] = useState({});
  const { text, holdsMs } = relativeText(at - Date.now());
  useEffect(() => {
    const timer = setTimeout(() => render({}), holdsMs);
    return () => clearTimeout(timer);
  });
  return <time title={new Date(at).toLocaleString()}>{text}</time>;
}
