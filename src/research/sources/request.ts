/** Checks what a caller asks of a source, and takes every service's syntax out of a query. */
import { z } from 'zod';
import { SocietyError } from '../../errors.js';
import { parseInput } from '../../operations/parse.js';
import type { SearchRequest } from './record.js';

const DEFAULT_LIMIT = 20;

const searchSchema = z.object({
  query: z
    .string()
    .max(10_000)
    .regex(/[\p{L}\p{N}]/u, 'has no word to search for'),
  since: z
    .union([z.date(), z.number(), z.iso.date(), z.iso.datetime({ offset: true })], 'expected a date such as 2026-01-31')
    .transform((instant) => new Date(instant))
    .pipe(z.date('is not a date').min(0, 'must be after 1970').max(Date.UTC(9999, 0), 'is too far ahead'))
    .optional(),
  limit: z.int().min(1).default(DEFAULT_LIMIT),
});

export type Search = z.output<typeof searchSchema> & Pick<SearchRequest, 'signal' | 'onSkipped' | 'onProgress'>;

export function checkedSearch(request: SearchRequest): Search {
  const checked = parseInput(searchSchema, request);
  return { ...checked, signal: request.signal, onSkipped: request.onSkipped, onProgress: request.onProgress };
}

export function notAnId(source: string, id: unknown): SocietyError {
  return new SocietyError('invalid_input', `${JSON.stringify(id)} is not an ID that ${source} can look up.`);
}

const WORD = /[\p{L}\p{N}\p{M}]+(?:[-.'’][\p{L}\p{N}\p{M}]+)*/gu;
/** Operators, and words that the services do not index, which would match nothing if they were required. */
const UNTELLING =
  /^(?:AND|OR|NOT|ANDNOT|TO|[Aa]n?|[Aa]nd|[Aa]re|as|at|be|by|[Dd]o(?:es)?|for|from|[Hh]ow|[Ii][nst]|not|o[fnr]|[Tt]he|that|to|[Ww]hat|[Ww]hich|with)$/;

export const wordsOf = (query: string): string[] => query.match(WORD) ?? [];

/** The terms that a Boolean service must all find. Any that is more than one plain word is in double quotes. */
export function requiredTerms(query: string): string[] {
  // Splitting on a capturing group puts the phrases at the odd indexes.
  const terms = query.split(/["“]([^"“”]*)["”]/).flatMap((part, at) => {
    const words = wordsOf(part);
    if (at % 2 === 1) return words.length > 0 ? [`"${words.join(' ').toLowerCase()}"`] : [];
    return words.filter((word) => !UNTELLING.test(word)).map((word) => (/[-.'’]/.test(word) ? `"${word}"` : word));
  });
  return terms.length > 0 ? [...new Set(terms)] : [`"${wordsOf(query).join(' ').toLowerCase()}"`];
}

export const dayOf = (date: Date): string => date.toISOString().slice(0, 10);

/** The upper bound for a service that needs one. It is a day ahead, so that no time zone cuts off today. */
export const windowEnd = (since: Date): Date => new Date(Math.max(Date.now(), since.getTime()) + 86_400_000);
