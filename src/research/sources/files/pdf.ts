import { extractText, getDocumentProxy, getMeta } from 'unpdf';
import { z } from 'zod';
import { SocietyError } from '../../../errors.js';
import type { Content } from './content.js';

const field = z.string().trim().optional().catch(undefined);
const infoSchema = z.object({ Title: field, Author: field });
/** Placeholder titles that programs write when the author gave none. */
const NOT_A_TITLE = /^untitled\b|^microsoft word - |\.(docx?|dvi|tex|pdf|indd|odt)$/i;

export async function readPdf(bytes: Uint8Array): Promise<Content> {
  let pdf: Awaited<ReturnType<typeof getDocumentProxy>> | undefined;
  try {
    // The bytes are copied, because the PDF reader takes ownership of the buffer. At verbosity 0 it prints nothing.
    pdf = await getDocumentProxy(new Uint8Array(bytes), { verbosity: 0 });
    const { text: pages } = await extractText(pdf);
    const { Title, Author } = infoSchema.parse((await getMeta(pdf)).info);
    const texts = pages.map((page) => page.normalize('NFC').trim());
    return {
      text: texts.join('\n\n').trimEnd(),
      format: 'pdf',
      anchors: texts.map((_, index) => ({ at: [...texts.slice(0, index), ''].join('\n\n').length, page: index + 1 })),
      title: Title && !NOT_A_TITLE.test(Title) ? Title : undefined,
      authors: Author ? Author.split(/\s*;\s*/).filter(Boolean) : [],
    };
  } catch (error) {
    const isLocked = (error as Error).name === 'PasswordException';
    throw new SocietyError('invalid_input', isLocked ? 'it needs a password' : 'it is damaged, or not a PDF');
  } finally {
    await pdf?.loadingTask.destroy();
  }
}
