/** The JSON that plans carry: outputs, items and the values of parameters. */
import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { Prose } from './prose.js';

const LINE_CHARS = 60;

export function Value({ value }: { value: unknown }): VNode {
  const text = useMemo(() => {
    const compact = JSON.stringify(value);
    return compact.length <= LINE_CHARS ? compact : JSON.stringify(value, undefined, 2);
  }, [value]);
  return <Prose text={text} />;
}

export function Params({ values = {} }: { values?: Record<string, unknown> }): VNode | null {
  const lines = Object.entries(values).map(([name, value]) => `${name} = ${JSON.stringify(value)}`);
  if (lines.length === 0) return null;
  return (
    <details open>
      <summary>Params</summary>
      <Prose text={lines.join('\n')} />
    </details>
  );
}
