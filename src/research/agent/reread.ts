/** Finds the records, among those that were read already, that a hypothesis or a changed goal has yet to be set against. */
import type { SourceName } from '../../mission-kinds/research.js';
import { hashOf } from '../../protocol/codec.js';
import type { Recheck } from '../../rules/knowledge/citations.js';
import { type Hypothesis, reweighed } from '../../rules/knowledge/hypotheses.js';
import { withRechecks } from '../../rules/knowledge/rechecks.js';
import { WordIndex } from '../../search/word-index.js';
import { citedId } from '../citations/extract.js';
import { isFileId } from '../citations/standing.js';
import { mergeRecords } from '../sources/merge.js';
import { idsOf, type SourceRecord } from '../sources/record.js';
import type { SeenList, Weighed } from './artifacts.js';
import { DOCUMENT_CHARS, withinChars, wordsFor } from './fetch-unread.js';
import { lineageOf, recordsIn } from './history.js';
import { hypothesesOf, isOpen, type Job } from './job.js';
import { judgingWriter } from './judging.js';
import { lastProgress, type Progress } from './progress.js';
import { queryFor } from './queries.js';
import type { Revisited } from './revisit.js';
import { Seen } from './seen.js';

const HYPOTHESES_PER_CYCLE = 5;
/** For each hypothesis: from each source's search, and again from the records that the room still holds. */
const RECORDS_PER_HYPOTHESIS = 20;
const SEARCH_DEPTH = 100;
const CYCLES_READ_BACK = 200;
const KEY_CHARS = 12;

export interface RereadRequest {
  readonly progress: Progress;
  readonly revisited: Revisited;
  /** Those that are up. */
  readonly sources: readonly SourceName[];
  readonly floor?: number;
}

export interface Reread {
  readonly records: SourceRecord[];
  /** As it will be once this cycle's records have been judged. */
  readonly weighed: Weighed;
  readonly hasBacklog: boolean;
}

type Subject = Pick<Hypothesis, 'id' | 'statement'>;

const keyOf = ({ id, statement }: Subject): string => hashOf(`${id} ${statement}`).slice(0, KEY_CHARS);

async function mayBeJudged(job: Job, { judging }: Progress): Promise<boolean> {
  return judging === 'done' || Boolean(judgingWriter(job) ?? (await job.meaning.judge().catch(() => undefined)));
}

/** A hypothesis that loses evidence counts as unread, since it may have more in what was passed over as a repeat. */
async function dueIn(job: Job, progress: Progress, rechecks: readonly Recheck[]) {
  const { read, judged } = progress.weighed;
  const hypotheses = hypothesesOf(job);
  const unread = hypotheses.filter((one) => !read.includes(keyOf(one)) || reweighed(one, rechecks) !== one);
  const unjudged = hypotheses.filter((one) => isOpen(one) && !unread.includes(one) && !judged.includes(keyOf(one)));
  return { unread, unjudged: unjudged.length > 0 && (await mayBeJudged(job, progress)) ? unjudged : [] };
}

/** What this mission has read, after what the missions that it began from have. */
async function readSoFar(job: Job, { seen }: Progress): Promise<SeenList> {
  const [, ...forerunners] = await lineageOf(job.client, job.mission);
  const earlier = await Promise.all(forerunners.reverse().map((mission) => lastProgress(job, mission)));
  return [...earlier.flatMap((progress) => progress.seen), ...seen];
}

/** A file is left out, since the folder has its present text. */
async function papersKept({ client, policy }: Job, read: SeenList): Promise<SourceRecord[]> {
  const services: SourceName[] = policy.sources.filter((name) => name !== 'files');
  if (services.length === 0) return [];
  const papers: SourceRecord[] = [];
  for (const { chain_id } of read.slice(-CYCLES_READ_BACK)) {
    const records = await recordsIn(client, chain_id);
    papers.push(...records.filter(({ sources }) => sources.some((name) => services.includes(name))));
  }
  return papers;
}

