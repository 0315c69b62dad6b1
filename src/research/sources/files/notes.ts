/** Markdown and plain text. */
import { stripVTControlCharacters } from 'node:util';
import { parse } from 'yaml';
import { z } from 'zod';
import { SocietyError } from '../../../errors.js';
import { savedText } from '../../../saved-text.js';
import { lineBreaksIn } from '../place.js';
import type { Content } from './content.js';

const FRONT_MATTER = /^\s*---[ \t]*\n([\s\S]*?)\n(?:---|\.\.\.)[ \t]*(?:\n|$)/;
const FENCED = /^(```|~~~)[\s\S]*?^\1/gm;
const TOP_HEADING = /^ {0,3}#[ \t]+(\S.*)$|^(\S.*)\n=+[ \t]*$/m;
const OPENING_HEADING = /^\s*#{2,6}[ \t]+(\S.*)/;

const field = z.string().trim().optional().catch(undefined);
const name = z.union([z.string(), z.object({ name: z.string() }).transform((person) => person.name)]);
const names = z
  .union([name.transform((one) => [one]), z.array(name)])
  .optional()
  .catch(undefined);
const frontMatterSchema = z.object({ title: field, author: names, authors: names, date: field, year: field });

/** Undefined unless the front matter is a YAML mapping, since `---` may also be a horizontal rule. */
function fieldsOf(yaml: string): z.infer<typeof frontMatterSchema> | undefined {
  try {
    // The failsafe schema leaves a title such as 1984 a string.
    return frontMatterSchema.safeParse(parse(yaml, { schema: 'failsafe', logLevel: 'error' })).data;
  } catch {
    return undefined;
  }
}

function headingOf(markdown: string): string | undefined {
  const [, marked, underlined] = TOP_HEADING.exec(markdown.replace(FENCED, '')) ?? OPENING_HEADING.exec(markdown) ?? [];
  return (marked ?? underlined)?.trim().replace(/ #+$/, '');
}

export function readNotes(bytes: Uint8Array, isMarkdown: boolean): Content {
  // A saved terminal log has colour codes, which would cling to the words beside them.
  const whole = stripVTControlCharacters(savedText(bytes)).replace(/\r\n?/g, '\n');
  if (whole.includes('\0')) throw new SocietyError('invalid_input', 'it holds NUL bytes. Save it as UTF-8 text');
  const [block = '', yaml] = FRONT_MATTER.exec(whole) ?? [];
  const fields = yaml === undefined ? undefined : fieldsOf(yaml);
  const text = fields ? whole.slice(block.length) : whole;
  return {
    text: text.normalize('NFC').trim(),
    format: isMarkdown ? 'markdown' : 'plain',
    anchors: [{ at: 0, line: 1 + lineBreaksIn(whole.slice(0, whole.length - text.trimStart().length)) }],
    title: fields?.title || (isMarkdown ? headingOf(text) : undefined),
    authors: fields?.authors ?? fields?.author,
    date: fields?.date ?? fields?.year,
  };
}
