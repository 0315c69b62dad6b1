/** Markdown and plain text. */
import { lineBreaksIn } from '../../place.js';
import { type Content, PlacedText } from '../content.js';
import { frontMatterOf } from './front-matter.js';
import { textOfFile } from './lines.js';

const FENCED = /^(```|~~~)[\s\S]*?^\1/gm;
const TOP_HEADING = /^ {0,3}#[ \t]+(\S.*)$|^(\S.*)\n=+[ \t]*$/m;
const OPENING_HEADING = /^\s*#{2,6}[ \t]+(\S.*)/;

export function headingOf(markdown: string): string | undefined {
  const [, marked, underlined] = TOP_HEADING.exec(markdown.replace(FENCED, '')) ?? OPENING_HEADING.exec(markdown) ?? [];
  return (marked ?? underlined)?.trim().replace(/ #+$/, '');
}

export function readPlain(bytes: Uint8Array): Content {
  const whole = textOfFile(bytes);
  const { metadata, rest = whole } = frontMatterOf(whole) ?? {};
  const text = new PlacedText();
  text.add(rest, { line: 1 + lineBreaksIn(whole.slice(0, whole.length - rest.trimStart().length)) });
  return { ...metadata, ...text.as('plain') };
}

export function readMarkdown(bytes: Uint8Array): Content {
  const content = readPlain(bytes);
  return { ...content, format: 'markdown', title: content.title || headingOf(content.text) };
}
