/** Jupyter notebooks: the prose and the printed text, without code, images and errors. */
import { stripVTControlCharacters } from 'node:util';
import { z } from 'zod';
import { type Content, PlacedText } from '../content.js';
import { frontMatterOf, metadataSchema } from './front-matter.js';
import { textOfFile } from './lines.js';
import { headingOf } from './notes.js';

/** A longer output is a log or a dump of data. */
const MAX_OUTPUT_CHARS = 2_000;
/** How Python prints an object that has no text, such as `<Figure size 640x480>`. */
const OBJECT = /^\[?<.*>\]?$/s;

const lines = z
  .union([z.string(), z.array(z.string()).transform((all) => all.join(''))])
  .transform((text) => stripVTControlCharacters(text).replace(/\r\n?/g, '\n'))
  .default('');
const outputSchema = z.object({
  name: z.string().optional(),
  text: lines,
  data: z.looseObject({ 'text/markdown': lines, 'text/plain': lines }).prefault({}),
});
const notebookSchema = z.object({
  metadata: metadataSchema.prefault({}),
  cells: z.array(z.object({ cell_type: z.string(), source: lines, outputs: z.array(outputSchema).default([]) })),
});

/** Printed text is fenced as a block of code, which is searched but gives no finding. */
function markdownOf({ name, text, data }: z.infer<typeof outputSchema>): string {
  if (name === 'stderr' || Object.keys(data).some((type) => type.startsWith('image/'))) return '';
  const printed = (text || data['text/plain']).trim();
  if (data['text/markdown'] || !printed || OBJECT.test(printed)) return data['text/markdown'];
  return `~~~~\n${printed.slice(0, MAX_OUTPUT_CHARS).replaceAll('~~~~', '')}\n~~~~`;
}

export function readNotebook(bytes: Uint8Array): Content {
  const { metadata, cells } = notebookSchema.parse(JSON.parse(textOfFile(bytes)));
  // Quarto and Jupyter Book keep front matter in the first cell.
  const front = frontMatterOf(cells[0]?.source ?? '');
  const text = new PlacedText();
  for (const [index, { cell_type, source, outputs }] of cells.entries()) {
    const place = { cell: index + 1 };
    if (cell_type === 'markdown') text.add(index === 0 && front ? front.rest : source, place);
    for (const output of outputs) text.add(markdownOf(output), place);
  }
  const content = { ...(front?.metadata ?? metadata), ...text.as('markdown') };
  return { ...content, title: content.title || headingOf(content.text) };
}
