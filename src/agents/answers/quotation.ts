/** Whether an agent may have copied an object from what it was given. */
import type { HeldStep } from '../../operations/shapes.js';
import type { Found } from './objects.js';

const COMPARED_CHARS = 200;

export function inputTexts({ inputs }: HeldStep): string[] {
  return inputs
    .flatMap((input) => [input, ...(input.subjects ?? [])])
    .flatMap(({ memo, artifacts }) => [memo, ...artifacts.map(({ content = '' }) => content)]);
}

/** A quotation may differ in case, spacing and quotes, and its source may be a line of a diff or a string in JSON. */
const essence = (text: string): string => text.replace(/\\[nrt]|[\s\\"'+>]+/g, '').toLowerCase();

export function isQuotedFrom(sources: readonly string[], { text }: Found): boolean {
  const quoted = essence(text).slice(0, COMPARED_CHARS);
  return sources.some((source) => source.includes('{') && essence(source).includes(quoted));
}
