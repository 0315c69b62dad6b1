/** Where a citation leads. A file's link is always relative, and is made by the reader's own process. */
import { realpath } from 'node:fs/promises';
import { isAbsolute, relative, sep } from 'node:path';
import { SocietyError } from '../../errors.js';
import { fileIdOf } from '../sources/files/formats.js';
import { documentFinder } from '../sources/files/listing.js';
import { bareId, kindOf } from '../sources/ids.js';
import type { Place } from '../sources/place.js';
import { citationsIn, PASSAGE_LINK } from './cited.js';
import type { Reference, ReportData } from './data.js';
import { webAddress } from './escaping.js';

export interface LinkOptions {
  /** The folder of documents on this machine. Without it, links open from within that folder. */
  files?: string;
  /** The folder in which the report will be read, if `files` is given. Default: the working directory. */
  linksFrom?: string;
}

const SITES = new Map([
  ['doi', 'https://doi.org/'],
  ['arxiv', 'https://arxiv.org/abs/'],
  ['pmid', 'https://pubmed.ncbi.nlm.nih.gov/'],
  ['s2', 'https://api.semanticscholar.org/'],
]);

/** A colon is encoded too, so that no name can pass for a scheme. */
const urlPath = (names: readonly string[]): string =>
  names.map((name) => encodeURIComponent(name.toWellFormed())).join('/');

/** Markdown ends a link at a bracket, and reads a character reference in it. */
const forMarkdown = (url: string): string =>
  url.replace(/[()]|&(?=#?\w+;)/g, (character) => `%${character.charCodeAt(0).toString(16)}`);

function paperLink({ id, url }: Reference): string | undefined {
  const site = SITES.get(kindOf(id));
  return webAddress(url) ?? (site && site + urlPath(bareId(id).split('/')));
}

/** Any agent may have written the ID, and it must not lead out of the folder. */
function linkWithinFolder(id: string): string | undefined {
  const staysInside = bareId(id)
    .split(/[/\\]/)
    .every((name) => name !== '' && name !== '..');
  return staysInside ? urlPath(bareId(id).split('/')) : undefined;
}

/** With a folder, a file that is not in it gets no link. */
async function fileLinker({ files, linksFrom = '.' }: LinkOptions): Promise<(id: string) => string | undefined> {
  if (files === undefined) return linkWithinFolder;
  const [folder, from] = await Promise.all([
    realpath(files).catch(() => files),
    realpath(linksFrom).catch(() => linksFrom),
  ]);
  const find = documentFinder(folder);
  return (id) => {
    try {
      // The listing spells a name as the disk does, which may encode its accents differently from the ID.
      const found = find(id, () => {});
      const path = found && relative(from, found.path);
      return path && !isAbsolute(path) ? urlPath(path.split(sep)) : undefined;
    } catch (error) {
      if (error instanceof SocietyError && error.code === 'unavailable') return undefined;
      throw error;
    }
  };
}

function fragmentOf({ line, page }: Place = {}): string {
  if (page !== undefined) return `#page=${page}`;
  return line === undefined ? '' : `#L${line}`;
}

/** Sets `link` on each reference and citation that can be opened. */
export async function addLinks(data: ReportData, options: LinkOptions): Promise<void> {
  const { references } = data;
  const fileLink = await fileLinker(options);
  for (const reference of references) {
    const { id } = reference;
    const link = kindOf(id) === 'file' ? fileLink(fileIdOf(id)) : paperLink(reference);
    reference.link = link && forMarkdown(link);
  }
  for (const citation of citationsIn(data)) {
    const link = citation.withdrawn === 'deleted' ? undefined : references[citation.reference - 1]?.link;
    citation.link = link && link + (kindOf(citation.id) === 'file' ? fragmentOf(citation.place) : '');
  }
}

/** A copy in which each citation links to its own key, for a page that shows the passages itself. */
export function withPassageLinks(data: ReportData): ReportData {
  const copy = structuredClone(data);
  for (const citation of citationsIn(copy)) citation.link = PASSAGE_LINK + citation.key;
  return copy;
}
