import type { Reference } from './data.js';
import { percentEncoded, texText, webAddress } from './escaping.js';

/** Braces keep BibTeX from splitting the name of a group into people. */
function nameOf(author: string): string {
  const isGroup = /\band\b/i.test(author) || author.split(',').length > 2;
  return isGroup ? `{${texText(author)}}` : texText(author);
}

function entryOf({ key, id, status, title, authors = [], year, doi, url }: Reference): string {
  const eprint = /^arxiv:(.+)/.exec(id)?.[1];
  const notes = [
    ...(doi || eprint ? [] : [id]),
    ...(status === 'verified' ? [] : [`Citation ${status.replace('_', ' ')}`]),
  ];
  const fields = {
    // The inner braces keep its capitals.
    title: `{${texText(title || id)}}`,
    author: authors.map(nameOf).join(' and '),
    year: year?.toString(),
    doi: doi && percentEncoded(doi),
    eprint: eprint && percentEncoded(eprint),
    archiveprefix: eprint && 'arXiv',
    url: webAddress(url),
    note: texText(notes.join('. ')),
  };
  const lines = Object.entries(fields).flatMap(([name, value]) => (value ? `  ${name} = {${value}},\n` : []));
  // An @article needs a journal, which a checked citation does not carry.
  return `@misc{${key},\n${lines.join('')}}\n`;
}

export const bibtexOf = (references: readonly Reference[]): string => references.map(entryOf).join('\n');
