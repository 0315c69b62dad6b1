/** Restores the letters that typesetting took apart or joined. */

const COMBINING: Record<string, string> = {
  '`': '\u0300',
  '´': '\u0301',
  ˆ: '\u0302',
  '˜': '\u0303',
  '¯': '\u0304',
  '˘': '\u0306',
  '˙': '\u0307',
  '¨': '\u0308',
  '˚': '\u030a',
  '˝': '\u030b',
  ˇ: '\u030c',
  '¸': '\u0327',
  '˛': '\u0328',
};
const UNDER = '¸˛';
const ACCENTS = Object.keys(COMBINING).join('').replace('`', '');
/** LaTeX draws an accent and then its letter. A backtick counts only within a word, and "it´s" has an apostrophe. */
const ACCENT_FIRST = new RegExp(String.raw`(?!´s\b)([${ACCENTS}]|(?<=\p{L})\x60|\x60(?=[aeAE]\s)) ?([a-zA-Zıȷ])`, 'gu');
const ACCENT_LAST = new RegExp(`([a-zA-Z])([${UNDER}])`, 'g');
const DOTTED: Record<string, string> = { ı: 'i', ȷ: 'j' };
/** Where LaTeX's T1 encoding keeps them. Its bitmap fonts give these codes and no characters. */
const LIGATURE_CODES = ['ff', 'fi', 'fl', 'ffi', 'ffl'];
const FIRST_LIGATURE_CODE = 0x1b;
const CONTROL = /[^\P{Cc}\n\t]/gu;

function composed(letter: string, accent: string, otherwise: string): string {
  const one = `${DOTTED[letter] ?? letter}${COMBINING[accent]}`.normalize('NFC');
  return one.length === 1 ? one : otherwise;
}

export function withWholeLetters(text: string): string {
  return text
    .replace(/[ﬀ-ﬆĲĳ\u2f00-\u2fdf]/g, (joined) => joined.normalize('NFKC'))
    .replace(CONTROL, (code) => LIGATURE_CODES[code.charCodeAt(0) - FIRST_LIGATURE_CODE] ?? ' ')
    .replace(ACCENT_FIRST, (all, accent, letter) => composed(letter, accent, all))
    .replace(ACCENT_LAST, (all, letter, accent) => composed(letter, accent, all))
    .normalize('NFC');
}
