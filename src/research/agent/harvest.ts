/** One cycle's worth of unseen records from one source. */
import type { SourceName } from '../../rules/research/policy.js';
import type { Library } from '../sources/library.js';
import type { Skipped, SourceRecord } from '../sources/record.js';
import type { Cursor } from './artifacts.js';
import type { Seen } from './seen.js';

const RECORDS_PER_SOURCE = 50;
const RECORDS_PER_QUERY = { fewest: 5, most: 25 };
/** A service that ranks by relevance matches almost everything, and is past the point long before this. */
const DEEPEST = 500;
/** A record can take this long to show in a service's search, under a date that has passed by then. */
const OVERLAP_MS = 14 * 24 * 3_600_000;
/** Keeps the records of a cycle within the size of one artifact. */
const DOCUMENT_CHARS = 10_000_000;

export interface Order {
  readonly library: Library;
  readonly queries: readonly string[];
  /** Nothing older is wanted. */
  readonly floor?: number;
  readonly cursors: readonly Cursor[];
  readonly seen: Seen;
  readonly signal: AbortSignal;
}

export interface Harvest {
  readonly source: SourceName;
  readonly records: SourceRecord[];
  /** Only those that have moved. */
  readonly cursors: Cursor[];
  readonly notes: string[];
  readonly skipped: Skipped[];
  isDown: boolean;
  hasBacklog: boolean;
}

/** A folder is searched whole each time, since a hash tells what has changed better than a date does. */
async function fromFolder(harvest: Harvest, { library, queries, floor, seen, signal }: Order): Promise<void> {
  const request = { queries, since: { files: floor }, limit: Number.MAX_SAFE_INTEGER, signal };
  const { records, sources } = await library.gather({ ...request, sources: ['files'] });
  const { status, error, skipped = [] } = sources[0] ?? {};
  const unseen = records.filter((record) => !seen.has(record));
  let chars = 0;
  for (const record of unseen.slice(0, RECORDS_PER_SOURCE)) {
    chars += record.text?.length ?? 0;
    if (chars > DOCUMENT_CHARS && harvest.records.length > 0) break;
    harvest.records.push(record);
  }
  harvest.isDown = status !== 'ok';
  harvest.hasBacklog = unseen.length > harvest.records.length;
  harvest.notes.push(...(error ? [error] : []));
  harvest.skipped.push(...skipped);
}

type Window = NonNullable<Cursor['backlog']>;

/** Takes a query's share of what is unseen in a window. It returns what is left of the window, or why it failed. */
async function readOn(harvest: Harvest, order: Order, query: string, { since, depth }: Window) {
  const { library, queries, seen, signal } = order;
  const { source } = harvest;
  const { fewest, most } = RECORDS_PER_QUERY;
  const share = Math.min(most, Math.max(fewest, Math.floor(RECORDS_PER_SOURCE / queries.length)));
  const isTaken = ({ id }: SourceRecord): boolean => harvest.records.some((taken) => taken.id === id);

  for (let limit = Math.min(DEEPEST, depth + share + 1); ; limit = Math.min(DEEPEST, 4 * limit)) {
    const request = { sources: [source], queries: [query], since: { [source]: since }, limit, signal };
    const {
      records,
      sources: [outcome],
    } = await library.gather(request);
    if (outcome?.status !== 'ok') return { error: outcome?.error ?? `${source} did not answer.` };
    const unseen = records.filter((record) => !seen.has(record) && !isTaken(record));
    const next = unseen[share];
    const mayHaveMore = !next && outcome.count >= limit;
    if (mayHaveMore && limit < DEEPEST) continue;

    if (mayHaveMore) harvest.notes.push(`Only the best ${DEEPEST} matches for "${query}" are read.`);
    harvest.records.push(...unseen.slice(0, share));
    return { left: next && { since, depth: records.indexOf(next) } };
  }
}

/** What is new comes first, so that a long backlog never keeps it waiting. */
async function fromService(harvest: Harvest, order: Order): Promise<void> {
  const { source } = harvest;
  for (const query of order.queries) {
    const { fetchedAt: last, backlog } =
      order.cursors.find((one) => one.source === source && one.query === query) ?? {};
    const fetchedAt = Date.now();
    // Another agent's clock may have been ahead.
    const since = last === undefined ? order.floor : Math.max(order.floor ?? 0, Math.min(last, fetchedAt) - OVERLAP_MS);
    const news = await readOn(harvest, order, query, { since, depth: 0 });
    const older = backlog && news.error === undefined ? await readOn(harvest, order, query, backlog) : undefined;

    const error = news.error ?? older?.error;
    if (error === undefined) {
      const left = older?.left ?? news.left;
      harvest.cursors.push({ source, query, fetchedAt, backlog: left });
      harvest.hasBacklog ||= left !== undefined;
      continue;
    }
    harvest.notes.push(error);
    // The library names the query when that alone was refused.
    harvest.isDown = !error.startsWith(`For ${JSON.stringify(query)}`);
    if (harvest.isDown) return;
  }
  harvest.isDown = harvest.cursors.length === 0;
}

export async function harvestFrom(source: SourceName, order: Order): Promise<Harvest> {
  const harvest: Harvest = {
    source,
    records: [],
    cursors: [],
    notes: [],
    skipped: [],
    isDown: false,
    hasBacklog: false,
  };
  await (source === 'files' ? fromFolder : fromService)(harvest, order);
  return harvest;
}
