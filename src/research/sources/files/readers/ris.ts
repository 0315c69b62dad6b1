/** RIS, as reference managers and databases export it. */
import { parse, parseMixed } from '@citation-js/plugin-ris/lib/ris.js';
import { z } from 'zod';
import { plainText } from '../../services/markup.js';
import { type Content, type ReadOptions, unreadable } from '../content.js';
import { contentsOfEntries, type Entry, isoDate, wrappedLike } from './entries.js';
import { lineFinder, textOfFile } from './lines.js';

/** The format asks for two spaces before the dash, and files that were edited or pasted have any spaces and dash. */
const TAG = /^\s*([A-Z][A-Z\d])\s+[-–—](?:\s+|$)/;
const ENTRY = /^[^\S\n]*TY[^\S\n]+[-–—][\s\S]*?(?=^[^\S\n]*(?:ER|TY)[^\S\n]+[-–—]|$(?![\s\S]))/gm;
/** The year, and then the tags that may add its month and day. */
const DATE_TAGS = ['PY', 'Y1', 'DA'];
const PROSE_TAGS = ['AB', 'N2'];

const field = z.string().optional().catch(undefined);
const nameSchema = z
  .object({ literal: field, given: field, 'non-dropping-particle': field, family: field })
  .transform((parts) => Object.values(parts).filter(Boolean).join(' '));
const workSchema = z.object({
  title: field,
  author: z.array(nameSchema).catch([]),
  'container-title': field,
  keyword: field,
  DOI: field,
  URL: field,
});

/** Taken from the lines themselves, because the library keeps neither their numbers nor a second paragraph. */
function proseOf(lines: readonly string[], firstLine: number): Entry['prose'] {
  const tags = lines.map((line) => TAG.exec(line)?.[1]);
  const wanted = PROSE_TAGS.find((tag) => tags.includes(tag));
  return tags.flatMap((tag, start) => {
    if (!tag || tag !== wanted) return [];
    let end = start + 1;
    while (end < tags.length && !tags[end]) end++;
    const own = lines.slice(start, end).map((line) => line.replace(TAG, ''));
    return { text: wrappedLike(plainText(own.join(' ')), own), line: firstLine + start };
  });
}

function entryOf(text: string, line: number): Entry {
  const lines = text.split('\n');
  const [tags = {}] = parse(lines.map((one) => one.replace(/\s+/g, ' ').replace(TAG, '$1  - ')).join('\n'));
  // The library drops fields under a type that it does not know, and reads a date under only some tags.
  const work = workSchema.parse(parseMixed({ ...tags, TY: 'JOUR' }));
  const dates = DATE_TAGS.flatMap((tag) => field.parse(tags[tag])?.match(/\d{4}(?:[/-]\d\d?){0,2}/)?.[0] ?? []);
  return {
    key: field.parse(tags.ID)?.trim(),
    place: { line },
    title: plainText(work.title ?? ''),
    authors: work.author,
    date: isoDate((dates.findLast((date) => date.startsWith(dates[0] ?? '')) ?? '').split(/[/-]/)),
    doi: work.DOI ?? work.URL,
    venue: work['container-title']?.trim(),
    keywords: work.keyword,
    prose: proseOf(lines, line),
  };
}

export function readRis(bytes: Uint8Array, { skip }: ReadOptions): Content[] {
  const text = textOfFile(bytes);
  const lineAt = lineFinder(text);
  const entries = [...text.matchAll(ENTRY)].flatMap(({ 0: entry, index }) => {
    try {
      return entryOf(entry, lineAt(index));
    } catch {
      skip(`the entry on line ${lineAt(index)} is not valid RIS`);
      return [];
    }
  });
  if (entries.length === 0) throw unreadable('it has no RIS entries');
  return contentsOfEntries(entries);
}
