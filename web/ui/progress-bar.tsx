import type { ComponentChildren, VNode } from 'preact';
import type { Tone } from './status.js';
import './progress-bar.css';

export function ProgressBar({
  label,
  tone,
  done,
  total,
  children,
}: {
  label: string;
  tone: Tone;
  done: number;
  total: number;
  /** Words to show in place of the two numbers. */
  children?: ComponentChildren;
}): VNode {
  return (
    <>
      <progress class={`progress-bar ${tone}`} value={done} max={total} aria-label={label} />{' '}
      {children ?? `${done.toLocaleString('en')}/${total.toLocaleString('en')}`}
    </>
  );
}
