/** Tells which records report one and the same study, so that it counts once as evidence. */

import { indexTerms } from '../../search/terms.js';
import { withoutVersion } from '../sources/ids.js';
import { idsOf, type SourceRecord } from '../sources/record.js';

const REGISTRATION =
  /\b(?:NCT ?\d{8}|ISRCTN ?\d{8}|ACTRN ?\d{14}|DRKS\d{8}|UMIN\d{9}|PACTR\d{15,16}|ChiCTR-?(?:[A-Z]{2,4}-)?\d{8,10}|CTRI\/\d{4}\/\d{2,3}\/\d{6}|20\d\d-\d{6}-\d\d)\b/gi;
const RUN_WORDS = 4;
/** The share of the shorter text that must stand in the longer. */
const COPIED = 0.75;
/** The same for two texts by one first author, since a journal's version rewrites much of a preprint's abstract. */
const REWRITTEN = 0.3;
/** Shorter titles, such as "Editorial", are shared by unrelated works. */
const FEWEST_TITLE_TERMS = 4;

interface Report {
  readonly id: string;
  /** The first is the one most likely to be shared by a report that turns up later. */
  readonly names: readonly string[];
  readonly author: string | undefined;
  readonly title: string | undefined;
  readonly runs: ReadonlySet<string>;
}

function reportOf(record: SourceRecord): Report {
  const { id, doi, title, authors, abstract, text = abstract } = record;
  const trials = new Set(text.match(REGISTRATION)?.map((trial) => `trial:${trial.replace(' ', '').toUpperCase()}`));
  const [words, titleTerms] = [indexTerms(text), indexTerms(title)];
  const [first = ''] = authors;
  return {
    id,
    // A record that names several trials is a review of them.
    names: [...(trials.size === 1 ? trials : []), ...(doi ? [`doi:${doi}`] : []), ...idsOf(record).map(withoutVersion)],
    author: indexTerms(first.split(',')[0] ?? '').at(-1),
    title: titleTerms.length >= FEWEST_TITLE_TERMS ? titleTerms.join(' ') : undefined,
    runs: new Set(words.slice(RUN_WORDS - 1).map((_, at) => words.slice(at, at + RUN_WORDS).join(' '))),
  };
}

function overlapOf(a: Report, b: Report): number {
  const [fewer, more] = a.runs.size < b.runs.size ? [a.runs, b.runs] : [b.runs, a.runs];
  return fewer.size && [...fewer].filter((run) => more.has(run)).length / fewer.size;
}

function areOneStudy(a: Report, b: Report): boolean {
  if (a.names.some((name) => b.names.includes(name))) return true;
  const trials = [a, b].flatMap(({ names }) => names.filter((name) => name.startsWith('trial:')));
  // The reports of two trials in one programme can differ in little but their numbers.
  if (trials.length > 1) return false;
  const share = (field: 'author' | 'title'): boolean => a[field] !== undefined && a[field] === b[field];
  if (share('author') && share('title')) return true;
  return overlapOf(a, b) >= (share('author') ? REWRITTEN : COPIED);
}

/**
 * The name of each record's study, by the record's ID. `named` has the names that earlier evidence gave, by its source,
 * and a study keeps such a name even if that source is no longer among the records.
 */
export function studiesOf(records: readonly SourceRecord[], named: ReadonlyMap<string, string>): Map<string, string> {
  let studies: Report[][] = [];
  for (const report of records.map(reportOf)) {
    const joined = studies.filter((study) => study.some((other) => areOneStudy(report, other)));
    studies = [...studies.filter((study) => !joined.includes(study)), [...joined.flat(), report]];
  }
  return new Map(
    studies.flatMap((reports) => {
      const names = reports.flatMap((report) => report.names);
      const earlier = [...named].find(
        ([source, study]) => names.includes(withoutVersion(source)) || names.includes(study),
      );
      return reports.map(({ id }) => [id, earlier?.[1] ?? names[0] ?? id] as const);
    }),
  );
}
