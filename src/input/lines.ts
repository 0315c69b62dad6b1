/** Where each field and item of a parsed document stands, so that a fault which is found later can name its line. */
import type { SocietyError } from '../errors.js';
import { describeFaults, type Fault, InputFault } from '../operations/parse.js';
import { PlanFault } from '../rules/flow/plan-fault.js';
import type { Fields, Source } from './data.js';

type Offsets = ReadonlyMap<string, number>;

const places = new WeakMap<object, { text: string; offsets: Offsets }>();

/** Records where the parts of a list or of some fields start. */
export function placed<Parts extends object>(parts: Parts, { text }: Source, offsets: Offsets): Parts {
  places.set(parts, { text, offsets });
  return parts;
}

export const offsetsOf = (parts: object): Offsets => places.get(parts)?.offsets ?? new Map();

/** The line of the field at `path`. For one that was left out, it is the line of what should hold it. */
export function lineOf(document: unknown, path: Fault['path']): number | undefined {
  const root = places.get(document as object);
  let value = document;
  let offset = Array.isArray(document) && path[0] !== 'steps' ? undefined : root?.offsets.values().next().value;
  // A bare list stands for a plan's steps.
  for (const key of Array.isArray(document) && path[0] === 'steps' ? path.slice(1) : path) {
    // One item may be written without its list.
    if (key === 0 && !Array.isArray(value)) continue;
    const found = places.get(value as object)?.offsets.get(String(key));
    if (found === undefined) break;
    offset = found;
    value = (value as Fields)[String(key)];
  }
  return offset === undefined ? undefined : root?.text.slice(0, offset).split('\n').length;
}

/** The message of an error about `document`, with a line before each fault that has a path. */
export function withLines(error: SocietyError, document: unknown): string {
  function withLine({ path, text }: Fault): string {
    const line = lineOf(document, path);
    return line === undefined ? text : `line ${line}: ${text}`;
  }
  if (error instanceof InputFault) return describeFaults(error.faults.map(withLine), error.unshown);
  return error instanceof PlanFault ? withLine({ path: error.path, text: error.message }) : error.message;
}
