/** Splits a text into headings and paragraphs, in the way that its format marks them. */
import { Lexer, type MarkedToken, type Token, type Tokens } from 'marked';
import { isReferencesHeading } from '../../sources/files/reference-lists.js';
import { isWhole, singleSpaced } from './sentences.js';

/** A table's row or a block of code, which is quoted whole. */
export interface Display {
  readonly kind: 'row' | 'code';
  /** As the source has it. */
  readonly quote: string;
  /** As it reads on one line, with no markup. */
  readonly text: string;
}

export interface Block {
  readonly text: string;
  /** Follows the text, which is empty unless it leads up to this. */
  readonly display?: Display;
  /** Only a heading has one. */
  readonly level?: number;
  readonly isItem?: boolean;
}

/** The level of a heading that is only guessed to be one. It is below every marked heading. */
export const GUESSED_LEVEL = 7;

const FRONT_MATTER = /^---\r?\n[\s\S]*?\r?\n---\r?\n/;
const MARKED_HEADING = /^(#{1,6}) +(.*)/s;
const BULLET = /^[•◦▪‣●○■\uf0b7]\s*/u;
/** A wrapped sentence may also start a line with a dash or a number. */
const DASH_OR_NUMBER = /^(?:[-*+–]|\d{1,2}[.)])\s+/;
/** These are headings even after a line with no full stop, such as a paper's list of authors. */
const SECTION = /^(?:[\dIVX.]+ )?(?:Abstract|Introduction|Methods|Results|Discussion|Conclusions?)$/i;
const LONGEST_HEADING = 60;
const LONGEST_CODE = 400;
const SHELL = /^(?:sh|bash|zsh|fish|shell|console|powershell|bat|cmd)\b/i;
/** A finding is shown on one line, where two commands would otherwise read as one. */
const LINE_BREAK = ' ⏎ ';
const LEADS_UP = /[:：]\s*$/;

function textOf(tokens: readonly Token[]): string {
  return (tokens as MarkedToken[])
    .map((token) => {
      if ('tokens' in token && token.tokens) return textOf(token.tokens);
      return 'text' in token ? token.text : token.raw;
    })
    .join('');
}

export const withoutMarkup = (markdown: string): string => singleSpaced(textOf(Lexer.lexInline(markdown)));

/** Each cell is read after its column's name, as those of a CSV file are. */
function rowsOf({ raw, header, rows }: Tokens.Table): Block[] {
  const lines = raw.split('\n').slice(2);
  const names = header.map(({ tokens }) => singleSpaced(textOf(tokens)));
  return rows.map((cells, row) => {
    const named = cells.flatMap(({ tokens }, column) => {
      const value = singleSpaced(textOf(tokens));
      return value ? [names[column], value].filter(Boolean).join(': ') : [];
    });
    const text = named.join(names.some(Boolean) ? '; ' : ': ');
    return { text: '', display: { kind: 'row', quote: singleSpaced(lines[row] ?? ''), text } };
  });
}

function codeOf(token?: Token): Display | undefined {
  if (token?.type !== 'code' || token.text.length > LONGEST_CODE) return undefined;
  const lines = (token as Tokens.Code).text.replaceAll('\\\n', ' ').split('\n').map(singleSpaced);
  return { kind: 'code', quote: singleSpaced(token.raw), text: lines.filter(Boolean).join(LINE_BREAK) };
}

const leadsUp = (token?: Token): boolean =>
  (token?.type === 'paragraph' || token?.type === 'text') && LEADS_UP.test(token.text);

/** Code says something only with the sentence that leads up to it, unless it is a command. */
function blocksOfTokens(all: readonly Token[], isItem = false): Block[] {
  const tokens = all.filter(({ type }) => type !== 'space') as MarkedToken[];
  return tokens.flatMap((token, at): Block | Block[] => {
    if (token.type === 'table') return rowsOf(token);
    if (token.type === 'code') {
      const display = SHELL.test(token.lang ?? '') && !leadsUp(tokens[at - 1]) && codeOf(token);
      return display ? { text: '', display } : [];
    }
    if (token.type === 'heading') return { text: textOf(token.tokens), level: token.depth };
    if (token.type === 'blockquote') return blocksOfTokens(token.tokens);
    // A task that is still to be done states nothing.
    if (token.type === 'list')
      return token.items.flatMap((item) => blocksOfTokens(item.tokens, item.checked !== false));
    if (token.type !== 'paragraph' && token.type !== 'text') return [];
    const isLink = token.tokens?.length === 1 && token.tokens[0]?.type === 'link';
    return {
      text: token.text,
      isItem: isItem && !isLink,
      display: leadsUp(token) ? codeOf(tokens[at + 1]) : undefined,
    };
  });
}

export const markdownBlocks = (markdown: string): Block[] =>
  blocksOfTokens(Lexer.lex(markdown.replace(FRONT_MATTER, '')));

function markedHeading(text: string): Block | undefined {
  const [, marks, heading = ''] = MARKED_HEADING.exec(text) ?? [];
  return marks ? { text: heading, level: marks.length } : undefined;
}

export function outlineBlocks(outline: string): Block[] {
  return outline.split('\n\n').map((text) => {
    const mark = (BULLET.exec(text) ?? DASH_OR_NUMBER.exec(text))?.[0] ?? '';
    return markedHeading(text) ?? { text: text.slice(mark.length), isItem: mark !== '' };
  });
}

function blocksOfLines(rawLines: readonly string[]): Block[] {
  const lines = rawLines.map((line) => line.trim());
  const blocks: Block[] = [];
  let open: string[] = [];
  let isItem = false;
  const close = (): void => {
    if (open.length > 0) blocks.push({ text: open.join(' '), isItem });
    open = [];
    isItem = false;
  };
  for (const [at, line] of lines.entries()) {
    const last = open.at(-1) ?? '.';
    const mayStartItem: boolean = isItem || isWhole(last) || last.endsWith(':') || last.length <= LONGEST_HEADING;
    const mark: string | undefined = (BULLET.exec(line) ?? (mayStartItem ? DASH_OR_NUMBER.exec(line) : null))?.[0];
    const next = lines[at + 1] ?? '';
    const isNumberedHeading = mark && /^\d/.test(mark) && !isItem && /^\p{Lu}/u.test(next);
    const endsItem = isItem && /^\p{Lu}/u.test(rawLines[at] ?? '') && last.length <= LONGEST_HEADING;
    if (mark || endsItem) close();

    const isBetween = !isItem && isWhole(open.at(-1) ?? '.') && /^(\p{Lu}|[\d[]|doi:|https?:|$)/u.test(next);
    const looksLikeHeading =
      isBetween && line.length <= LONGEST_HEADING && !isWhole(line) && (!mark || isNumberedHeading);
    const isGuessed = looksLikeHeading || ((SECTION.test(line) || isReferencesHeading(line)) && !/^\p{Ll}/u.test(line));
    const heading = markedHeading(line) ?? (isGuessed ? { text: line, level: GUESSED_LEVEL } : undefined);
    if (heading) {
      close();
      blocks.push(heading);
    } else {
      open.push(line.slice(mark?.length));
      isItem ||= mark !== undefined;
    }
  }
  close();
  return blocks;
}

/** Text from a PDF marks no headings. A short line with no full stop, between two sentences, is taken for one. */
export const plainBlocks = (text: string): Block[] =>
  text
    .split(/\n\s*\n/)
    .flatMap((lines) => blocksOfLines(lines.split('\n').filter((line) => !/^\s*(?:[-=]{3,}\s*)?$/.test(line))));
