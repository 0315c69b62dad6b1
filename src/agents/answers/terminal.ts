/** Takes out what a program printed for a terminal: colours, titles, cursor movement and spinners. */
// biome-ignore-all lint/suspicious/noControlCharactersInRegex: control characters are what this file is about.

const HAS_CODES = /[\x1b\x9b\x07\x08]|\r[^\n]/;

/** A string that is never terminated keeps its text, and no sequence ends in a brace or a backtick. */
const SEQUENCE =
  /\x1b[\]P^_][^\x07\x1b\n]{0,4096}(?:\x07|\x1b\\)|(?:\x1b\[|\x9b)[0-?]{0,64}[ $]?[@A-Za-z~]|\x1b\[[\d;?]{0,64}|\x1b[()][0-B]|\x1b[\w=>\\\]]?|\x07/g;
const LINE_UP = /\r?\n(?:\x1b\[2K|\r){0,2}\x1b\[1?[AF]/g;
const TO_FIRST_COLUMN = /\x1b\[[01]?G|\r\r+/g;
const ERASED_LINE = /\r?\x1b\[2K\r?|\r\x1b\[0?[KJ]|\r +\r/g;
/** Stands for an erased line between two passes. It is a noncharacter, so no text holds it. */
const ERASED = '\uffff';
/** `ollama run` wraps a line by moving back over the last word, erasing it and printing it again. */
const BACKWARDS = /\x08+|\x1b\[(\d{1,3})D\x1b\[0?K/g;

/** A replacement holds all of its matches in memory at once, so a long text is cleaned in pieces. */
const PIECE_CHARS = 2 ** 20;
const MAX_FRAME_CHARS = 300;
const FRAME = new RegExp(
  `(?<=^|[\\r\\n${ERASED}])([^\\r\\n${ERASED}]{0,${MAX_FRAME_CHARS}})(${ERASED}|\\r(?!\\r?\\n|$))`,
  'g',
);
const PROGRESS = /[\u2580-\u25ff\u2800-\u28ff]|\d ?%|\d\/\d|\.\.\.|…|^\W*$|^[|/\\] |\s[|/\\-]\s*$|ing\W*$/;
const TABLE_ROW = /\S[,;\t]\S/;
const STRUCTURE = /[{}"]|```|~~~|<\/?\w+>/;

function withoutBackspaced(text: string): string {
  const kept: string[] = [];
  let from = 0;
  for (const { 0: code, 1: columns, index } of text.matchAll(BACKWARDS)) {
    const piece = text.slice(from, index);
    const count = columns === undefined ? code.length : Number(columns);
    kept.push(piece.slice(0, Math.max(piece.length - count, piece.lastIndexOf('\n') + 1)));
    from = index + code.length;
  }
  return kept.join('') + text.slice(from);
}

/**
 * A carriage return also ends lines in old files, so the text before one goes only if it is erased or shows progress.
 * JSON stays even then, since it may report a failure.
 */
function afterRedrawing(frame: string, text: string, ending: string): string {
  if (STRUCTURE.test(text)) return frame;
  return ending === ERASED || (PROGRESS.test(text) && !TABLE_ROW.test(text)) ? '' : frame;
}

function cleaned(text: string): string {
  return withoutBackspaced(text)
    .replace(LINE_UP, '\r')
    .replace(TO_FIRST_COLUMN, '\r')
    .replace(ERASED_LINE, ERASED)
    .replace(SEQUENCE, '')
    .replace(FRAME, afterRedrawing)
    .replaceAll(ERASED, '\n');
}

export function withoutTerminalCodes(text: string): string {
  if (!HAS_CODES.test(text)) return text;
  let kept = '';
  for (let start = 0; start < text.length; ) {
    const piece = text.slice(start, start + PIECE_CHARS);
    const lineEnd = piece.length < PIECE_CHARS ? -1 : piece.lastIndexOf('\n');
    const length = lineEnd > PIECE_CHARS / 2 ? lineEnd : piece.length;
    kept += cleaned(piece.slice(0, length));
    start += length;
  }
  return kept;
}
