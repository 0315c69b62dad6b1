/** The running prose of a record, without its tables, code, headings and list of references. */
import { Lexer, type MarkedToken, type Token } from 'marked';
import type { SourceRecord } from '../../sources/record.js';
import { isWhole, singleSpaced } from './sentences.js';

export interface Paragraph {
  readonly text: string;
  /** The nearest heading above it. */
  readonly heading: string;
}

const FRONT_MATTER = /^---\r?\n[\s\S]*?\r?\n---\r?\n/;
const RUN_IN_HEADING = /^\*\*([^*]{1,40})(?:[.:]\*\*|\*\*[.:])\s+(?=\P{Ll})/u;
const REFERENCES = /^[\d.\s]*(references|bibliography|works cited)$/i;
const LONGEST_HEADING = 60;

export const isMarkdown = ({ id }: SourceRecord): boolean => /^file:.*\.(md|markdown|mdx)$/i.test(id);

function textOf(tokens: readonly Token[]): string {
  return (tokens as MarkedToken[])
    .map((token) => {
      if ('tokens' in token && token.tokens) return textOf(token.tokens);
      return 'text' in token ? token.text : token.raw;
    })
    .join('');
}

export const withoutMarkup = (markdown: string): string => singleSpaced(textOf(Lexer.lexInline(markdown)));

/** Bold words that open a paragraph and end in a full stop are a heading for that paragraph alone. */
function underHeading(text: string, heading: string): Paragraph {
  const [opening = '', runIn] = RUN_IN_HEADING.exec(text) ?? [];
  return { text: text.slice(opening.length), heading: [heading, runIn].filter(Boolean).join(', ') };
}

function markdownParagraphs(markdown: string): Paragraph[] {
  const paragraphs: Paragraph[] = [];
  let heading = '';
  const visit = (tokens: readonly Token[]): void => {
    for (const token of tokens as MarkedToken[]) {
      if (token.type === 'heading') heading = textOf(token.tokens);
      else if (token.type === 'paragraph' || token.type === 'text') paragraphs.push(underHeading(token.text, heading));
      else if (token.type === 'blockquote') visit(token.tokens);
      else if (token.type === 'list') for (const item of token.items) visit(item.tokens);
    }
  };
  visit(Lexer.lex(markdown.replace(FRONT_MATTER, '')));
  return paragraphs;
}

/** Text from a PDF marks no headings. A short line with no full stop, between two sentences, is taken for one. */
function plainParagraphs(text: string): Paragraph[] {
  const paragraphs: Paragraph[] = [];
  let heading = '';
  for (const block of text.split(/\n\s*\n/)) {
    const lines = block.split('\n').map((line) => line.trim());
    let open: string[] = [];
    const close = (): void => {
      if (open.length > 0) paragraphs.push({ text: open.join(' '), heading });
      open = [];
    };
    for (const [at, line] of lines.entries()) {
      const isBetween = isWhole(open.at(-1) ?? '.') && /^(\p{Lu}|[\d[]|$)/u.test(lines[at + 1] ?? '');
      if (isBetween && line !== '' && line.length <= LONGEST_HEADING && !isWhole(line)) {
        close();
        heading = line;
      } else open.push(line);
    }
    close();
  }
  return paragraphs;
}

export function paragraphsOf(record: SourceRecord): Paragraph[] {
  if (record.text === undefined) return record.abstract.split(/\n+/).map((text) => ({ text, heading: '' }));
  const paragraphs = isMarkdown(record) ? markdownParagraphs(record.text) : plainParagraphs(record.text);
  return paragraphs.filter(({ heading }) => !REFERENCES.test(heading));
}
