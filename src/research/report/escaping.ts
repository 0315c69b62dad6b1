/** Text from the room or from a source stays text, in Markdown, in TeX and on a terminal. */

/** Control characters, and the marks that reorder text. */
const UNSAFE = /[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;
/** Only what would take effect, since every backslash makes the plain text harder to read. */
const MARKUP = /[\\`*[\]~]|<(?=\S)|&(?=#?\w+;)|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])/gu;

const TEX: Record<string, string> = {
  '\\': '\\textbackslash{}',
  // BibTeX counts braces even after a backslash.
  '{': '\\textbraceleft{}',
  '}': '\\textbraceright{}',
  '~': '\\textasciitilde{}',
  '^': '\\textasciicircum{}',
};

const oneLine = (text: string): string => text.replace(/\s+/g, ' ').replace(UNSAFE, '').trim();

/** Keeps a line from opening a heading, a list, a quotation, a table or a rule. */
export const asProse = (line: string): string =>
  line.replace(/^(?:[#>+=|<-]|:(?=-))/, '\\$&').replace(/^(\d+)([.)])(?= |$)/, '$1\\$2');

export const markdownText = (text: string): string => oneLine(text).replace(MARKUP, '\\$&');

/** An indented block shows its lines as they are, and has no fence that they could close. */
export const markdownBlock = (text: string): string =>
  text
    .trim()
    .split(/\r\n?|\n/)
    .map((line) => `    ${line.replaceAll('\t', '  ').replace(UNSAFE, '')}`.trimEnd())
    .join('\n');

export const texText = (text: string): string =>
  oneLine(text).replace(/[\\{}~^&%$#_]/g, (character) => TEX[character] ?? `\\${character}`);

/** For the fields that BibTeX styles print verbatim. */
export const percentEncoded = (text: string): string =>
  oneLine(text).replace(/[\\{}<>^`| ]/g, (character) => encodeURIComponent(character));

export function webAddress(url: string | undefined): string | undefined {
  const parsed = url !== undefined && URL.canParse(url) ? new URL(url) : undefined;
  return parsed && /^https?:$/.test(parsed.protocol) ? percentEncoded(parsed.href) : undefined;
}
