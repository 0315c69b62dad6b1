/** YAML ends unquoted text at " #", so `Fix issue #412` loses its number. This tells such text from a real comment. */

/** No sentence ends with one of these, so a "#" after it is a word of the sentence. */
const UNFINISHED =
  /(?:\b(?:a|an|the|each|every|any|no|of|with|without|by|at|as|to|from|for|and|or|is|not|what|use|uses|using)|[,=|&])$/i;
/** As in "# 412" and "# of users". */
const NUMBER_SIGN = /^# (?:\d|of\b)/;
const PAIRS = ['()', '[]', '{}', '""', '``', '“”'];

function hasOpenPair(text: string): boolean {
  const count = (mark: string): number => text.split(mark).length - 1;
  const hasOpenApostrophe = /(?:^|[\s=])'[^']*$/.test(text);
  return (
    hasOpenApostrophe ||
    PAIRS.some(([open = '', close = '']) => (open === close ? count(open) % 2 === 1 : count(open) > count(close)))
  );
}

/** `gap` is the white space between the text and the "#" that starts `comment`. */
export function continuesText(text: string, gap: string, comment: string): boolean {
  if (/^#\S/.test(comment)) return true;
  if (gap !== ' ' || text === '') return false;
  const isPhrase = text.includes(' ');
  const isSentence = /[.!?]$/.test(text);
  if (isSentence) return hasOpenPair(text);
  return (
    (NUMBER_SIGN.test(comment) && /\p{L}$/u.test(text)) ||
    (UNFINISHED.test(text) && (isPhrase || /^[A-Z][a-z]+$/.test(text))) ||
    hasOpenPair(text)
  );
}
