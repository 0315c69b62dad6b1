import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';

const TICK_MS = 5_000;
const UNITS = [
  ['day', 86_400_000],
  ['hour', 3_600_000],
  ['minute', 60_000],
] as const;
const RELATIVE = new Intl.RelativeTimeFormat('en');

export function duration(ms: number): string {
  const [unit, size] = UNITS.find(([, unitMs]) => ms >= unitMs) ?? ['second', 1_000];
  return (ms / size).toLocaleString('en', { style: 'unit', unit, unitDisplay: 'long', maximumFractionDigits: 1 });
}

function relative(ms: number): string {
  const [unit, size] = UNITS.find(([, unitMs]) => Math.abs(ms) >= unitMs) ?? [];
  if (unit && size) return RELATIVE.format(Math.trunc(ms / size), unit);
  return ms > TICK_MS ? 'in under a minute' : 'just now';
}

export function Time({ at }: { at: number }): VNode {
  const [, setTicks] = useState(0);
  useEffect(() => {
    const ticking = setInterval(() => setTicks((ticks) => ticks + 1), TICK_MS);
    return () => clearInterval(ticking);
  }, []);
  return <time title={new Date(at).toLocaleString()}>{relative(at - Date.now())}</time>;
}
