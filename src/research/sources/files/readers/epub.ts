/** EPUB 2 and 3: the chapters in reading order. */

import { posix } from 'node:path';
import type { Document } from 'domhandler';
import { percentDecoded } from '../../ids.js';
import { type Content, type ReadOptions, unreadable } from '../content.js';
import { Archive } from './archive.js';
import { htmlRoleOf } from './html-roles.js';
import { Outline } from './outline.js';
import { parseMarkup } from './parse-markup.js';
import { dublinCore, elementsNamed, parseXml } from './xml.js';

const attributesOf = (name: string, root: Document) => elementsNamed(name, root).map(({ attribs }) => attribs);

function chaptersOf(book: Document, folder: string): string[] {
  const items = new Map(attributesOf('item', book).map((item) => [item.id, item]));
  return attributesOf('itemref', book).flatMap(({ idref }) => {
    const { href, properties = '', 'media-type': type = '' } = items.get(idref) ?? {};
    return href && type.includes('html') && !/\bnav\b/.test(properties) ? posix.join(folder, percentDecoded(href)) : [];
  });
}

export async function readEpub(bytes: Buffer, { skip }: ReadOptions): Promise<Content> {
  const archive = await Archive.open(bytes);
  const path = attributesOf('rootfile', parseXml(await archive.read('META-INF/container.xml')))[0]?.['full-path'] ?? '';
  const book = parseXml(await archive.read(path));
  const chapters = chaptersOf(book, posix.dirname(path));
  // Many books that anyone may read encrypt their fonts.
  const encrypted = attributesOf('CipherReference', parseXml(await archive.readIfThere('META-INF/encryption.xml')));
  if (encrypted.some(({ URI = '' }) => chapters.includes(percentDecoded(URI)))) throw unreadable('it is locked by DRM');

  const outline = new Outline();
  for (const [index, name] of chapters.entries()) {
    if (!archive.exists(name)) skip(`chapter ${index + 1} is missing`);
    const page = parseMarkup(await archive.readIfThere(name), { recognizeSelfClosing: true });
    outline.add(page, { roleOf: htmlRoleOf, chapter: index + 1 });
  }
  return { ...dublinCore(book, { author: ['creator'], date: ['date'] }), ...outline.content };
}
