/** OpenDocument texts, as they read with every tracked change accepted. */
import type { Document, Element } from 'domhandler';
import { type Content, NEEDS_PASSWORD, unreadable } from '../content.js';
import { Archive } from './archive.js';
import { Outline, type Role } from './outline.js';
import { dublinCore, elementsNamed, parseXml } from './xml.js';

const ROLES: Record<string, Role> = {
  'text:p': 'block',
  'text:list-item': 'item',
  'table:table-cell': 'item',
  'text:s': 'space',
  'text:tab': 'space',
  'text:line-break': 'break',
  'text:note-body': 'note',
  'text:note-citation': 'left out',
  'text:tracked-changes': 'left out',
  'text:table-of-content': 'left out',
  'text:bibliography': 'left out',
  'office:annotation': 'left out',
  'office:binary-data': 'left out',
  'svg:title': 'left out',
  'svg:desc': 'left out',
};
const ROLES_OF_STYLES: Record<string, Role> = { Title: 1, Bibliography: 'left out', Bibliography_20_1: 'left out' };

/** Formatting is kept in styles that the document makes up, each based on a named one. */
function roleOfStyle({ attribs, children }: Element): Role | undefined {
  const text = children.find((child): child is Element => 'name' in child && child.name === 'style:text-properties');
  if (/^(?:super|[1-9])/.test(text?.attribs['style:text-position'] ?? '')) return 'superscript';
  const isStruckOut = (text?.attribs['style:text-line-through-style'] ?? 'none') !== 'none';
  if (isStruckOut || text?.attribs['text:display'] === 'none') return 'left out';
  return ROLES_OF_STYLES[attribs['style:parent-style-name'] ?? ''];
}

function rolesIn(document: Document): (element: Element) => Role {
  const made = elementsNamed('style', document).map(
    (style) => [style.attribs['style:name'], roleOfStyle(style)] as const,
  );
  const styles = new Map([...Object.entries(ROLES_OF_STYLES), ...made]);
  return ({ name, attribs }) => {
    if (name === 'text:h') return Math.max(1, Number(attribs['text:outline-level']) || 1);
    return styles.get(attribs['text:style-name'] ?? '') ?? ROLES[name] ?? 'inline';
  };
}

export async function readOpenDocument(bytes: Buffer): Promise<Content> {
  const archive = await Archive.open(bytes);
  if ((await archive.readIfThere('META-INF/manifest.xml')).includes('encryption-data'))
    throw unreadable(NEEDS_PASSWORD);
  const document = parseXml(await archive.read('content.xml'));
  const [body] = elementsNamed('body', document);
  if (!body) throw new Error('The document has no body.');
  const outline = new Outline().add(body, { roleOf: rolesIn(document) });
  const metadata = dublinCore(parseXml(await archive.readIfThere('meta.xml')), {
    author: ['initial-creator', 'creator'],
    date: ['creation-date', 'date'],
  });
  return { ...metadata, ...outline.content, title: metadata.title ?? outline.topHeading?.text };
}
