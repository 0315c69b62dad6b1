/** The gather stage: search the mission's sources for what it has not read, and look again at what it cites. */

import type { StepResult } from '../../operations/shapes.js';
import { counted } from '../../protocol/counted.js';
import type { Recheck } from '../../rules/knowledge/citations.js';
import { withdrawalIn } from '../../rules/knowledge/rechecks.js';
import { isFileId } from '../citations/standing.js';
import { formatOf } from '../sources/files/formats.js';
import { mergeRecords } from '../sources/merge.js';
import { progressLog } from '../sources/progress-log.js';
import { idsOf, type Skipped } from '../sources/record.js';
import { researchTemplateOf } from '../templates.js';
import { CURSORS, type Cursor, RECORDS, SEARCH_LOG, SEEN, type SearchLog, WEIGHED } from './artifacts.js';
import { type Fetched, fetchUnread, withinChars, wordsFor } from './fetch-unread.js';
import type { Job } from './job.js';
import { lastProgress } from './progress.js';
import { queriesOf } from './queries.js';
import { reread } from './reread.js';
import { revisit } from './revisit.js';
import { Seen } from './seen.js';

/** Queries change with the frontier, so old cursors are dropped. A query with no cursor starts from the beginning. */
const MOST_CURSORS = 200;
const MOST_SKIPPED = 1_000;

function floorOf({ policy, mission }: Job): number | undefined {
  const looksBackMs = researchTemplateOf(mission.template)?.looksBackMs;
  return policy.since ?? (looksBackMs === undefined ? undefined : Math.max(0, mission.createdAt - looksBackMs));
}

function movedOn(before: readonly Cursor[], moved: readonly Cursor[]): Cursor[] {
  const stayed = before.filter(
    (old) => !moved.some(({ source, query }) => source === old.source && query === old.query),
  );
  return [...stayed, ...moved].slice(-MOST_CURSORS);
}

function stateOf({ source, isDown, notes, records }: Fetched): string {
  return `${source}: ${isDown ? `down. ${notes.join(' ')}` : `${records.length} new.`}`;
}

/** Files that could not be read come before those of a kind that is never read, of which a folder may hold thousands. */
function skippedIn(fetches: readonly Fetched[]): Pick<SearchLog, 'skipped' | 'moreSkipped'> {
  const isDocument = ({ id }: Skipped): number => Number(id.endsWith('/') || formatOf(id) !== undefined);
  const all = fetches.flatMap(({ skipped }) => skipped);
  if (all.length <= MOST_SKIPPED) return { skipped: all };
  const skipped = all.sort((a, b) => isDocument(b) - isDocument(a)).slice(0, MOST_SKIPPED);
  return { skipped, moreSkipped: all.length - MOST_SKIPPED };
}

function linesOn(rechecks: readonly Recheck[], rereadCount: number): string[] {
  const gone = rechecks.filter(withdrawalIn).length;
  return [
    ...(gone > 0 ? [`Found ${counted(gone, 'citation')} whose source was retracted, changed or deleted.`] : []),
    ...(rereadCount > 0 ? [`Passed on ${counted(rereadCount, 'earlier record')} to be read again.`] : []),
  ];
}

export async function gather(job: Job): Promise<StepResult> {
  const { library, policy, step, context } = job;
  const progress = await lastProgress(job);
  const seen = new Seen(progress.seen);
  const queries = queriesOf(job);
  const floor = floorOf(job);
  const wanted = {
    library,
    floor,
    cursors: progress.cursors,
    seen,
    signal: context.signal,
    onProgress: progressLog((text) => context.log(text)),
  };
  const fetches = await Promise.all(
    policy.sources.map((source) =>
      fetchUnread(source, { ...wanted, queries: queries.map((one) => wordsFor(source, one)) }),
    ),
  );
  const states = fetches.map(stateOf).join('\n');
  const up = fetches.flatMap(({ source, isDown }) => (isDown ? [] : source));
  if (up.length === 0) return { status: 'failed', memo: `Every source is down.\n${states}` };

  const searched = fetches.flatMap((fetched) => fetched.records);
  const revisited = await revisit(job, up, searched, seen);
  const edited = withinChars(revisited.records.filter((record) => isFileId(record.id) && !seen.has(record)));
  const fresh = mergeRecords([...searched, ...edited]);
  const again = await reread(job, { progress, revisited, sources: up, floor });
  const freshIds = new Set(fresh.flatMap(idsOf));
  const earlier = again.records.filter((record) => !idsOf(record).some((id) => freshIds.has(id)));

  const isOnlyFiles = policy.sources.every((source) => source === 'files');
  const log = SEARCH_LOG.write({
    queries: queries.map(({ query, question, from }) => ({ query: isOnlyFiles ? question : query, from })),
    since: floor,
    sources: fetches.map(({ source, isDown, notes, hasBacklog }) => ({
      source,
      state: isDown ? 'down' : 'ok',
      note: [...new Set(notes)].join(' ') || undefined,
      newRecords: fresh.filter(({ sources }) => sources.includes(source)).length,
      hasBacklog: hasBacklog || again.hasBacklog,
    })),
    records: fresh.map((record) => {
      const { id, title, retracted } = record;
      return { id, title, retracted, lastReadIn: seen.lastReadIn(record) };
    }),
    reread: again.records.length > 0 ? again.records.map(({ id, title }) => ({ id, title })) : undefined,
    ...skippedIn(fetches),
  });
  for (const record of fresh) seen.add(record, step.chain_id);
  const cursors = movedOn(
    progress.cursors,
    fetches.flatMap((fetched) => fetched.cursors),
  );
  const { rechecks } = revisited;
  return {
    memo: [`Gathered ${counted(fresh.length, 'new record')}.`, states, ...linesOn(rechecks, earlier.length)].join('\n'),
    ...(rechecks.length > 0 && { rechecks }),
    artifacts: [
      RECORDS.write([...fresh, ...earlier]),
      log,
      CURSORS.write(cursors),
      SEEN.write(seen.list()),
      WEIGHED.write(again.weighed),
    ],
  };
}
