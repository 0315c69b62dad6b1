import type { CheckedCitation } from '../../rules/knowledge/citations.js';
import { kindOf } from '../sources/ids.js';
import type { Reference } from './data.js';

const MAX_KEY_CHARS = 40;

const asciiWords = (text = ''): string[] =>
  text
    .normalize('NFKD')
    .replace(/\p{M}/gu, '')
    .toLowerCase()
    .match(/[a-z0-9]+/g) ?? [];

function keyOf({ id, authors = [], year, title }: CheckedCitation): string {
  const family = asciiWords(authors[0]?.split(',')[0]).at(-1);
  const word = asciiWords(title).find(({ length }) => length > 3) ?? '';
  const key = family ? `${family}${asciiWords(year?.toString()).join('')}${word}` : asciiWords(id).join('-');
  return key.slice(0, MAX_KEY_CHARS) || 'reference';
}

/** Numbers each work at its first mention. */
export class References {
  readonly list: Reference[] = [];
  readonly #byName = new Map<string, Reference>();
  readonly #keys = new Set<string>();

  numberOf({ id, status, title, authors, year, doi, url }: CheckedCitation, isPruned?: true): number {
    const checked = { id, status, isPruned, title, authors, year, doi, url };
    // Two files with one DOI are still two places to look.
    const names = doi && kindOf(id) !== 'file' ? [id, `doi:${doi}`] : [id];
    let reference = names.map((name) => this.#byName.get(name)).find(Boolean);
    if (!reference) {
      reference = { ...checked, number: this.list.length + 1, key: this.#freshKey(keyOf(checked)) };
      this.list.push(reference);
    } else if (status === 'retracted') reference.status = status;
    else if (reference.status === 'unchecked' && status !== 'unchecked') Object.assign(reference, checked);
    for (const name of names) this.#byName.set(name, reference);
    return reference.number;
  }

  #freshKey(wanted: string): string {
    let key = wanted;
    for (let count = 2; this.#keys.has(key); count++) key = `${wanted}-${count}`;
    this.#keys.add(key);
    return key;
  }
}
