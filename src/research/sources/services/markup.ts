/** Reads XML replies and the markup inside JSON ones. No DTD is fetched, and only standard entities are expanded. */
import { type AnyNode, type Element, isTag, isText } from 'domhandler';
import { parseDocument } from 'htmlparser2';

export type { Element };

const BLOCK = /^(p|title|sec|br|div|li|list-item|td|th|h\d)$/;
/** They repeat a formula in another notation. */
const UNSHOWN = /^annotation(-xml)?$/;

const localName = ({ name }: Element): string => name.slice(name.indexOf(':') + 1);
const collapsed = (text: string): string => text.replace(/\s+/g, ' ').trim();

/** The parser accepts truncated XML, so a reply that was cut short would look like one with fewer records. */
export function rootOf(xml: string, name: string): Element | undefined {
  const root = parseDocument(xml, { xmlMode: true }).children.find(isTag);
  if (!root || localName(root) !== name) return undefined;
  const isWhole = xml.includes(`</${root.name}>`) || (root.children.length === 0 && xml.trimEnd().endsWith('/>'));
  return isWhole ? root : undefined;
}

/** Follows a path of direct children, since the same names stand deeper down for other papers. */
export function all(parent: Element | undefined, path: string): Element[] {
  return path
    .split('/')
    .reduce(
      (parents, name) =>
        parents.flatMap(({ children }) => children.filter(isTag)).filter((child) => localName(child) === name),
      parent ? [parent] : [],
    );
}

function flatten(node: AnyNode, isFormula = false): string {
  if (isText(node)) return isFormula ? node.data.trim() : node.data;
  if (!('children' in node)) return '';
  const name = isTag(node) ? localName(node) : '';
  if (UNSHOWN.test(name)) return '';
  const text = node.children.map((child) => flatten(child, isFormula || name === 'math')).join('');
  return BLOCK.test(name) ? ` ${text} ` : text;
}

export const textOf = (element: Element | undefined): string => (element ? collapsed(flatten(element)) : '');
export const textAt = (parent: Element | undefined, path: string): string => textOf(all(parent, path)[0]);

/** A fragment of JATS or HTML as plain text, less an opening heading that says only "Abstract". */
export function plainText(fragment: string): string {
  const body = fragment.replace(/^\s*<((?:jats:)?title)>\s*abstract[.:]?\s*<\/\1>/i, '');
  // HTML's rules keep the "<" of "p < 0.05", but would take a plain <title> to hold no markup.
  const html = body.replace(/<(\/?)title>/g, '<$1p>');
  return collapsed(flatten(parseDocument(html, { recognizeSelfClosing: true, recognizeCDATA: true })));
}
