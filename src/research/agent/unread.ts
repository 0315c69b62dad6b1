import type { SourceRecord } from '../sources/record.js';
import { RECORDS, SEARCH_LOG } from './artifacts.js';
import { recordsIn } from './history.js';
import type { Job } from './job.js';
import { type Passage, passagesOf } from './text/passages.js';

/** The gathered records that may be cited. */
export async function usableRecords({ client, step }: Job): Promise<SourceRecord[]> {
  const records = await RECORDS.read(client, ...step.inputs);
  if (!records) throw new Error('No input of this step has a list of records. Make it depend on a gather step.');
  return records.filter(({ retracted }) => !retracted);
}

/** The records' passages. Of an edited document that is not to be reread, only those that are new in it. */
export async function unreadPassages(job: Job, records: readonly SourceRecord[]): Promise<Passage[]> {
  const { records: logged = [], reread = [] } = (await SEARCH_LOG.read(job.client, ...job.step.inputs)) ?? {};
  const listed = logged.filter(({ id }) => !reread.some((again) => again.id === id));
  const read = new Map<string, Set<string>>();
  for (const chain_id of new Set(listed.flatMap(({ lastReadIn }) => lastReadIn ?? []))) {
    // If the old text is gone, the check against the pool still keeps a passage from being reported twice.
    for (const old of await recordsIn(job.client, chain_id)) {
      if (!listed.some(({ id, lastReadIn }) => id === old.id && lastReadIn === chain_id)) continue;
      read.set(old.id, new Set(passagesOf(old).map(({ text }) => text)));
    }
  }
  return records.flatMap((record) => passagesOf(record).filter(({ text }) => !read.get(record.id)?.has(text)));
}
