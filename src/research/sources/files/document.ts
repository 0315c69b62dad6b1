/** Turns one file into records. */
import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { posix } from 'node:path';
import { SocietyError } from '../../../errors.js';
import { bareId } from '../ids.js';
import type { SourceRecord } from '../record.js';
import { TITLE_MARK } from '../services/retraction-marks.js';
import { type Content, MAX_TEXT_MIB, NO_TEXT, type Reader, unreadable } from './content.js';
import { extensionOf, type Format, fileIdOf, formatOf, whyNotRead } from './formats.js';
import type { Listed } from './listing.js';
import { doiIn, statedDoi } from './own-doi.js';

/** For formats that hold images beside their text. */
const MAX_FILE_MIB = 64;
const MAX_TITLE_CHARS = 300;
const OPENING_CHARS = 500;
const MAX_FAULT_CHARS = 300;
const SEPARATOR = '\n\n';

/** A reader and its library are loaded by the first file that needs them. */
const READERS: Record<Format, { name: string; maxMib: number; load: () => Promise<Reader> }> = {
  markdown: {
    name: 'Markdown',
    maxMib: MAX_TEXT_MIB,
    load: async () => (await import('./readers/notes.js')).readMarkdown,
  },
  plain: { name: 'text', maxMib: MAX_TEXT_MIB, load: async () => (await import('./readers/notes.js')).readPlain },
  pdf: { name: 'a PDF', maxMib: MAX_FILE_MIB, load: async () => (await import('./readers/pdf.js')).readPdf },
  word: {
    name: 'a Word document',
    maxMib: MAX_FILE_MIB,
    load: async () => (await import('./readers/word.js')).readWord,
  },
  opendocument: {
    name: 'an OpenDocument text',
    maxMib: MAX_FILE_MIB,
    load: async () => (await import('./readers/opendocument.js')).readOpenDocument,
  },
  html: { name: 'HTML', maxMib: MAX_FILE_MIB, load: async () => (await import('./readers/html.js')).readHtml },
  epub: { name: 'an EPUB', maxMib: MAX_FILE_MIB, load: async () => (await import('./readers/epub.js')).readEpub },
  bibtex: { name: 'BibTeX', maxMib: MAX_TEXT_MIB, load: async () => (await import('./readers/bibtex.js')).readBibtex },
  ris: { name: 'RIS', maxMib: MAX_TEXT_MIB, load: async () => (await import('./readers/ris.js')).readRis },
  table: { name: 'a table', maxMib: MAX_TEXT_MIB, load: async () => (await import('./readers/table.js')).readTable },
  notebook: {
    name: 'a Jupyter notebook',
    maxMib: MAX_FILE_MIB,
    load: async () => (await import('./readers/notebook.js')).readNotebook,
  },
};

const clipped = (text: string, maxChars: number): string => {
  const line = text.slice(0, 4 * maxChars).replace(/\s+/g, ' ');
  return line.length <= maxChars ? line : `${line.slice(0, maxChars).replace(/ \S*$|[\ud800-\udbff]$/, '')}…`;
};

async function contentsOf({ id, path }: Listed, size: number, skip: (reason: string) => void): Promise<Content[]> {
  const format = formatOf(id);
  if (!format) throw unreadable(`${whyNotRead(id)}`);
  const { name, maxMib, load } = READERS[format];
  if (size === 0) throw unreadable(NO_TEXT.empty);
  if (size > maxMib * 2 ** 20) throw new SocietyError('too_large', `it is over ${maxMib} MiB`);
  const [bytes, read] = await Promise.all([readFile(path), load()]);
  try {
    return [await read(bytes, { extension: extensionOf(id), skip })].flat();
  } catch (error) {
    // The libraries throw errors of every kind on a malformed file.
    if (error instanceof SocietyError || (error as NodeJS.ErrnoException).syscall) throw error;
    throw unreadable(`it is damaged, or not ${name}`);
  }
}

function recordOf(id: string, content: Content): SourceRecord {
  const { text, format, anchors, key, date = '' } = content;
  const year = /\b\d{4}\b/.exec(date)?.[0];
  const title = content.title || key || posix.parse(bareId(id)).name;
  return {
    id,
    title: clipped(title.normalize('NFC'), MAX_TITLE_CHARS),
    abstract: clipped(content.abstract ?? text, OPENING_CHARS),
    authors: (content.authors ?? []).map((author) => author.normalize('NFC')),
    year: year ? Number(year) : undefined,
    date: /^\d{4}-\d\d-\d\d/.exec(date)?.[0],
    venue: content.venue || undefined,
    doi: doiIn(content.doi ?? '') ?? statedDoi(text),
    retracted: key !== undefined && TITLE_MARK.test(title),
    sources: ['files'],
    // The DOI is not among these, or a PDF and its entry in a bibliography would be merged and one text lost.
    otherIds: [],
    text,
    format,
    anchors,
    hash: createHash('sha256').update(text).digest('hex'),
  };
}

/** Every record of a file. A bibliography of several works gives one for each, with `#` and its key after the ID. */
export async function readRecords(file: Listed, size: number): Promise<SourceRecord[]> {
  const faults: string[] = [];
  const all = await contentsOf(file, size, (reason) => faults.push(reason));
  const contents = all.filter(({ text }) => text);
  if (contents.length === 0) throw unreadable(all[0]?.format === 'outline' ? NO_TEXT.markupOnly : NO_TEXT.empty);
  const unread =
    faults.length > 0 ? `only part of it is read: ${clipped(faults.join('; '), MAX_FAULT_CHARS)}` : undefined;
  return contents.map((content) => ({
    ...recordOf(contents.length > 1 ? `${file.id}#${content.key}` : file.id, content),
    unread,
  }));
}

function wholeFile(id: string, entries: readonly SourceRecord[]): SourceRecord {
  let length = 0;
  const anchors = entries.flatMap(({ text = '', anchors = [] }) => {
    const start = length;
    length += text.length + SEPARATOR.length;
    return anchors.map((anchor) => ({ ...anchor, at: start + anchor.at }));
  });
  return recordOf(id, { text: entries.map(({ text }) => text).join(SEPARATOR), format: 'outline', anchors });
}

/** Picks from the records of one file. A citation stays good when a bibliography grows from one work or shrinks to one. */
export function recordWithId(records: readonly SourceRecord[], id: string): SourceRecord | undefined {
  const exact = records.find((record) => record.id === id);
  if (exact || records.length === 0) return exact;
  const fileId = fileIdOf(id);
  if (id === fileId) return wholeFile(id, records);
  const entry = records.find(({ anchors }) => anchors?.[0]?.entry === id.slice(fileId.length + 1));
  return entry && { ...entry, id };
}
