/** Cuts a record into pieces that are scored apart, so that a long document is found by its best passage. */
import { createHash } from 'node:crypto';
import type { Field } from '../../../../search/word-index.js';
import type { SourceRecord } from '../../record.js';

/** About a page. BM25 would count a word for almost nothing in a whole book. */
const SECTION_CHARS = 4_000;
/** About the 256 tokens that the local model reads. */
const CHUNK_CHARS = 1_100;
const TITLE_WEIGHT = 1;
/** Where to cut, best first, unless that leaves less than this share of the piece. */
const BREAKS = ['\n\n', '. ', '。', '\n', ' '];
const LEAST_SHARE = 0.7;
const KEY_BYTES = 6;

/** Cuts at paragraphs where it can, so that after an edit the later pieces soon are what they were. */
function* cut(text: string, maxChars: number): Generator<string> {
  let rest = text;
  while (rest.length > maxChars) {
    // The last two pieces share what is left, since a few words alone would match too easily.
    const most = rest.slice(0, Math.min(maxChars, Math.ceil(rest.length / 2))).replace(/[\ud800-\udbff]$/, '');
    const ends = BREAKS.map((mark) => most.lastIndexOf(mark) + mark.length);
    const end = ends.find((at) => at >= LEAST_SHARE * most.length) ?? most.length;
    yield rest.slice(0, end).trim();
    rest = rest.slice(end);
  }
  yield rest.trim();
}

/** What is indexed by its words. */
export function* sectionsOf({ title, text = '' }: SourceRecord): Generator<Field[]> {
  for (const section of cut(text, SECTION_CHARS)) {
    yield [
      [title, TITLE_WEIGHT],
      [section, 1],
    ];
  }
}

/** What is embedded. Each chunk has the title, which says what its pronouns and abbreviations are about. */
export function chunksOf({ title, text = '' }: SourceRecord): string[] {
  return [...cut(text, CHUNK_CHARS)].map((chunk) => (chunk.includes(title) ? chunk : `${title}\n${chunk}`));
}

/** A vector is stored under its text's hash, so it outlives a move, a copy and an edit elsewhere in the file. */
export const keyOf = (chunk: string): number => createHash('sha256').update(chunk).digest().readUIntLE(0, KEY_BYTES);
