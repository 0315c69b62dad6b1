/** The gather stage: search the mission's sources, and pass on only what it has not read. */

import type { StepResult } from '../../operations/shapes.js';
import { counted } from '../../protocol/counted.js';
import { mergeRecords } from '../sources/merge.js';
import { researchTemplateOf } from '../templates.js';
import { CURSORS, type Cursor, RECORDS, SEARCH_LOG, SEEN } from './artifacts.js';
import { type Fetched, fetchUnread } from './fetch-unread.js';
import type { Job } from './job.js';
import { lastProgress } from './progress.js';
import { queriesOf } from './queries.js';
import { Seen } from './seen.js';

/** Queries change with the frontier, so old cursors are dropped. A query with no cursor starts from the beginning. */
const MOST_CURSORS = 200;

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

export async function gather(job: Job): Promise<StepResult> {
  const { library, policy, step, context } = job;
  const progress = await lastProgress(job);
  const seen = new Seen(progress.seen);
  const queries = queriesOf(job);
  const floor = floorOf(job);
  const wanted = {
    library,
    queries: queries.map(({ query }) => query),
    floor,
    cursors: progress.cursors,
    seen,
    signal: context.signal,
  };
  const fetches = await Promise.all(policy.sources.map((source) => fetchUnread(source, wanted)));
  const states = fetches.map(stateOf).join('\n');
  if (fetches.every(({ isDown }) => isDown)) return { status: 'failed', memo: `Every source is down.\n${states}` };

  const fresh = mergeRecords(fetches.flatMap((fetched) => fetched.records));
  const log = SEARCH_LOG.write({
    queries,
    since: floor,
    sources: fetches.map(({ source, isDown, notes, hasBacklog }) => ({
      source,
      state: isDown ? 'down' : 'ok',
      note: [...new Set(notes)].join(' ') || undefined,
      newRecords: fresh.filter(({ sources }) => sources.includes(source)).length,
      hasBacklog,
    })),
    records: fresh.map((record) => {
      const { id, title, retracted } = record;
      return { id, title, retracted, lastReadIn: seen.lastReadIn(record) };
    }),
    skipped: fetches.flatMap(({ skipped }) => skipped),
  });
  for (const record of fresh) seen.add(record, step.chain_id);
  const cursors = movedOn(
    progress.cursors,
    fetches.flatMap((fetched) => fetched.cursors),
  );
  return {
    memo: `Gathered ${counted(fresh.length, 'new record')}.\n${states}`,
    artifacts: [RECORDS.write(fresh), log, CURSORS.write(cursors), SEEN.write(seen.list())],
  };
}
