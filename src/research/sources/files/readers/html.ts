/** Web pages as a browser saves them. */

import { isUtf8 } from 'node:buffer';
import { legacyHookDecode } from '@exodus/bytes/encoding.js';
import type { Document } from 'domhandler';
import sniffEncoding from 'html-encoding-sniffer';
import { DomUtils } from 'htmlparser2';
import { textOf } from '../../services/markup.js';
import { type Content, type Metadata, unreadable } from '../content.js';
import { doiIn } from '../own-doi.js';
import { htmlRoleOf } from './html-roles.js';
import { lineFinder } from './lines.js';
import { Outline } from './outline.js';
import { parseMarkup } from './parse-markup.js';

/** The tags that publishers write for Google Scholar come first, since they describe the work and not the site. */
function metadataOf({ children }: Document): Metadata {
  const tags = DomUtils.getElementsByTagName('meta', children).map(({ attribs }) => attribs);
  const valuesOf = (wanted: string) =>
    tags.flatMap(
      ({ name, property, content }) => ((name ?? property)?.toLowerCase() === wanted && content?.trim()) || [],
    );
  const firstOf = (...names: string[]) => names.map(valuesOf).find((values) => values.length > 0) ?? [];
  const title = DomUtils.findOne(
    ({ name, parent }) => name === 'title' && !(parent && 'name' in parent && parent.name === 'svg'),
    children,
  );
  return {
    title: firstOf('citation_title', 'dc.title', 'og:title')[0] ?? textOf(title ?? undefined),
    authors: firstOf('citation_author', 'dc.creator', 'author'),
    date: firstOf(
      'citation_publication_date',
      'citation_date',
      'dc.date',
      'dcterms.date',
      'article:published_time',
      'date',
    )[0]?.replaceAll('/', '-'),
    doi: firstOf('citation_doi', 'prism.doi', 'dc.identifier').find(doiIn),
    venue: firstOf('citation_journal_title')[0],
  };
}

export function readHtml(bytes: Uint8Array, { extension }: { extension: string }): Content {
  // An editor that saves a page again as UTF-8 leaves its old declaration in place.
  const encoding = isUtf8(bytes) ? 'utf-8' : sniffEncoding(bytes).replace('UTF-8', 'windows-1252');
  const html = legacyHookDecode(bytes, encoding).replace(/\r\n?/g, '\n');
  if (html.includes('\0')) throw unreadable('it holds NUL bytes. Save it as UTF-8 text');
  const page = parseMarkup(html, { withStartIndices: true, recognizeSelfClosing: extension === 'xhtml' });
  const [main, ...others] = DomUtils.findAll(
    ({ name, attribs }) => name === 'main' || attribs.role === 'main',
    page.children,
  );
  const lineAt = lineFinder(html);
  const outline = new Outline().add(main && others.length === 0 ? main : page, {
    roleOf: htmlRoleOf,
    lineOf: ({ startIndex }) => lineAt(startIndex ?? 0),
  });
  const metadata = metadataOf(page);
  return { ...metadata, ...outline.content, title: metadata.title || outline.topHeading?.text };
}
