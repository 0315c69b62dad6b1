import type { SourceRecord } from '../sources/record.js';
import { RECORDS, SEARCH_LOG } from './artifacts.js';
import { resultsAt, unlessMissing } from './history.js';
import type { Job } from './job.js';
import { type Passage, passagesOf } from './text/passages.js';

/** The gathered records that may be cited. */
export async function usableRecords({ client, step }: Job): Promise<SourceRecord[]> {
  const records = await RECORDS.read(client, ...step.inputs);
  if (!records) throw new Error('No input of this step has a list of records. Make it depend on a gather step.');
  return records.filter(({ retracted }) => !retracted);
}

async function recordsIn({ client }: Job, chain_id: string): Promise<SourceRecord[]> {
  const chain = await unlessMissing(client.getChain(chain_id));
  // If the old text is gone, the check against the pool still keeps a passage from being reported twice.
  return (chain && (await RECORDS.read(client, ...resultsAt(chain, 'gather')).catch(() => undefined))) ?? [];
}

/** The records' passages. For an edited document, only those that the version read earlier did not have. */
export async function unreadPassages(job: Job, records: readonly SourceRecord[]): Promise<Passage[]> {
  const listed = (await SEARCH_LOG.read(job.client, ...job.step.inputs))?.records ?? [];
  const read = new Map<string, Set<string>>();
  for (const chain_id of new Set(listed.flatMap(({ lastReadIn }) => lastReadIn ?? []))) {
    for (const old of await recordsIn(job, chain_id)) {
      if (!listed.some(({ id, lastReadIn }) => id === old.id && lastReadIn === chain_id)) continue;
      read.set(old.id, new Set(passagesOf(old).map(({ text }) => text)));
    }
  }
  return records.flatMap((record) => passagesOf(record).filter(({ text }) => !read.get(record.id)?.has(text)));
}
