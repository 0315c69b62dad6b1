/** Turns a tree of markup into an outline: headings, paragraphs and list items. */
import { type AnyNode, type Element, hasChildren, isTag, isText, type Text } from 'domhandler';
import { DomUtils } from 'htmlparser2';
import type { Place } from '../../place.js';
import { type Content, PlacedText } from '../content.js';

/** What an element is to the text. A number is the level of a heading. */
export type Role = number | 'block' | 'item' | 'inline' | 'space' | 'break' | 'superscript' | 'note' | 'left out';

export interface Markup {
  readonly roleOf: (element: Element) => Role;
  /** For a file that is read as text. Other formats give the nearest heading as the place. */
  readonly lineOf?: (node: Text) => number;
  readonly chapter?: number;
}

const RAISED: Record<string, string> = Object.fromEntries(
  [...'0123456789+-−'].map((sign, at) => [sign, '⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻'.charAt(at)]),
);
const NUMBERS_OF_NOTES = /^[\d\s,–[\]-]+$/;
const MAX_HEADING_CHARS = 200;
const NOTES_HEADING = 'Footnotes';

export class Outline {
  /** The first of the highest level. */
  topHeading?: { text: string; level: number };
  readonly #text = new PlacedText();
  #heading?: string;
  #markup: Markup = { roleOf: () => 'inline' };
  /** The open paragraph, in one run for each line of the file. */
  #runs: { text: string; line?: number }[] = [];
  #kind: number | 'block' | 'item' = 'block';
  #notes: Element[] = [];
  #isAfterBreak = false;

  add(root: AnyNode, markup: Markup): this {
    this.#markup = markup;
    this.#heading = undefined;
    this.#visit(root);
    this.#close();
    const notes = this.#notes.splice(0);
    if (notes.length === 0) return this;
    // Notes go after the text, so that none cuts a sentence in two.
    this.#heading = NOTES_HEADING;
    this.#text.add(`# ${NOTES_HEADING}`, this.#placeOf(undefined));
    for (const note of notes) this.#visitBlock(note, 'block');
    return this;
  }

  get content(): Content {
    return this.#text.as('outline');
  }

  #visit(node: AnyNode): void {
    if (isText(node)) {
      const line = this.#markup.lineOf?.(node);
      for (const [index, text] of node.data.split(/(?<=\n)/).entries()) this.#write(text, line && line + index);
    } else if (isTag(node)) this.#visitElement(node, this.#markup.roleOf(node));
    else if (hasChildren(node)) for (const child of node.children) this.#visit(child);
  }

  #visitElement(element: Element, role: Role): void {
    if (role === 'left out') return;
    if (role === 'note') this.#notes.push(element);
    else if (role === 'superscript') this.#raise(DomUtils.textContent(element));
    else if (role === 'break' && this.#isAfterBreak) this.#close();
    else if (role === 'break' || role === 'space') this.#write(' ');
    else if (role === 'inline') for (const child of element.children) this.#visit(child);
    else this.#visitBlock(element, role);
    if (role === 'break') this.#isAfterBreak = true;
  }

  #visitBlock({ children }: Element, kind: number | 'block' | 'item'): void {
    this.#close();
    const outer = this.#kind;
    if (kind !== 'block') this.#kind = kind;
    for (const child of children) this.#visit(child);
    this.#close();
    this.#kind = outer;
  }

  /** 10² must not become 102. A raised number after punctuation points to a note, and would hide a sentence's end. */
  #raise(text: string): void {
    if (NUMBERS_OF_NOTES.test(text) && (text.includes('[') || /[.,;:!?]$/.test(this.#runs.at(-1)?.text ?? ''))) return;
    this.#write(/\d/.test(text) ? text.replace(/./g, (sign) => RAISED[sign] ?? sign) : text);
  }

  #write(text: string, line = this.#runs.at(-1)?.line): void {
    if (text.trim()) this.#isAfterBreak = false;
    const last = this.#runs.at(-1);
    if (last && last.line === line) last.text += text;
    else this.#runs.push({ text, line });
  }

  #placeOf(line: number | undefined): Place {
    const { chapter } = this.#markup;
    return line ? { line } : { ...(chapter && { chapter }), ...(this.#heading && { heading: this.#heading }) };
  }

  #close(): void {
    const runs = this.#runs
      .splice(0)
      .map(({ text, line }) => ({ line, text: text.replaceAll('\u00ad', '').replace(/\s+/g, ' ') }));
    const whole = runs
      .map(({ text }) => text)
      .join('')
      .replace(/ +/g, ' ')
      .trim();
    if (!whole) return;
    const kind = this.#kind;
    if (typeof kind === 'number') {
      this.#heading = whole.slice(0, MAX_HEADING_CHARS);
      if (kind < (this.topHeading?.level ?? Number.POSITIVE_INFINITY)) this.topHeading = { text: whole, level: kind };
    }
    let mark = typeof kind === 'number' ? `${'#'.repeat(Math.min(kind, 6))} ` : kind === 'item' ? '- ' : '';
    let separator = '\n\n';
    for (const { text, line } of runs) {
      if (text.startsWith(' ')) separator ||= ' ';
      if (!text.trim()) continue;
      this.#text.add(mark + text.trim(), this.#placeOf(line), separator);
      mark = '';
      separator = text.endsWith(' ') ? ' ' : '';
    }
  }
}
