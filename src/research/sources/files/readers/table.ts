/** CSV and TSV. A table of works is a bibliography, and any other is one document with a paragraph for each row. */
import Papa from 'papaparse';
import { type Content, PlacedText, type ReadOptions, unreadable } from '../content.js';
import { contentsOfEntries, type Entry } from './entries.js';
import { lineFinder, textOfFile } from './lines.js';

interface Row {
  readonly cells: string[];
  readonly place: { readonly row: number; readonly line: number };
}

/** Excel's way of naming the separator, on a first line that it does not show. */
const SEPARATOR_LINE = /^"?sep=(.)"?\n/i;
const SEPARATORS = [',', ';', '\t', '|'];
const ROWS_SAMPLED = 20;
const PROSE_WORDS = 6;
const PROSE_UNSPACED = /\p{L}{8}[。！？]/u;
/** A year may head a column. */
const NUMBER = /^(?!(?:19|20)\d\d$)[-+]?\d[\d.,]*$/;

/** As Zotero, Scopus, PubMed and Web of Science name them. */
const COLUMNS = {
  title: /^(?:(?:article|document|paper) )?title$/i,
  abstract: /^abstract(?: note)?$/i,
  doi: /^doi$/i,
  authors: /^author(?:s|\(s\))?$/i,
  date: /^(?:publication )?(?:year|date)$/i,
  venue: /^(?:journal(?:\/book)?|(?:source|publication) title|venue)$/i,
  key: /^(?:citation )?key$/i,
};

const isProse = (cell: string): boolean => cell.split(' ').length >= PROSE_WORDS || PROSE_UNSPACED.test(cell);
const filledIn = ({ cells }: Row): number => cells.filter(Boolean).length;

/** The one that gives most rows the same number of cells. The library's own guess is upset by a title above the table. */
function separatorOf(text: string, extension: string): string {
  const fitOf = (delimiter: string): number => {
    const { data } = Papa.parse<string[]>(text, { delimiter, preview: ROWS_SAMPLED, skipEmptyLines: 'greedy' });
    const widths = data.map(({ length }) => length).filter((width) => width > 1);
    const alike = Math.max(0, ...widths.map((width) => widths.filter((other) => other === width).length));
    // Between equals, the one that makes more cells wins.
    return alike * 2 >= data.length
      ? alike +
          1 -
          1 /
            Math.max(
              1,
              widths.reduce((sum, width) => sum + width, 0),
            )
      : 0;
  };
  if (extension === 'tsv' && text.includes('\t')) return '\t';
  return SEPARATORS.reduce((best, other) => (fitOf(other) > fitOf(best) ? other : best));
}

function rowsOf(text: string, firstLine: number, delimiter: string, quoteChar = '"'): Row[] {
  const lineAt = lineFinder(text);
  const rows: Row[] = [];
  let start = 0;
  let faulty: Row | undefined;
  Papa.parse<string[]>(text, {
    delimiter,
    quoteChar,
    newline: '\n',
    step({ data, errors, meta }) {
      const cells = data.map((cell) => cell.replace(/\s+/g, ' ').trim());
      rows.push({ cells, place: { row: rows.length + 1, line: firstLine - 1 + lineAt(start) } });
      if (errors.length > 0) faulty ??= rows.at(-1);
      start = meta.cursor;
    },
  });
  if (!faulty) return rows.filter(filledIn);
  // Many programs write tabs with no quoting, so that a quotation mark is just text.
  if (delimiter === '\t') return rowsOf(text, firstLine, delimiter, '\0');
  throw unreadable(`line ${faulty.place.line} has a quotation mark that is not closed, or not doubled`);
}

/** The first row that is about as full as any, since a title may stand above it. -1 if that row holds data. */
function headerAt(rows: readonly Row[]): number {
  const fullest = Math.max(...rows.slice(0, ROWS_SAMPLED).map(filledIn));
  const at = rows.findIndex((row) => filledIn(row) * 2 > fullest);
  const isData = rows[at]?.cells.some((cell) => NUMBER.test(cell) || (isProse(cell) && /[.。]$/.test(cell)));
  return isData || fullest === 1 || at === rows.length - 1 ? -1 : at;
}

function entriesOf(header: readonly string[], rows: readonly Row[]): Entry[] | undefined {
  const has = (column: RegExp) => header.some((name) => column.test(name));
  if (!has(COLUMNS.title) || !(has(COLUMNS.abstract) || has(COLUMNS.doi))) return undefined;
  const isOther = header.map((name) => !Object.values(COLUMNS).some((column) => column.test(name)));
  return rows.map(({ cells, place }) => {
    const cell = (column: RegExp) => cells[header.findIndex((name) => column.test(name))];
    const others = cells.filter((text, at) => text && isOther[at]);
    const isNote = (text: string) => isProse(text) && !text.includes('; ');
    return {
      place,
      key: cell(COLUMNS.key),
      title: cell(COLUMNS.title),
      authors: cell(COLUMNS.authors)
        ?.split(/\s*;\s*| and /)
        .filter(Boolean),
      date: cell(COLUMNS.date),
      doi: cell(COLUMNS.doi),
      venue: cell(COLUMNS.venue),
      keywords: others.filter((text) => !isNote(text)).join('; '),
      prose: [cell(COLUMNS.abstract), ...others.filter(isNote)].map((text) => ({ text })),
    };
  });
}

export function readTable(bytes: Uint8Array, { extension }: ReadOptions): Content | Content[] {
  const whole = textOfFile(bytes);
  const [separatorLine = '', named] = SEPARATOR_LINE.exec(whole) ?? [];
  const body = whole.slice(separatorLine.length);
  const rows = rowsOf(body, named ? 2 : 1, named ?? separatorOf(body, extension));
  const at = headerAt(rows);
  const header = rows[at]?.cells ?? [];
  const entries = entriesOf(header, rows.slice(at + 1));
  if (entries) return contentsOfEntries(entries);

  const text = new PlacedText();
  for (const { cells, place } of rows.slice(0, Math.max(0, at))) text.add(cells.filter(Boolean).join(' '), place);
  // A short cell means little without its column's name, while a sentence is quoted as it stands.
  for (const { cells, place } of rows.slice(at + 1)) {
    const short = cells.flatMap((cell, column) =>
      cell && !isProse(cell) ? [header[column], cell].filter(Boolean).join(': ') : [],
    );
    for (const item of [short.join('; '), ...cells.filter(isProse)]) text.add(item && `- ${item}`, place);
  }
  const proseColumns = header.filter(
    (name, column) => name && rows.some(({ cells }, row) => row > at && isProse(cells[column] ?? '')),
  );
  const headerRow = rows[at];
  if (headerRow && proseColumns.length > 0) text.add(`# ${proseColumns.join('; ')}`, headerRow.place);
  return text.as('outline');
}
