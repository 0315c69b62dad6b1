/** BibTeX and BibLaTeX, with LaTeX's accents and markup resolved. */
import { setImmediate } from 'node:timers/promises';
import { type Entry as BibEntry, type Creator, type Library, parse } from '@retorquere/bibtex-parser';
import { lineBreaksIn } from '../../place.js';
import { plainText } from '../../services/markup.js';
import { type Content, type ReadOptions, unreadable } from '../content.js';
import { contentsOfEntries, type Entry, isoDate, wrappedLike } from './entries.js';
import { lineFinder, textOfFile } from './lines.js';

const BEFORE_ENTRY = /^(?=[ \t]*@\w+\s*[{(])/m;
const DEFINITION = /^\s*@(?:string|preamble)\b/i;
const ENTRIES_AT_ONCE = 50;
const PROSE_FIELDS = ['abstract', 'annote', 'annotation'];
/** An escape, a formula, or else a sign that is meant as itself. */
const SPECIAL = /\\.|\$(?!\d)[^$\n]*\$|\$[^$\n]*[^\s$]\$(?!\d)|([$<>]|(?<=\d ?)%|(?<=[ (])~(?=\d))/g;
const ESCAPES: Record<string, string> = {
  $: '\\$',
  '%': '\\%',
  '<': '\\textless{}',
  '>': '\\textgreater{}',
  '~': '\\textasciitilde{}',
};

/** BibTeX never typesets an abstract, so exports leave "$5", "40%" and "p < 0.05" unescaped there. */
const withSignsEscaped = (text: string): string => text.replace(SPECIAL, (all, bare) => ESCAPES[bare] ?? all);

/** The library leaves a DOI or an address as it is written. */
const unescaped = (text = ''): string =>
  Object.entries(ESCAPES)
    .reduce((left, [sign, escaped]) => left.replaceAll(escaped, sign), text)
    .replace(/[\\{}]/g, '');

const nameOf = ({ name, firstName, prefix, lastName, suffix }: Creator): string =>
  plainText(name ?? [firstName, prefix, lastName, suffix].filter(Boolean).join(' '));

function proseOf({ fields, input }: BibEntry, name: string, firstLine: number): Entry['prose'][number] {
  const text = plainText(fields[name] ?? '');
  const opening = new RegExp(String.raw`[,\s]${name}\s*=\s*[{"]?`, 'i').exec(input);
  if (!opening) return { text };
  const start = opening.index + opening[0].length;
  return {
    text: wrappedLike(text, input.slice(start).split('\n')),
    line: firstLine + lineBreaksIn(input.slice(0, start)),
  };
}

function entryOf(entry: BibEntry, line: number): Entry {
  const { key, fields } = entry;
  return {
    key,
    place: { line },
    title: plainText(fields.title ?? ''),
    authors: (fields.author ?? fields.editor ?? []).map(nameOf).filter((name) => name !== 'others'),
    date: fields.date ?? isoDate([fields.year, fields.month, fields.day]),
    doi: unescaped(fields.doi ?? fields.url),
    venue: plainText(fields.journal ?? fields.journaltitle ?? fields.booktitle ?? ''),
    keywords: fields.keywords?.join(', '),
    prose: PROSE_FIELDS.map((name) => proseOf(entry, name, line)),
  };
}

/** The library takes milliseconds for each entry, so a large file parsed at once would hold up the node for many seconds. */
async function parsed(text: string): Promise<Pick<Library, 'entries' | 'errors'>> {
  const pieces = text.split(BEFORE_ENTRY);
  const definitions = pieces.filter((piece) => DEFINITION.test(piece)).map((piece) => `${piece}\n`);
  const others = pieces.filter((piece) => !DEFINITION.test(piece));
  const batches: Library[] = [];
  for (let at = 0; at === 0 || at < others.length; at += ENTRIES_AT_ONCE) {
    const batch = [...definitions, ...others.slice(at, at + ENTRIES_AT_ONCE)].join('');
    batches.push(parse(batch, { sentenceCase: false, caseProtection: false, unsupported: 'ignore' }));
    await setImmediate();
  }
  return { entries: batches.flatMap(({ entries }) => entries), errors: batches.flatMap(({ errors }) => errors) };
}

export async function readBibtex(bytes: Uint8Array, { skip }: ReadOptions): Promise<Content[]> {
  // An entry that was copied from a web page has no-break spaces between its fields.
  const text = withSignsEscaped(textOfFile(bytes).replaceAll('\u00a0', ' '));
  const { entries, errors } = await parsed(text);
  const lineAt = lineFinder(text);
  let at = 0;
  // The library gives no `input` for an entry that it could read only in part.
  const whole = entries.filter(({ input }) => input);
  const read = whole.map((entry) => {
    at = Math.max(at, text.indexOf(entry.input, at));
    const line = lineAt(at);
    at += entry.input.length;
    return entryOf(entry, line);
  });
  const faults = errors.flatMap(({ input = '' }) =>
    input.startsWith('@') && !whole.some((entry) => entry.input === input.trim())
      ? `the entry on line ${lineAt(text.indexOf(input.trim()))} is not valid BibTeX`
      : [],
  );
  if (read.length === 0) throw unreadable(faults[0] ?? 'it has no BibTeX entries');
  for (const fault of new Set(faults)) skip(fault);
  return contentsOfEntries(read);
}
