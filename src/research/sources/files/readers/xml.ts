import type { Document, Element } from 'domhandler';
import { DomUtils } from 'htmlparser2';
import { textOf } from '../../services/markup.js';
import type { Metadata } from '../content.js';
import { doiIn } from '../own-doi.js';
import { parseMarkup } from './parse-markup.js';

export const parseXml = (xml: string): Document => parseMarkup(xml, { xmlMode: true });

/** At any depth, and under any prefix. */
export const elementsNamed = (localName: string, { children }: Document): Element[] =>
  DomUtils.findAll(({ name }) => name.slice(name.indexOf(':') + 1) === localName, children);

const textsNamed = (localName: string, root: Document): string[] =>
  elementsNamed(localName, root).map(textOf).filter(Boolean);

/** Word, OpenDocument and EPUB all use Dublin Core, but each has its own names for the first author and date. */
export function dublinCore(root: Document, names: { author: string[]; date: string[] }): Metadata {
  const firstOf = (candidates: string[]) =>
    candidates.map((name) => textsNamed(name, root)).find((texts) => texts.length > 0) ?? [];
  return {
    title: firstOf(['title'])[0],
    authors: firstOf(names.author).flatMap((authors) => authors.split(/\s*;\s*/).filter(Boolean)),
    date: firstOf(names.date)[0],
    doi: firstOf(['identifier']).find(doiIn),
  };
}
