/** The parts of a fault's message. Each is short and on one line, whatever a peer wrote. */
import { nearNames } from '../near-names.js';
import { formatBytes, VALUE_LIMITS } from '../protocol/limits.js';
import { isObject, type Json, type Kind, type Path } from './data.js';

const MOST_CHARS = 60;
const MOST_LISTED = 12;
const MOST_PATH_PARTS = 10;
const MOST_NAMES_COMPARED = 500;
const UNPRINTABLE = /[^ -~\u00a0-\u2027\u202f-\u2065\u206a-\uffff]/g;

export const IDENTIFIER = /^[A-Za-z_]\w*$/;

export const OVER_LIMIT = {
  large: `is larger than ${formatBytes(VALUE_LIMITS.bytes)}`,
  deep: `is nested more than ${VALUE_LIMITS.depth} levels deep`,
} as const;

export const KIND_NAMES: Record<Kind | 'integer', string> = {
  null: 'null',
  boolean: 'a boolean',
  integer: 'an integer',
  number: 'a number',
  string: 'a string',
  array: 'a list',
  object: 'an object',
};

export function clip(text: string, mostChars = MOST_CHARS): string {
  const short = text.length > mostChars ? `${text.slice(0, mostChars)}…` : text;
  return short.replace(UNPRINTABLE, ' ').toWellFormed();
}

export function show(value: Json): string {
  if (Array.isArray(value)) return KIND_NAMES.array;
  if (isObject(value)) return KIND_NAMES.object;
  return JSON.stringify(typeof value === 'string' ? clip(value) : value);
}

export function listOf(values: readonly Json[]): string {
  const shown = values.slice(0, MOST_LISTED).map((value) => clip(JSON.stringify(value)));
  return shown.join(', ') + (values.length > MOST_LISTED ? ` and ${values.length - MOST_LISTED} more` : '');
}

export const anyKindOf = (kinds: Iterable<Kind | 'integer'>): string =>
  [...new Set(kinds)].map((kind) => KIND_NAMES[kind]).join(' or ');

export function pathText(name: string, path: Path): string {
  const parts = path.map((part) =>
    typeof part === 'string' && IDENTIFIER.test(part) ? `.${clip(part)}` : `[${show(part)}]`,
  );
  if (parts.length > MOST_PATH_PARTS) parts.splice(MOST_PATH_PARTS / 2, parts.length - MOST_PATH_PARTS, '…');
  return name + parts.join('');
}

/** As `didYouMean`, in bounded time. */
export function suggestion(given: string, known: readonly Json[]): string {
  if (given.length > MOST_CHARS) return '';
  const names = known
    .slice(0, MOST_NAMES_COMPARED)
    .filter((name): name is string => typeof name === 'string' && name.length <= MOST_CHARS);
  const near = nearNames(given, names);
  return near.length === 0 ? '' : ` Did you mean ${near.map(show).join(' or ')}?`;
}

/** A sentence to append: the near names, or else all of them. */
export function choices(given: string, known: readonly Json[]): string {
  return (
    suggestion(given, known) ||
    (known.length === 0 ? '' : ` There ${known.length === 1 ? 'is' : 'are'} ${listOf(known)}.`)
  );
}
