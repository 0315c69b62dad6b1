/** Finds the IDs of works in prose, as people write them. */
import { BIBLIOGRAPHY_EXTENSIONS, DOCUMENT_EXTENSIONS } from '../sources/files/formats.js';
import { ARXIV_LABEL, ARXIV_NUMBER, canonicalId, DOI_START, PMID_LABEL, percentDecoded } from '../sources/ids.js';

/** Printable ASCII but for the marks that enclose a DOI, and also the hyphens of typeset text. */
const DOI_CHARACTER = String.raw`[!#-[\]-_a-z~\u2010\u2011]`;
const NEXT_ID = String.raw`[,;[(](?:doi:|https?:|pmid|arxiv|${DOI_START}\/)`;
/** An extension, and for an entry of a bibliography its key. */
const FILE_ENDING = String.raw`(?:${BIBLIOGRAPHY_EXTENSIONS})#[\w:.+-]*\w|${DOCUMENT_EXTENSIONS}`;

const ID = new RegExp(
  [
    String.raw`(?<![\w/])(?<file>file:[^\s/](?:(?!file:)[^\n]){0,500}?\.(?:${FILE_ENDING}))(?![\w/]|\.\w)`,
    String.raw`(?<url>(?:https?:\/\/|doi\.org\/)[!-~]{0,200}?)??(?<![\d.])(?<doi>${DOI_START}(?:\/|%2F)(?:(?!${NEXT_ID})${DOI_CHARACTER}){1,300})`,
    String.raw`\b${ARXIV_LABEL}(?<arxiv>${ARXIV_NUMBER})(?!\d)`,
    String.raw`(?<![\w/.-])(?<oldArxiv>(?:astro-ph|cond-mat|gr-qc|hep-(?:ex|lat|ph|th)|math(?:-ph)?|nlin|nucl-(?:ex|th)|physics|quant-ph|q-bio|cs)(?:\.[a-z]{2})?\/\d{7}(?:v\d+)?)(?!\d)`,
    // Without an "arXiv" label, only a version or square brackets distinguish an arXiv ID from a decimal number.
    String.raw`(?<![\w/.])(?<bareArxiv>\d\d(?:0[1-9]|1[0-2])\.\d{4,5}(?:v\d+\b|(?<=\[[\d.]{9,10})(?=\])))`,
    String.raw`\b${PMID_LABEL}(?<pmids>\d{1,12}(?:(?:\s?[,;]\s?|,? and )\d{7,8}(?![\w-]|\.\d))*)(?!\d)`,
    String.raw`\b(?<s2>s2:[0-9a-f]{40})\b`,
  ].join('|'),
  'gi',
);

const CLOSING: Record<string, string> = { ')': '(', ']': '[', '>': '<' };
/** What a publisher's link adds after the DOI. */
const PAGE_SUFFIX = /(?:[/.](?:full(?:-text)?|abstract|e?pdf|html|meta))+$/i;

/** A DOI may hold brackets, so it ends at the first that it did not open. */
function untilUnopenedBracket(text: string): string {
  const open: string[] = [];
  for (const [at, character] of [...text].entries()) {
    if ('([<'.includes(character)) open.push(character);
    else if (CLOSING[character] && open.pop() !== CLOSING[character]) return text.slice(0, at);
  }
  return text;
}

function doisIn(written: string, isInUrl: boolean): string[] {
  const decoded = percentDecoded(isInUrl ? written.replace(/[?#&].*/, '') : written).replace(/[\u2010\u2011]/g, '-');
  const enclosed = untilUnopenedBracket(decoded);
  const doi = enclosed.replace(/(?:[.,;:!?'*_/([<]|\[\d+\]|<\/?[a-z]+\/?>)+$/i, '');
  // A preprint server's link also adds the version.
  const bare = isInUrl ? doi.replace(PAGE_SUFFIX, '').replace(/^(10\.1101\/[\d.]+)v\d+$/, '$1') : doi;
  return [bare, ...extractIds(decoded.slice(enclosed.length))];
}

/** Canonical IDs, each once, in the order in which they appear. */
export function extractIds(text: string): string[] {
  const written = [...text.matchAll(ID)].flatMap(({ groups = {} }) => {
    const { file, url, doi, arxiv, oldArxiv, bareArxiv, pmids, s2 } = groups;
    if (doi) return doisIn(doi, url !== undefined);
    return pmids?.match(/\d+/g) ?? [file ?? arxiv ?? oldArxiv ?? bareArxiv ?? s2 ?? ''];
  });
  return [...new Set(written.flatMap((id) => canonicalId(id) ?? []))];
}

/** The ID in a citation's `id` field, which may come with brackets, a full stop, or no `file:` before a path. */
export function citedId(written: string): string | undefined {
  const whole = canonicalId(written);
  if (whole?.startsWith('file:')) return whole;
  const [id, ...more] = extractIds(written);
  // A bare DOI is taken whole, unless it ends in sentence punctuation.
  if (whole && (!whole.startsWith('doi:') || /^(doi:)?10\.\S+[^.,;\])]$/i.test(written))) return whole;
  if (id) return more.length === 0 ? id : undefined;
  const isPath = new RegExp(`^[^:]+\\.(?:${FILE_ENDING})$`, 'i').test(written);
  return canonicalId(isPath ? `file:${written}` : written.replace(/^[[(]|[\]).]+$/g, ''));
}
