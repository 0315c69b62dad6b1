/** The running prose of a record, without its tables, code, headings and lists of references. */
import { isReference, isReferencesHeading } from '../../sources/files/reference-lists.js';
import type { SourceRecord } from '../../sources/record.js';
import { type Block, GUESSED_LEVEL, markdownBlocks, outlineBlocks, plainBlocks } from './blocks.js';

export interface Paragraph {
  readonly text: string;
  /** The nearest heading above it. */
  readonly heading: string;
  /** An item of a list, or a table's cell, which people leave without a full stop. */
  readonly isItem?: boolean;
}

const RUN_IN_HEADING = /^\*\*([^*]{1,40})(?:[.:]\*\*|\*\*[.:])\s+(?=\P{Ll})/u;
/** Many lines of a reference list look like headings, so among guessed headings only these end it. */
const AFTER_REFERENCES = [
  /^(?:Annex|Appendi(?:x|ces)|Supplementa(?:l|ry)|Supporting Information|Chapter \d+$)\b/i,
  /^(?:[\dIVX.]+ )?(?:Abstract|Acknowledge?ments?|Conclusions?|Discussion|Introduction|(?:Materials and |Online )?Methods|Results|Summary):?$/i,
  // LaTeX gives each appendix a letter.
  /^[A-H](?:\.\d+)* \p{Lu}\p{L}+(?: [\p{L}\d]+){0,3}$/u,
];
const BLOCKS_SAMPLED = 4;
const YEAR = /\b(?:1[89]|20)\d\d/;

/** A record that another agent gathered may not name its format. */
export const isMarkdown = ({ id, format }: SourceRecord): boolean =>
  format ? format === 'markdown' : /^file:.*\.(md|markdown|mdx)$/i.test(id);

/** Bold words that open a paragraph and end in a full stop are a heading for that paragraph alone. */
function underHeading({ text, isItem }: Block, heading: string): Paragraph {
  const [opening = '', runIn] = RUN_IN_HEADING.exec(text) ?? [];
  return { text: text.slice(opening.length), heading: [heading, runIn].filter(Boolean).join(', '), isItem };
}

function blocksOf(record: SourceRecord, text: string): Block[] {
  if (isMarkdown(record)) return markdownBlocks(text);
  return record.format === 'outline' ? outlineBlocks(text) : plainBlocks(text);
}

/** The word also stands alone in a table of contents or above a column, so before the last it needs a year after it. */
function startsOfReferences(blocks: readonly Block[]): Set<Block> {
  const isNamed = ({ text, isItem }: Block) => !isItem && isReferencesHeading(text.split('\n', 1)[0] ?? '');
  const last = blocks.findLast(isNamed);
  const isSure = (block: Block, at: number) =>
    block === last ||
    (block.level ?? GUESSED_LEVEL) < GUESSED_LEVEL ||
    blocks.slice(at, at + BLOCKS_SAMPLED).some(({ text }) => YEAR.test(text));
  return new Set(blocks.filter((block, at) => isNamed(block) && isSure(block, at)));
}

/** A reference list runs to the next heading that is not below its own. */
function endsReferences({ text, level }: Block, ofReferences: number): boolean {
  if (level === undefined) return false;
  return level === GUESSED_LEVEL ? AFTER_REFERENCES.some((pattern) => pattern.test(text)) : level <= ofReferences;
}

export function paragraphsOf(record: SourceRecord): Paragraph[] {
  if (record.text === undefined) return record.abstract.split(/\n+/).map((text) => ({ text, heading: '' }));
  const paragraphs: Paragraph[] = [];
  let heading = '';
  let section = GUESSED_LEVEL;
  let references: number | undefined;
  const blocks = blocksOf(record, record.text);
  const starts = startsOfReferences(blocks);
  for (const block of blocks) {
    if (references !== undefined && endsReferences(block, references)) references = undefined;
    // A paragraph that says only "References", often in bold, stands for a heading like the one before it.
    if (starts.has(block)) references ??= block.level ?? Math.max(2, section);
    if (block.level !== undefined) [heading, section] = [block.text, block.level];
    else if (references === undefined && !isReference(block.text, heading))
      paragraphs.push(underHeading(block, heading));
  }
  return paragraphs;
}
