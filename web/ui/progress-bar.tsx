import type { VNode } from 'preact';
import type { Tone } from './status.js';
import './progress-bar.css';

export function ProgressBar({
  label,
  tone,
  done,
  total,
}: {
  label: string;
  tone: Tone;
  done: number;
  total: number;
}): VNode {
  return (
    <>
      <progress class={`progress-bar ${tone}`} value={done} max={total} aria-label={label} />{' '}
      {done.toLocaleString('en')}/{total.toLocaleString('en')}
    </>
  );
}
