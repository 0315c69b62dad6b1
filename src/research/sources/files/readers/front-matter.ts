/** Front matter as people type it, which is often not strict YAML. */
import { parse } from 'yaml';
import { z } from 'zod';
import type { Metadata } from '../content.js';

const YAML_BLOCK = /^\s*---[ \t]*\n([\s\S]*?)\n(?:---|\.\.\.)[ \t]*(?:\n|$)/;
const TOML_BLOCK = /^\s*\+\+\+[ \t]*\n([\s\S]*?)\n\+\+\+[ \t]*(?:\n|$)/;
const FIELD = /^([\w-]+)[ \t]*[:=](.*)$/s;
const BEFORE_FIELD = /\n(?=[\w-]+[ \t]*[:=])/;

const field = z.string().trim().optional().catch(undefined);
const name = z.union([z.string(), z.object({ name: z.string() }).transform((person) => person.name)]);
const names = z
  .union([name.transform((one) => [one]), z.array(name)])
  .optional()
  .catch(undefined);

export const metadataSchema = z
  .object({ title: field, author: names, authors: names, date: field, year: field, doi: field })
  .transform(
    ({ title, author, authors, date, year, doi }): Metadata => ({
      title,
      authors: (authors ?? author)?.filter(Boolean),
      date: date ?? year,
      doi,
    }),
  );
const KNOWN_FIELD = /^(?:title|authors?|date|year|doi|tags)[ \t]*[:=]/im;

function mappingOf(yaml: string): Record<string, unknown> | undefined {
  try {
    // The failsafe schema leaves a title such as 1984 a string.
    return z.record(z.string(), z.unknown()).parse(parse(yaml, { schema: 'failsafe', logLevel: 'error' }));
  } catch {
    return undefined;
  }
}

/** Each field is read alone, so that a fault in one loses no other. A value that is not YAML is taken as typed. */
function fieldsOf(block: string): [string, unknown][] {
  return block.split(BEFORE_FIELD).flatMap((text) => {
    const [, key, typed = ''] = FIELD.exec(text) ?? [];
    if (!key) return [];
    const value = mappingOf(`value: ${typed.replaceAll('\t', '  ')}`)?.value;
    const isMisread = value === undefined || (/^title$/i.test(key) && typeof value !== 'string');
    return [[key, isMisread ? typed.trim().replace(/^(["'])(.*)\1$/s, '$2') : value]];
  });
}

/** Undefined if there is none: `---` may also be a horizontal rule. */
export function frontMatterOf(text: string): { metadata: Metadata; rest: string } | undefined {
  const [whole, block = ''] = YAML_BLOCK.exec(text) ?? TOML_BLOCK.exec(text) ?? [];
  const mapping = whole && mappingOf(block);
  if (!whole || (!mapping && !KNOWN_FIELD.test(block))) return undefined;
  const fields = [...fieldsOf(block), ...Object.entries(mapping || {})].filter(
    ([key, value]) => !/^title$/i.test(key) || typeof value === 'string',
  );
  const metadata = metadataSchema.parse(Object.fromEntries(fields.map(([key, value]) => [key.toLowerCase(), value])));
  return { metadata, rest: text.slice(whole.length) };
}
