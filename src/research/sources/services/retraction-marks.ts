/** The words by which a retraction shows where a service has no field for it, or has not filled that field in. */

/** Publishers put one of these before the title. "Retraction:" is not among them, since it opens a notice. */
export const TITLE_MARK = /^\W*(?:retracted|withdrawn|removed)(?: (?:article|chapter|paper))?\s*[:\]]/i;

const WORK = '(?:paper|article|submission|manuscript|preprint|work|version|draft|note)';
const HAS_BEEN = '(?:has (?:now )?been|is(?: being)?|was)';
const GONE = '(?:withdrawn|retracted|removed by arXiv)';
/** A paper that was withdrawn from a conference or a journal still stands on arXiv. */
const FROM_ELSEWHERE = '(?: by (?:the |its )?authors?)? from (?!(?:the )?arXiv)';
const STATEMENTS = [
  String.raw`withdrawn(?=\s*(?:$|[.:;,)\]-]|by\b|due\b|because\b))`,
  `(?:(?:this|the|our) )?${WORK} (?:${HAS_BEEN} )?${GONE}`,
  `(?:we|I|the authors?) (?:ha(?:ve|s) |hereby |(?:would like|want|wish|decided) to )*(?:withdraw[ns]?|retract(?:ed|s)?) (?:this|the|our|my) ${WORK}`,
];
const WITHDRAWAL = new RegExp(String.raw`^\W*(?:${STATEMENTS.join('|')})(?!\w|${FROM_ELSEWHERE})`, 'i');

/** On arXiv the authors or the administrators say so, at the start of the abstract or of any clause of the comment. */
export function isWithdrawn(abstract: string, comment: string): boolean {
  return [abstract, ...comment.split(/[.:;] |(?<=pages|figures|tables), /)].some((text) => WITHDRAWAL.test(text));
}
