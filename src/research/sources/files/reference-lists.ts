/** Recognises lists of other works, whose titles are not the document's own statements. */

const HEADINGS = [
  '(?:(?:selected|key|cited|additional|supplementary|list of|notes and) )?references(?: cited| (?:and|&) (?:notes|links|further reading))?',
  '(?:select(?:ed)? )?bibliography|reference list|(?:works|literature|sources) (?:cited|consulted)|cited literature',
  '(?:further|suggested|recommended) readings?',
  'literatur(?:verzeichnis)?|quellenverzeichnis|références(?: bibliographiques)?|bibliographie|bibliograf[ií]a',
  'refer[eê]ncias(?: bibliográficas)?|riferimenti bibliografici|referenties|literatuur|referenser',
  '(?:список )?литератур[аы]|参考文献|參考文獻|引用文献|참고 ?문헌',
];
const HEADING = new RegExp(
  String.raw`^[#*_\s]*(?:[\d.]+\s*|[IVX]+\.?\s+|[A-Z]\.\s+)?(?:${HEADINGS.join('|')})[:：*_#\s]*(?:\{[^}]*\})?$`,
  'iu',
);
const LONGEST_HEADING = 80;
/** These also head ordinary prose, so only what has a year or a link under them is a reference. */
const AMBIGUOUS_HEADING = /^(?:sources?|citations|literature|reference|see also|links|(?:foot|end)notes):?$/i;
const YEAR_OR_LINK = /\((?:1[89]|20)\d\d[a-z]?\)|[,.] (?:1[89]|20)\d\d[a-z]?(?:[.,;]|$)|https?:\/\//;

const SURNAME = String.raw`\p{Lu}[\p{L}'’-]+`;
/** "Reef, A. B., & Sand, B. (2020). Title" and "Reef AB, Sand B. Title. Journal. 2020;12:3". */
const CITATION = new RegExp(
  String.raw`^(?:\[\d+\] )?${SURNAME}(?:, \p{Lu}\.[^()]{0,300}\(\d{4}[a-z]?\)[.:,]| \p{Lu}{1,3}[,.] .{0,600}\b\d{4}[^;]{0,8};\s?\d)`,
  'u',
);

export const isReferencesHeading = (line: string): boolean => line.length <= LONGEST_HEADING && HEADING.test(line);

/** For a paragraph that is under no heading of a reference list. */
export const isReference = (paragraph: string, heading: string): boolean =>
  CITATION.test(paragraph) || (AMBIGUOUS_HEADING.test(heading) && YEAR_OR_LINK.test(paragraph));
