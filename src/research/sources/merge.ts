/** Makes one record of a work that several sources, or several queries, gave. */
import { indexTerms } from '../../search/terms.js';
import { idsOf, type SourceRecord } from './record.js';

/** Shorter titles, such as "Editorial", are shared by unrelated works. */
const MIN_TITLE_TERMS = 4;

/** The copy with the fullest abstract gives the ID too, so that a lookup goes first to where that text came from. */
export function mergeCopies(copies: readonly [SourceRecord, ...SourceRecord[]]): SourceRecord {
  const main = copies.reduce((best, copy) => (copy.abstract.length > best.abstract.length ? copy : best));
  const ranked = [main, ...copies];
  const first = <Field extends keyof SourceRecord>(field: Field) => ranked.map((copy) => copy[field]).find(Boolean);
  return {
    ...main,
    title: first('title') ?? '',
    authors: ranked.find(({ authors }) => authors.length > 0)?.authors ?? [],
    year: first('year'),
    date: first('date'),
    venue: first('venue'),
    doi: first('doi'),
    url: first('url'),
    retracted: copies.some(({ retracted }) => retracted),
    sources: [...new Set(ranked.flatMap(({ sources }) => sources))],
    otherIds: [...new Set(ranked.flatMap(idsOf))].slice(1),
  };
}

function bylineOf({ title, authors: [author], sources }: SourceRecord): string | undefined {
  const terms = indexTerms(title);
  if (!author || terms.length < MIN_TITLE_TERMS || sources.includes('files')) return undefined;
  return `${terms.join(' ')} by ${indexTerms(author).at(-1)}`;
}

/** Editions and reprints share a title and an author, but they differ in DOI or stand side by side in one source. */
function couldBeOneWork(a: SourceRecord, b: SourceRecord): boolean {
  const areYearsClose = !a.year || !b.year || Math.abs(a.year - b.year) <= 1;
  return areYearsClose && !(a.doi && b.doi) && !a.sources.some((source) => b.sources.includes(source));
}

/** Joins each record to the earlier ones that share a key with it and fit it. A work keeps its earliest place. */
function joinBy(
  records: readonly SourceRecord[],
  keysOf: (record: SourceRecord) => string[],
  fits: (a: SourceRecord, b: SourceRecord) => boolean,
): SourceRecord[] {
  const works: (SourceRecord | undefined)[] = [];
  const placeOfKey = new Map<string, number>();
  for (const record of records) {
    let work = record;
    let place = works.length;
    for (const key of keysOf(record)) {
      const otherPlace = placeOfKey.get(key) ?? -1;
      const other = works[otherPlace];
      if (!other || !fits(other, work)) continue;
      works[otherPlace] = undefined;
      work = mergeCopies([other, work]);
      place = Math.min(place, otherPlace);
    }
    works[place] = work;
    for (const key of keysOf(work)) placeOfKey.set(key, place);
  }
  return works.filter((work) => work !== undefined);
}

/** By any shared ID, and then by title and first author, which is all that ties a preprint to its paper. */
export function mergeRecords(records: readonly SourceRecord[]): SourceRecord[] {
  const byId = joinBy(records, idsOf, () => true);
  return joinBy(byId, (record) => [bylineOf(record) ?? record.id], couldBeOneWork);
}
