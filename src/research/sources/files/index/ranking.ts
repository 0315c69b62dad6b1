/** Ranks a folder's records, each by its best section and its best chunk. */
import { bestFirst } from '../../../../search/best-first.js';
import { fused } from '../../../../search/fusion.js';
import { changedAt } from '../listing.js';
import type { Catalogue, Entry } from './catalogue.js';
import type { Nearness } from './vector-index.js';

export interface Hit {
  readonly fileId: string;
  /** Which of the file's records. */
  readonly position: number;
  readonly words: number;
  readonly similarity: number;
}

/** Best first. Ties go by ID, so the order does not depend on when each file was indexed. */
export function ranked({ entries, words }: Catalogue, query: string, since?: Date, nearness?: Nearness): Iterable<Hit> {
  const { scores } = words.search(query);
  const candidates: Hit[] = [];
  let slot = 0;
  for (const { id, stamp, records } of entries) {
    const isRecent = !since || changedAt(stamp) >= since.getTime();
    for (let position = 0; position < records.length; position++) {
      const record = records[position] as Entry['records'][number];
      let best = 0;
      let similarity = -1;
      for (const end = slot + record[0]; slot < end; slot++) best = Math.max(best, scores[slot] as number);
      if (!isRecent || (best === 0 && !nearness)) continue;
      for (let at = 1; nearness && at < record.length; at++) {
        similarity = Math.max(similarity, nearness.to(record[at] as number));
      }
      candidates.push({ fileId: id, position, words: best, similarity });
    }
  }
  const byId = (a: Hit, b: Hit): number =>
    a.fileId === b.fileId ? a.position - b.position : a.fileId < b.fileId ? -1 : 1;
  if (nearness) return fused(candidates.sort(byId), nearness.unrelated);
  return bestFirst(candidates, (hit) => hit.words, byId);
}