function searchOver(records: readonly SourceRecord[]): (query: string) => SourceRecord[] {
  const index = new WordIndex();
  for (const { title, abstract, text = abstract } of records) index.add([[`${title}\n${text}`, 1]]);
  return (query) => {
    const { slots, scores } = index.search(query);
    return slots.toSorted((a, b) => (scores[b] ?? 0) - (scores[a] ?? 0)).flatMap((slot) => records[slot] ?? []);
  };
}

/** Each source's best matches, which also brings back the records of pruned cycles. Undefined for one that is down. */
function searchSources({ library, context }: Job, hypothesis: Subject, { sources, floor }: RereadRequest) {
  return Promise.all(
    sources.map(async (source) => {
      const query = wordsFor(source, queryFor(hypothesis));
      if (query === '') return [];
      const request = { queries: [query], since: { [source]: floor }, limit: SEARCH_DEPTH, signal: context.signal };
      const found = await library.gather({ ...request, sources: [source] });
      return found.sources[0]?.status === 'ok' ? found.records : undefined;
    }),
  );
}

/** The records for each hypothesis whose turn it is, and whether every source could be searched for it. */
async function recordsFor(job: Job, due: readonly Subject[], request: RereadRequest) {
  const read = due.length > 0 ? await readSoFar(job, request.progress) : [];
  if (read.length === 0) return due.map((hypothesis) => ({ hypothesis, records: [], isWhole: true }));

  const { rechecks, records: cited } = request.revisited;
  const seen = new Seen(read);
  const retracted = new Set(
    withRechecks(job.step.checkpoint?.rechecks ?? [], rechecks).flatMap(({ id, standing }) =>
      standing === 'retracted' ? (citedId(id) ?? id) : [],
    ),
  );
  const isWanted = (record: SourceRecord): boolean =>
    seen.lastReadIn(record) !== undefined && !record.retracted && !idsOf(record).some((id) => retracted.has(id));
  const searchKept = searchOver(mergeRecords([...(await papersKept(job, read)), ...cited]));
  const found = [];
  for (const hypothesis of due.slice(0, HYPOTHESES_PER_CYCLE)) {
    const searches = await searchSources(job, hypothesis, request);
    const best = [...searches, searchKept(hypothesis.statement)].flatMap((records = []) =>
      records.filter(isWanted).slice(0, RECORDS_PER_HYPOTHESIS),
    );
    found.push({
      hypothesis,
      records: withinChars(mergeRecords(best), DOCUMENT_CHARS / HYPOTHESES_PER_CYCLE),
      isWhole: !searches.includes(undefined),
    });
  }
  return found;
}

/** A file that has lost a quotation may have other passages that were passed over for that one. */
function filesThatLostQuotations({ rechecks, records }: Revisited): SourceRecord[] {
  const changed = new Set(rechecks.flatMap(({ id, standing }) => (standing === 'changed' ? (citedId(id) ?? id) : [])));
  return withinChars(records.filter(({ id }) => isFileId(id) && changed.has(id)));
}

export async function reread(job: Job, request: RereadRequest): Promise<Reread> {
  const { progress, revisited } = request;
  const { unread, unjudged } = await dueIn(job, progress, revisited.rechecks);
  const goal = { id: 'goal', statement: job.step.goal };
  const lastGoal = progress.weighed.goal ?? keyOf(goal);
  const newGoal = lastGoal === keyOf(goal) ? [] : [goal];
  const due = [...newGoal, ...unread, ...unjudged];
  const found = await recordsFor(job, due, request);
  const done = found.flatMap(({ hypothesis, isWhole }) => (isWhole ? hypothesis : []));
  const keysAfter = (before: readonly string[]): string[] =>
    hypothesesOf(job)
      .filter((one) => done.includes(one) || (before.includes(keyOf(one)) && !unread.includes(one)))
      .map(keyOf);
  return {
    records: mergeRecords([...filesThatLostQuotations(revisited), ...found.flatMap(({ records }) => records)]),
    weighed: {
      read: keysAfter(progress.weighed.read),
      judged: keysAfter(progress.weighed.judged),
      goal: done.includes(goal) ? keyOf(goal) : lastGoal,
    },
    // A judge that keeps failing must not keep the mission from its goal.
    hasBacklog: (progress.judging === 'missed' ? [...newGoal, ...unread] : due).some((one) => !done.includes(one)),
  };
}
