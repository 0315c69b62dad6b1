/** The IDs of works: as people write them, and in the one form by which they are compared. */

export type IdKind = 'doi' | 'arxiv' | 'pmid' | 's2' | 'file';

export const DOI_START = String.raw`10\.\d{4,9}(?:\.\d+)*`;
export const ARXIV_NUMBER = String.raw`(?:\d{4}\.\d{4,5}|[a-z]+(?:-[a-z]+)?(?:\.[a-z-]{2,})?\/\d{7})(?:v\d+)?`;
export const ARXIV_LABEL = String.raw`(?:arxiv\.org\/(?:abs|pdf|html)\/|arxiv(?:\s+(?:id|preprint))?[\s:.]{0,3})`;
export const PMID_LABEL = String.raw`(?:pubmed\.ncbi\.nlm\.nih\.gov\/|ncbi\.nlm\.nih\.gov\/pubmed\/|(?:pmids?|pubmed\s?ids?)[\s:#=]{0,3}|pubmed:\s?)`;

const WEB = String.raw`(?:https?:\/\/)?(?:(?:www|dx|export)\.)?`;
const DOI = new RegExp(String.raw`^(?:doi[\s:]*)?(?:${WEB}doi\.org\/)?(${DOI_START}\/\S+)$`, 'i');
const ARXIV = new RegExp(String.raw`^${WEB}${ARXIV_LABEL}?(${ARXIV_NUMBER})(?:\.pdf|\/)?$`, 'i');
const PMID = new RegExp(String.raw`^${WEB}${PMID_LABEL}?0*(\d{1,12})\/?$`, 'i');
const S2 = /^(?:s2:)?([0-9a-f]{40}|corpusid:\d+)$/i;
const ARXIV_DOI = /^10\.48550\/(arxiv\..+)$/i;

export function percentDecoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** The form in which IDs are compared, such as `doi:10.1000/x`, if the whole of the text is an ID. */
export function canonicalId(written: string): string | undefined {
  const text = written.trim();
  if (/^file:./is.test(text)) return `file:${text.slice('file:'.length).normalize('NFC').replace(/^\.\//, '')}`;

  const isUrl = /^https?:|^[\w.]+\.(?:org|gov)\//i.test(text);
  const bare = isUrl ? percentDecoded(text.replace(/[?#].*/, '')) : text;
  const doi = DOI.exec(bare)?.[1]?.toLowerCase();
  // Crossref does not hold the DOIs that arXiv gives its own papers.
  if (doi) return canonicalId(ARXIV_DOI.exec(doi)?.[1] ?? '') ?? `doi:${doi}`;
  // The subject class in an old ID, as in math.GT/0309136, is no part of it.
  const arxiv = ARXIV.exec(bare)?.[1]?.replace(/\.[a-z-]+\//i, '/');
  if (arxiv) return `arxiv:${arxiv.toLowerCase()}`;
  const pmid = PMID.exec(bare)?.[1];
  if (pmid) return `pmid:${pmid}`;
  const s2 = S2.exec(bare)?.[1];
  return s2 && `s2:${s2.toLowerCase()}`;
}

export const kindOf = (id: string): IdKind => id.slice(0, id.indexOf(':')) as IdKind;
export const bareId = (id: string): string => id.slice(id.indexOf(':') + 1);
export const withoutVersion = (id: string): string => (kindOf(id) === 'arxiv' ? id.replace(/v\d+$/, '') : id);

/** A record's `doi` and `otherIds`, from whatever IDs its source lists beside its own. */
export function identifiers(id: string, listed: readonly (string | null | undefined)[]) {
  const all = new Set([id, ...listed.flatMap((other) => canonicalId(other ?? '') ?? [])]);
  const doi = [...all].find((other) => kindOf(other) === 'doi');
  return { id, otherIds: [...all].slice(1), doi: doi && bareId(doi) };
}
