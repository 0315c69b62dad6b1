/** Typed values, and the counts of a fan-out. */

import type { Step } from '../../operations/shapes.js';
import { counted } from '../../protocol/counted.js';
import { formatBytes } from '../../protocol/limits.js';
import type { JsonObject } from '../../values/json.js';
import type { ItemCounts } from '../../views/step-tree.js';
import { jsonOf, oneLine } from './text.js';

const LINE_CHARS = 80;
const FAILURES_NAMED = 3;

/** JSON on one line if it fits, and otherwise indented. */
export function valueText(value: unknown): string {
  const compact = jsonOf(value);
  return compact.length <= LINE_CHARS ? compact : JSON.stringify(value, undefined, 2);
}

export const briefValue = (value: unknown, maxChars: number): string => oneLine(jsonOf(value), maxChars);

export function outputText({ output, omitted_output }: NonNullable<Step['result']>): string | undefined {
  if (omitted_output) return `[output, ${formatBytes(omitted_output.size)}, left out]`;
  return output === undefined ? undefined : valueText(output);
}

export const paramLines = (values: JsonObject = {}): string[] =>
  Object.entries(values).map(([name, value]) => `${name} = ${jsonOf(value)}`);

/** Such as `37 of 120 items done, 4 running, 1 failed: fix[3]`. */
export function countsText({ total, done, skipped, running, failed }: ItemCounts): string {
  const named = failed.slice(0, FAILURES_NAMED).map((id) => oneLine(id, LINE_CHARS));
  const parts = [
    `${done.toLocaleString('en')} of ${counted(total, 'item')} done`,
    skipped > 0 && `${skipped.toLocaleString('en')} skipped`,
    running > 0 && `${running} running`,
    failed.length > 0 && `${failed.length} failed: ${named.join(', ')}${failed.length > named.length ? ', …' : ''}`,
  ];
  return parts.filter(Boolean).join(', ');
}
