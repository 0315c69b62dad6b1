/** Shortens results to fit a model's context. Each cut is marked in place, and the rest can be read in pieces. */

import QuickLRU from 'quick-lru';
import { z } from 'zod';
import { SocietyError } from '../../errors.js';
import { counted } from '../../protocol/counted.js';

export const MAX_RESULT_BYTES = 40_000;
export const READ_MORE = 'society_read_more';

/** Enough for any ID, which must stay whole to be of use. */
const MIN_TEXT_CHARS = 400;
const CHARS_PER_ITEM = 10;
const SHRINK = 0.8;
const RESULTS_KEPT = 8;

export const readMoreSchema = z.strictObject({
  ref: z.string().describe('From the note at the cut.'),
  offset: z.int().min(0).describe('From the note at the cut.'),
});

export interface Bounded {
  json: string;
  isCut: boolean;
}

function cutNote(left: string, ref: string, offset: number): string {
  return `[CUT: ${left}. Call ${READ_MORE} with ref=${ref} offset=${offset}]`;
}

/** `value` from `offset` on, with no text or list in it longer than `limit` allows. */
function shortened(value: unknown, ref: string, limit: number, offset = 0): unknown {
  if (typeof value === 'string') {
    let end = offset + Math.max(MIN_TEXT_CHARS, Math.floor(limit));
    if (end >= value.length) return value.slice(offset);
    // Do not cut between the two halves of a surrogate pair.
    if ((value.codePointAt(end - 1) ?? 0) > 0xffff) end--;
    return value.slice(offset, end) + cutNote(counted(value.length - end, 'more character'), ref, end);
  }
  if (Array.isArray(value)) {
    const end = offset + Math.ceil(limit / CHARS_PER_ITEM);
    const items = value.slice(offset, end).map((item, at) => shortened(item, `${ref}/${offset + at}`, limit));
    return end >= value.length ? items : [...items, cutNote(counted(value.length - end, 'more item'), ref, end)];
  }
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, field]) => [key, shortened(field, `${ref}/${key}`, limit)]),
  );
}

const fits = (json: string): boolean => Buffer.byteLength(json) <= MAX_RESULT_BYTES;

/** Cuts the longest texts and lists first, and keeps the value's structure. */
function fitted(value: unknown, ref: string, offset = 0): Bounded {
  const whole = JSON.stringify(typeof value === 'string' || Array.isArray(value) ? value.slice(offset) : value);
  let json = whole;
  for (let limit = MAX_RESULT_BYTES * SHRINK; !fits(json) && limit >= 1; limit *= SHRINK) {
    json = JSON.stringify(shortened(value, ref, limit, offset));
  }
  return { json, isCut: json !== whole };
}

export class Results {
  readonly #cut = new QuickLRU<string, unknown>({ maxSize: RESULTS_KEPT });
  #count = 0;

  bound(value: unknown): Bounded {
    const id = `r${++this.#count}`;
    const result = fitted(value, id);
    if (result.isCut) this.#cut.set(id, value);
    return result;
  }

  readMore({ ref, offset }: z.output<typeof readMoreSchema>): Bounded {
    const [id = '', ...path] = ref.split('/');
    const value = path.reduce(
      (parent, key) => Object.getOwnPropertyDescriptor(parent ?? {}, key)?.value,
      this.#cut.get(id),
    );
    if (typeof value === 'string' || Array.isArray(value)) return fitted(value, ref, offset);
    throw new SocietyError(
      'not_found',
      `Nothing is kept under ref "${ref}". Repeat the call that was cut, for a new one.`,
    );
  }
}
