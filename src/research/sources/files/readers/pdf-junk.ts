/** Recognises the text of a PDF whose fonts do not say which characters their shapes are. */

const UNREADABLE = /[\p{Cc}\p{Co}\p{Cn}\ufffd]/gu;
const MAX_UNREADABLE_SHARE = 0.2;
const MIN_ALPHANUMERIC_SHARE = 0.35;
/** Another script's bytes, read as Latin-1. No language that is written in it comes near this share. */
const MAX_LATIN1_SHARE = 0.6;
/** Languages in the Latin alphabet have 30% or more, and letters that were swapped for others about 15%. */
const MIN_VOWEL_SHARE = 0.21;
/** Shares say little about fewer characters, such as a page with one formula. */
const FEWEST_CHARS = 20;
const FEWEST_LETTERS = 60;

const countOf = (pattern: RegExp, text: string): number => text.length - text.replace(pattern, '').length;

export function isJunk(page: string): boolean {
  // Dots, dashes and underscores fill the lines of forms and tables of contents.
  const text = page.replace(/[\s._·…-]+/g, '');
  const shareOf = (pattern: RegExp) => countOf(pattern, text) / text.length;
  if (shareOf(UNREADABLE) > MAX_UNREADABLE_SHARE) return true;
  if (text.length < FEWEST_CHARS) return false;
  if (shareOf(/[\p{L}\p{M}\p{N}]/gu) < MIN_ALPHANUMERIC_SHARE || shareOf(/[¡-ÿ]/g) > MAX_LATIN1_SHARE) return true;
  const letters = page.match(/[a-z]{3,}/gi)?.join('') ?? '';
  const isMostlyLatin = letters.length >= FEWEST_LETTERS && letters.length > text.length / 2;
  return isMostlyLatin && countOf(/[aeiouy]/gi, letters) / letters.length < MIN_VOWEL_SHARE;
}
