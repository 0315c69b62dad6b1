import { z } from 'zod';
import { keywords } from '../../protocol/keywords.js';

/** Replaces lone surrogates, which do not survive being stored as UTF-8. */
export function textSchema(maxChars: number): z.ZodString {
  return z
    .string()
    .trim()
    .max(maxChars, `is over the limit of ${maxChars} characters`)
    .overwrite((text) => text.toWellFormed());
}

export const confidenceSchema = z.number().min(0, 'must be from 0 to 1').max(1, 'must be from 0 to 1');

/** Lets a bare string stand for an object. Unlike a union, it still names the field at fault. */
export function orBareString<Schema extends z.ZodType>(schema: Schema, expand: (text: string) => z.input<Schema>) {
  const either = z.preprocess(
    (given: string | z.input<Schema>) => (typeof given === 'string' ? expand(given) : given),
    schema,
  );
  keywords.add(either as z.ZodType, { orText: true });
  return either;
}

/** Normalises a text for comparison, ignoring case, spacing and a final full stop. */
export const gistOf = (text: string): string =>
  text
    .normalize('NFKC')
    .toLowerCase()
    .replace(/\s+/g, ' ')
    .replace(/ ?[.。]$/, '');
