/** The works of a bibliography, whatever its format. */
import { createHash } from 'node:crypto';
import anyAscii from 'any-ascii';
import type { Place } from '../../place.js';
import { type Content, type Metadata, PlacedText } from '../content.js';

export interface Entry extends Metadata {
  readonly key?: string;
  readonly place: Place;
  /** The abstract, then any notes. One with no line of its own is placed at the start of the entry. */
  readonly prose: readonly { readonly text?: string; readonly line?: number }[];
  readonly keywords?: string;
}

const oneLine = (text = ''): string => text.replace(/\s+/g, ' ').trim();

/** Safe within an ID in prose. Where the file gives no key, one is made that outlasts the adding and sorting of entries. */
function keyOf({ key = '', authors, date = '', title = '', doi = '' }: Entry): string {
  const safe = (text: string) =>
    anyAscii(text)
      .replace(/[^\w:.+-]+/g, '-')
      .replace(/^\W+|\W+$/g, '');
  const surname = authors?.[0]?.split(',')[0]?.split(' ').at(-1) ?? '';
  const digest = createHash('sha256')
    .update(oneLine(title + doi))
    .digest('hex')
    .slice(0, 4);
  return safe(key) || safe(`${surname.toLowerCase()}${/\d{4}/.exec(date) ?? ''}-${digest}`);
}

export function contentsOfEntries(entries: readonly Entry[]): Content[] {
  const taken = new Set<string>();
  const uses = new Map<string, number>();
  return entries.map((entry) => {
    const { title, authors = [], date, doi, venue, keywords, prose } = entry;
    const wanted = keyOf(entry);
    let key = wanted;
    while (taken.has(key)) {
      uses.set(wanted, (uses.get(wanted) ?? 1) + 1);
      key = `${wanted}-${uses.get(wanted)}`;
    }
    taken.add(key);

    const place = { entry: key, ...entry.place };
    const text = new PlacedText();
    // The title and the byline are headings, so that they are searched but never become findings.
    const addHeading = (heading: string) => text.add(heading && `# ${heading}`, place);
    addHeading(oneLine(title));
    for (const { text: paragraph = '', line } of prose) {
      for (const [index, row] of paragraph.split('\n').entries())
        text.add(oneLine(row), { ...place, line: line ? line + index : place.line }, index === 0 ? '\n\n' : ' ');
    }
    addHeading(oneLine([...authors, venue, keywords].filter(Boolean).join('; ')));
    return { ...text.as('outline'), key, title, authors, date, doi, venue, abstract: oneLine(prose[0]?.text) };
  });
}

/** Gives a wrapped field its line breaks back, which a library has removed, by counting the words on each line. */
export function wrappedLike(text: string, lines: readonly string[]): string {
  const words = text.split(' ');
  let end = 0;
  const wrapped = lines.slice(0, -1).map((line) => {
    const start = end;
    end += line.match(/\S+/g)?.length ?? 0;
    return words.slice(start, end).join(' ');
  });
  return [...wrapped, words.slice(end).join(' ')].join('\n');
}

export const isoDate = (parts: readonly (string | number | undefined)[]): string =>
  parts.flatMap((part) => (part ? `${part}`.padStart(2, '0') : [])).join('-');
