/** Finds the end and the top-level members of something that looks like a JSON object, valid or not, in one pass. */

/** A brace and the start of a key: quoted in any way, bare, behind a comment, or cut off. */
export const OBJECT_OPENING = /\{(?=\s{0,200}(?:["'“‘}]|\/[/*]|[A-Za-z_]\w{0,40} ?:|[\w/]{0,40}(?![\s\S])))/;

const MAX_MEMBERS = 200;
const MAX_WORD_CHARS = 80;
const CLOSING_QUOTES: Record<string, string> = { '"': '"', "'": "'", '“': '”', '‘': '’' };
/** Models leave quotes inside strings unescaped, so a quote ends a string only if JSON could go on from it. */
const AFTER_STRING = /[ \t]*(?:[,:}\]\r\n]|\/[/*]|$)| +["'][\w-]{1,40}["']:/y;
/** No valid string holds a line break, so one that runs into a fence or a new object was cut off. */
const NEW_START = /[ \t]{0,8}(?:```|~~~)|\{"/y;
const COMMENT = /\/\/[^\r\n]*|\/\*[^\r\n]{0,200}?\*\//y;

export interface Member {
  key: string;
  /** The start of the value as it was written, without its quotes. */
  value: string;
}

export interface ScannedObject {
  end: number;
  isClosed: boolean;
  /** It has `...` in place of members or items, which a repair would drop without a word. */
  isAbridged: boolean;
  members: Member[];
}

function endOfMatch(pattern: RegExp, text: string, at: number): number | undefined {
  pattern.lastIndex = at;
  return pattern.test(text) ? pattern.lastIndex : undefined;
}

/** The index of the string's last character. */
function endOfString(text: string, start: number, quote: string): number {
  for (let at = start + 1; at < text.length; at++) {
    const char = text[at];
    if (char === '\\' && text[at + 1] !== '\n') at++;
    else if (char === quote && endOfMatch(AFTER_STRING, text, at + 1) !== undefined) return at;
    else if (char === '\n' && endOfMatch(NEW_START, text, at + 1) !== undefined) return at - 1;
  }
  return text.length - 1;
}

function wordIn(text: string, start: number, end: number): string {
  return text
    .slice(start, end)
    .trim()
    .slice(0, MAX_WORD_CHARS)
    .replace(/\\u([\da-f]{4})/gi, (_, code: string) => String.fromCharCode(Number.parseInt(code, 16)))
    .replace(/^["'“‘]\s*|\s*["'”’]$/g, '');
}

export function scanObject(text: string, start: number, maxMembers = MAX_MEMBERS): ScannedObject {
  const members: Member[] = [];
  let [depth, from, colon, isAbridged] = [0, start + 1, -1, false];
  const endMember = (end: number): void => {
    if (members.length < maxMembers) {
      const key = wordIn(text, from, colon < 0 ? end : colon);
      if (key !== '') members.push({ key, value: colon < 0 ? '' : wordIn(text, colon + 1, end) });
    }
    [from, colon] = [end + 1, -1];
  };

  let previous = '';
  let at = start;
  for (; at < text.length; at++) {
    const char = text[at] as string;
    if (char <= ' ') continue;
    if (char === '`' || text.startsWith('</', at) || text.startsWith('~~~', at)) break;
    const quote = CLOSING_QUOTES[char];
    const commentEnd = char === '/' && previous !== ':' ? endOfMatch(COMMENT, text, at) : undefined;
    if (commentEnd !== undefined) {
      if (depth === 1 && '{,'.includes(previous)) from = commentEnd;
      at = commentEnd - 1;
      continue;
    }
    if (quote && (char === '"' || '{[,:'.includes(previous))) {
      // A string straight after a value is the next key, with the comma left out.
      if (depth === 1 && colon >= 0 && previous !== ':') endMember(at - 1);
      at = endOfString(text, at, quote);
    } else if (char === '{' || char === '[') depth++;
    else if (char === '}' || char === ']') depth--;
    else if (char === '…' || text.startsWith('...', at)) isAbridged = true;
    else if (depth === 1 && char === ':' && colon < 0) colon = at;
    else if (depth === 1 && char === ',') endMember(at);
    if (depth === 0) {
      endMember(at);
      return { end: at + 1, isClosed: char === '}', isAbridged, members };
    }
    previous = char;
  }
  endMember(at);
  return { end: at, isClosed: false, isAbridged, members };
}
