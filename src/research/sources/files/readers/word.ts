/** Word documents, as they read with every tracked change accepted. */

import mammoth from 'mammoth';
import type { Content } from '../content.js';
import { Archive } from './archive.js';
import { htmlRoleOf } from './html-roles.js';
import { Outline } from './outline.js';
import { parseMarkup } from './parse-markup.js';
import { dublinCore, parseXml } from './xml.js';

const LEFT_OUT_STYLES = ['toc ', 'Bibliography', 'EndNote Bibliography', 'Source Code'];

const OPTIONS = {
  styleMap: [
    "p[style-name='Title'] => h1:fresh",
    "p[style-name^='List Bullet'] => ul > li:fresh",
    "p[style-name^='List Number'] => ol > li:fresh",
    ...LEFT_OUT_STYLES.map((style) => `p[style-name^='${style}'] => !`),
  ],
  includeEmbeddedStyleMap: false,
  convertImage: mammoth.images.imgElement(async () => ({ src: '' })),
};

export async function readWord(bytes: Buffer): Promise<Content> {
  const archive = await Archive.open(bytes);
  // Mammoth takes an open archive as `file`, though its types omit that. Its own would inflate without a limit.
  const { value: html } = await mammoth.convertToHtml({ file: archive } as unknown as { buffer: Buffer }, OPTIONS);
  const outline = new Outline().add(parseMarkup(html), { roleOf: htmlRoleOf });
  const properties = parseXml(await archive.readIfThere('docProps/core.xml'));
  const metadata = dublinCore(properties, { author: ['creator'], date: ['created'] });
  return { ...metadata, ...outline.content, title: metadata.title ?? outline.topHeading?.text };
}
