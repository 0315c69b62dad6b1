/** PDFs that have a text layer. */
import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { extractText, getDocumentProxy, getMeta } from 'unpdf';
import { z } from 'zod';
import { type Content, type Metadata, NEEDS_PASSWORD, PlacedText, type ReadOptions, unreadable } from '../content.js';
import { doiIn, doiOnFirstPage } from '../own-doi.js';
import { isJunk } from './pdf-junk.js';
import { withWholeLetters } from './pdf-letters.js';
import { withoutMargins } from './pdf-margins.js';
import { withWholeWords } from './pdf-words.js';

const field = z.string().trim().optional().catch(undefined);
const infoSchema = z.object({
  Title: field,
  Author: field,
  Subject: field,
  Custom: z.object({ doi: field }).catch({}),
});
/** Placeholders that programs write when the author gave none. */
const NOT_A_TITLE = /^untitled\b|^\(anonymous\)$|^microsoft word - |\.(docx?|dvi|tex|pdf|indd|odt)$/i;
const NOT_AN_AUTHOR = /^\(?(?:anonymous|unknown)\)?$|^$/i;
const JUNK = 'comes out as junk, since its fonts do not say which letters they draw. It needs OCR';
const MOST_PAGES_NAMED = 10;

/** The tables that give the text of the standard CJK fonts. The build copies them from PDF.js into the package. */
function characterMaps(): string {
  const packed = fileURLToPath(new URL('../../../../bundle/cmaps/', import.meta.url));
  if (existsSync(packed)) return packed;
  return join(dirname(createRequire(import.meta.url).resolve('pdfjs-dist/package.json')), 'cmaps');
}

async function extract(bytes: Uint8Array): Promise<{ pages: string[]; metadata: Metadata }> {
  // The bytes are copied, because the PDF reader takes ownership of the buffer. At verbosity 0 it prints nothing.
  const pdf = await getDocumentProxy(new Uint8Array(bytes), {
    verbosity: 0,
    cMapUrl: `${characterMaps()}/`,
    cMapPacked: true,
    standardFontDataUrl: undefined,
  }).catch((error: Error) => {
    throw error.name === 'PasswordException' ? unreadable(NEEDS_PASSWORD) : error;
  });
  try {
    const { text: pages } = await extractText(pdf);
    const { info, metadata: xmp } = await getMeta(pdf);
    const { Title, Author = '', Subject, Custom } = infoSchema.parse(info);
    const stated = (name: string) => field.parse(xmp?.get?.(name));
    const metadata = {
      title: Title && !NOT_A_TITLE.test(Title) ? Title : undefined,
      authors: Author.split(/\s*;\s*/).filter((author) => !NOT_AN_AUTHOR.test(author)),
      // The date on which the file was made is often that of a scan or a download.
      date: stated('prism:publicationdate') ?? stated('prism:coverdate'),
      doi:
        doiIn([stated('prism:doi'), stated('dc:identifier'), Custom.doi, Subject].join(' ')) ??
        doiOnFirstPage(pages[0] ?? ''),
    };
    return { pages, metadata };
  } finally {
    await pdf.loadingTask.destroy();
  }
}

export async function readPdf(bytes: Uint8Array, { skip }: ReadOptions): Promise<Content> {
  const { pages, metadata } = await extract(bytes);
  const junk = pages.flatMap((page, index) => (isJunk(page) ? index + 1 : []));
  const sound = pages.map((page, index) => (junk.includes(index + 1) ? '' : withWholeLetters(page)));
  const text = new PlacedText();
  for (const [index, page] of (await withWholeWords(withoutMargins(sound))).entries())
    text.add(page, { page: index + 1 }, /^\s*\p{Ll}/u.test(page) ? '\n' : '\n\n');

  const content = { ...metadata, ...text.as('pdf') };
  if (!content.text) throw unreadable(junk.length > 0 ? `its text ${JUNK}` : 'it has no text. A scan needs OCR first');
  const named = junk.slice(0, MOST_PAGES_NAMED).join(', ') + (junk.length > MOST_PAGES_NAMED ? ' and more' : '');
  if (junk.length > 0) skip(`the text of ${junk.length > 1 ? 'pages' : 'page'} ${named} ${JUNK}`);
  return content;
}
