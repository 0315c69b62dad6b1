/** Fetches the records that a mission has not yet read from one source, up to one cycle's limit. */
import type { SourceName } from '../../mission-kinds/research.js';
import type { Library } from '../sources/library.js';
import type { IndexProgress, Skipped, SourceRecord } from '../sources/record.js';
import type { Cursor } from './artifacts.js';
import type { Query } from './queries.js';
import type { Seen } from './seen.js';

const RECORDS_PER_SOURCE = 50;
const RECORDS_PER_QUERY = { fewest: 5, most: 25 };
/**
 * The most results read for a query. A service that ranks by relevance matches almost everything, and its results stop
 * being relevant long before this.
 */
const MAX_DEPTH = 500;
/** Each search overlaps the last by this much, because a service may index a record well after the date on it. */
const OVERLAP_MS = 14 * 24 * 3_600_000;
/** Keeps the records of a cycle within the size of one artifact. */
export const DOCUMENT_CHARS = 10_000_000;

export interface FetchRequest {
  readonly library: Library;
  readonly queries: readonly string[];
  /** Records older than this time are left out. */
  readonly floor?: number;
  readonly cursors: readonly Cursor[];
  readonly seen: Seen;
  readonly signal: AbortSignal;
  readonly onProgress: (progress: IndexProgress) => void;
}

export interface Fetched {
  readonly source: SourceName;
  readonly records: SourceRecord[];
  /** Only the cursors that have advanced. */
  readonly cursors: Cursor[];
  readonly notes: string[];
  readonly skipped: Skipped[];
  isDown: boolean;
  hasBacklog: boolean;
}

export const wordsFor = (source: SourceName, { query, question }: Query): string =>
  source === 'files' ? question : query;

/** The first records, as far as their texts fit, and always at least one. */
export function withinChars(records: readonly SourceRecord[], maxChars = DOCUMENT_CHARS): SourceRecord[] {
  let chars = 0;
  return records.filter(({ text = '' }, at) => {
    chars += text.length;
    return at === 0 || chars <= maxChars;
  });
}

/** A folder's search ignores the time of the last, since a hash tells what has changed better than a date does. */
async function fromFolder(fetched: Fetched, wanted: FetchRequest): Promise<void> {
  const { library, queries, floor, seen, signal, onProgress } = wanted;
  // Each match is read from its file, so a shallow search goes first.
  for (const limit of [RECORDS_PER_SOURCE + 1, MAX_DEPTH]) {
    const request = { queries, since: { files: floor }, limit, signal, onProgress };
    const { records, sources } = await library.gather({ ...request, sources: ['files'] });
    const { status, error, skipped = [] } = sources[0] ?? {};
    const unseen = records.filter((record) => !seen.has(record));
    const mayHaveMore = unseen.length <= RECORDS_PER_SOURCE && records.length >= limit;
    if (mayHaveMore && limit < MAX_DEPTH) continue;

    if (mayHaveMore) fetched.notes.push(`Only the best ${MAX_DEPTH} matches for each query are read.`);
    fetched.records.push(...withinChars(unseen.slice(0, RECORDS_PER_SOURCE)));
    fetched.isDown = status !== 'ok';
    fetched.hasBacklog = unseen.length > fetched.records.length;
    fetched.notes.push(...(error ? [error] : []));
    fetched.skipped.push(...skipped);
    return;
  }
}

type Window = NonNullable<Cursor['backlog']>;

/** Fetches one query's share of the unread records in a time window. Returns the rest of the window, or the error. */
async function fetchWindow(fetched: Fetched, wanted: FetchRequest, query: string, { since, depth }: Window) {
  const { library, queries, seen, signal } = wanted;
  const { source } = fetched;
  const { fewest, most } = RECORDS_PER_QUERY;
  const share = Math.min(most, Math.max(fewest, Math.floor(RECORDS_PER_SOURCE / queries.length)));
  const isTaken = ({ id }: SourceRecord): boolean => fetched.records.some((taken) => taken.id === id);

  for (let limit = Math.min(MAX_DEPTH, depth + share + 1); ; limit = Math.min(MAX_DEPTH, 4 * limit)) {
    const request = { sources: [source], queries: [query], since: { [source]: since }, limit, signal };
    const {
      records,
      sources: [outcome],
    } = await library.gather(request);
    if (outcome?.status !== 'ok') return { error: outcome?.error ?? `${source} did not answer.` };
    const unseen = records.filter((record) => !seen.has(record) && !isTaken(record));
    const next = unseen[share];
    const mayHaveMore = !next && outcome.count >= limit;
    if (mayHaveMore && limit < MAX_DEPTH) continue;

    if (mayHaveMore) fetched.notes.push(`Only the best ${MAX_DEPTH} matches for "${query}" are read.`);
    fetched.records.push(...unseen.slice(0, share));
    return { left: next && { since, depth: records.indexOf(next) } };
  }
}

/** Reads new records before the backlog, so that a long backlog never delays them. */
async function fromService(fetched: Fetched, wanted: FetchRequest): Promise<void> {
  const { source } = fetched;
  for (const query of wanted.queries) {
    const { fetchedAt: last, backlog } =
      wanted.cursors.find((one) => one.source === source && one.query === query) ?? {};
    const fetchedAt = Date.now();
    // Another agent's clock may have been ahead.
    const since =
      last === undefined ? wanted.floor : Math.max(wanted.floor ?? 0, Math.min(last, fetchedAt) - OVERLAP_MS);
    const news = await fetchWindow(fetched, wanted, query, { since, depth: 0 });
    const older = backlog && news.error === undefined ? await fetchWindow(fetched, wanted, query, backlog) : undefined;

    const error = news.error ?? older?.error;
    if (error === undefined) {
      const left = older?.left ?? news.left;
      fetched.cursors.push({ source, query, fetchedAt, backlog: left });
      fetched.hasBacklog ||= left !== undefined;
      continue;
    }
    fetched.notes.push(error);
    // The library's error starts with the query if only that query was refused, and the source is still up.
    fetched.isDown = !error.startsWith(`For ${JSON.stringify(query)}`);
    if (fetched.isDown) return;
  }
  fetched.isDown = fetched.cursors.length === 0;
}

export async function fetchUnread(source: SourceName, wanted: FetchRequest): Promise<Fetched> {
  const fetched: Fetched = {
    source,
    records: [],
    cursors: [],
    notes: [],
    skipped: [],
    isDown: false,
    hasBacklog: false,
  };
  await (source === 'files' ? fromFolder : fromService)(fetched, wanted);
  return fetched;
}
