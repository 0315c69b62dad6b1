/** Turns one file into a record. */
import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { posix } from 'node:path';
import { SocietyError } from '../../../errors.js';
import { bareId } from '../ids.js';
import type { SourceRecord } from '../record.js';
import type { Content } from './content.js';
import type { Listed } from './listing.js';

const MAX_PDF_MIB = 64;
const MAX_TEXT_MIB = 8;
const MAX_TITLE_CHARS = 300;
const OPENING_CHARS = 500;

const clipped = (text: string, maxChars: number): string => {
  const line = text.slice(0, 4 * maxChars).replace(/\s+/g, ' ');
  return line.length <= maxChars ? line : `${line.slice(0, maxChars).replace(/ \S*$|[\ud800-\udbff]$/, '')}…`;
};

async function contentOf(path: string, extension: string, size: number): Promise<Content> {
  const maxMib = extension === '.pdf' ? MAX_PDF_MIB : MAX_TEXT_MIB;
  if (size === 0) throw new SocietyError('invalid_input', 'it is empty');
  if (size > maxMib * 2 ** 20) throw new SocietyError('too_large', `it is over ${maxMib} MiB`);
  const bytes = await readFile(path);
  if (extension === '.pdf') return (await import('./pdf.js')).readPdf(bytes);
  return (await import('./notes.js')).readNotes(bytes, extension.startsWith('.m'));
}

export async function readDocument({ id, path }: Listed, size: number): Promise<SourceRecord> {
  const { name, ext } = posix.parse(bareId(id));
  const extension = ext.toLowerCase();
  const content = await contentOf(path, extension, size);
  const { text, format, anchors } = content;
  if (!text) {
    throw new SocietyError(
      'invalid_input',
      extension === '.pdf' ? 'it has no text. A scan needs OCR first' : 'it is empty',
    );
  }
  const year = /\b\d{4}\b/.exec(content.date ?? '')?.[0];
  return {
    id,
    title: clipped((content.title ?? name).normalize('NFC'), MAX_TITLE_CHARS),
    abstract: clipped(text, OPENING_CHARS),
    authors: content.authors ?? [],
    year: year ? Number(year) : undefined,
    date: /^\d{4}-\d\d-\d\d/.exec(content.date ?? '')?.[0],
    retracted: false,
    sources: ['files'],
    otherIds: [],
    text,
    format,
    anchors,
    hash: createHash('sha256').update(text).digest('hex'),
  };
}

/** Every record of a file. A bibliography gives one for each entry. */
export const readRecords = async (file: Listed, size: number): Promise<SourceRecord[]> => [
  await readDocument(file, size),
];

/** Picks from the records of one file. */
export const recordWithId = (records: readonly SourceRecord[], id: string): SourceRecord | undefined =>
  records.find((record) => record.id === id);
