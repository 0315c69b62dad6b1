/** The body of a record, by paragraph and section, without its lists of references. */
import { isReference, isReferencesHeading } from '../../sources/files/reference-lists.js';
import type { SourceRecord } from '../../sources/record.js';
import { type Block, type Display, GUESSED_LEVEL, markdownBlocks, outlineBlocks, plainBlocks } from './blocks.js';

/** What stands between two headings. Its paragraphs share one object. */
export interface Section {
  /** Its own heading and those that it is under, the outermost first. */
  readonly headings: readonly string[];
}

export interface Paragraph {
  readonly text: string;
  readonly display?: Display;
  /** An abstract has none. */
  readonly section?: Section;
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
function inSection({ text, isItem, display }: Block, section: Section): Paragraph {
  const [opening = '', runIn] = RUN_IN_HEADING.exec(text) ?? [];
  return {
    text: text.slice(opening.length),
    heading: [section.headings.at(-1), runIn].filter(Boolean).join(', '),
    section,
    isItem,
    display,
  };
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

/** All of a paragraph, as the source has it. */
export const wholeOf = ({ text, display }: Paragraph): string => (display ? `${text} ${display.quote}`.trim() : text);

export function paragraphsOf(record: SourceRecord): Paragraph[] {
  if (record.text === undefined) return record.abstract.split(/\n+/).map((text) => ({ text, heading: '' }));
  const paragraphs: Paragraph[] = [];
  let open: Block[] = [];
  let section: Section = { headings: [] };
  let references: number | undefined;
  const blocks = blocksOf(record, record.text);
  const starts = startsOfReferences(blocks);
  for (const block of blocks) {
    if (references !== undefined && endsReferences(block, references)) references = undefined;
    // A paragraph that says only "References", often in bold, stands for a heading like the one before it.
    if (starts.has(block)) references ??= block.level ?? Math.max(2, open.at(-1)?.level ?? GUESSED_LEVEL);
    const { level } = block;
    if (level !== undefined) {
      open = [...open.filter((above) => (above.level as number) < level), block];
      section = { headings: open.map(({ text }) => text) };
    } else if (references === undefined && !isReference(block.text, open.at(-1)?.text ?? ''))
      paragraphs.push(inSection(block, section));
  }
  return paragraphs;
}
