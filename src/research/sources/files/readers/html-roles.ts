/** What each HTML element is to a document's text. Word and EPUB files are read as HTML too. */
import { type Element, isTag } from 'domhandler';
import { DomUtils } from 'htmlparser2';
import type { Role } from './outline.js';

const setOf = (names: string) => new Set(names.split(' '));

const BLOCKS = setOf(
  'address article aside blockquote body caption center dd details div dl dt fieldset figcaption figure footer form header hr main ol p pre section summary table tr ul',
);
const LEFT_OUT = setOf(
  'annotation annotation-xml audio button canvas del dialog head iframe menu nav noscript object rp rt s script select strike style svg template textarea title video',
);
const LEFT_OUT_ROLES = setOf(
  'navigation banner contentinfo search menu menubar dialog toc landmarks noteref backlink bibliography biblioentry pagebreak',
);
const LEFT_OUT_CLASSES = setOf(
  'nav navbar navbox breadcrumb breadcrumbs toc headerlink mw-editsection references ref-list reflist csl-bib-body footnote-ref footnote-back',
);
const HIDDEN_STYLE = /display:\s*none|visibility:\s*hidden/i;
/** The links to and from notes that the Word converter writes. */
const NOTE_LINK = /^#(?:foot|end)note-/;

const wordsOf = (attribute = ''): string[] => attribute.toLowerCase().split(/\s+/);
const holds = (element: Element, name: string): boolean =>
  DomUtils.existsOne((inner) => inner.name === name, element.children);

function isInContent({ parent }: Element): boolean {
  return parent !== null && isTag(parent) && (/^(?:article|main|section)$/.test(parent.name) || isInContent(parent));
}

function isLeftOut(element: Element): boolean {
  const { name, attribs } = element;
  if (name === 'html' || name === 'body') return false;
  const roles = wordsOf(`${attribs.role ?? ''} ${attribs['epub:type'] ?? ''}`.replaceAll('doc-', ''));
  return (
    LEFT_OUT.has(name) ||
    roles.some((role) => LEFT_OUT_ROLES.has(role)) ||
    wordsOf(attribs.class).some((word) => LEFT_OUT_CLASSES.has(word)) ||
    (attribs.hidden !== undefined && attribs.hidden !== 'until-found') ||
    HIDDEN_STYLE.test(attribs.style ?? '') ||
    NOTE_LINK.test(attribs.href ?? '') ||
    (name === 'pre' && holds(element, 'code')) ||
    (/^(?:header|footer)$/.test(name) && !isInContent(element) && !holds(element, 'h1'))
  );
}

export function htmlRoleOf(element: Element): Role {
  const { name, attribs, children } = element;
  if (isLeftOut(element)) return 'left out';
  if (/^h[1-6]$/.test(name)) return Number(name[1]);
  if (name === 'li') return NOTE_LINK.test(`#${attribs.id}`) ? 'note' : 'item';
  if (name === 'td' || name === 'th') return 'item';
  if (name === 'br') return 'break';
  if (name === 'sup') return children.filter(isTag).some(isLeftOut) ? 'left out' : 'superscript';
  return BLOCKS.has(name) ? 'block' : 'inline';
}
