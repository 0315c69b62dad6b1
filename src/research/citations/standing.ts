/** Looks again at works that were cited earlier, for the gather step and for the leader that checks it. */

import type { SourceName } from '../../mission-kinds/research.js';
import type { Citation, Recheck } from '../../rules/knowledge/citations.js';
import { NO_TEXT } from '../sources/files/content.js';
import { fileIdOf, formatOf } from '../sources/files/formats.js';
import { kindOf } from '../sources/ids.js';
import type { Library } from '../sources/library.js';
import { mergeCopies } from '../sources/merge.js';
import type { SourceRecord } from '../sources/record.js';
import { citedId } from './extract.js';
import { Lookups } from './lookups.js';
import { holdsQuotation, placeOf } from './places.js';

type Found = SourceRecord | 'deleted' | 'emptied';

/** By canonical ID. A work is left out if nothing can be said of it just now. */
export type Works = ReadonlyMap<string, Found>;

export const isFileId = (id: string): boolean => kindOf(id) === 'file';

/** `file:my` is in no folder, but that says nothing of a text that cites `file:my notes.md`. */
const namesDocument = (id: string): boolean => isFileId(id) && formatOf(fileIdOf(id)) !== undefined;

async function filesNow(library: Library, ids: readonly string[], signal: AbortSignal): Promise<[string, Found][]> {
  if (ids.length === 0) return [];
  const faults = new Map<string, string>();
  // The whole folder may be out of reach, which says nothing of its files.
  const records = await library.ask('files', ids, signal, ({ id, reason }) => faults.set(id, reason)).catch(() => {});
  if (!records) return [];
  return ids.flatMap((id, at): [string, Found][] => {
    const fault = faults.get(id);
    if (fault === undefined) return [[id, records[at] ?? 'deleted']];
    return Object.values(NO_TEXT).includes(fault) ? [[id, 'emptied']] : [];
  });
}

/** Every service is asked, since one may know of a retraction before the others. */
async function papersNow(
  library: Library,
  ids: readonly string[],
  allowed: readonly SourceName[],
  signal: AbortSignal,
): Promise<[string, Found][]> {
  const lookups = new Lookups(library, allowed, new Map(), signal, { isAfresh: true });
  await lookups.resolve(ids, () => false);
  return ids.flatMap((id): [string, Found][] => {
    const { copies, down } = lookups.stateOf(id);
    const [copy, ...others] = copies;
    const record = copy && mergeCopies([copy, ...others]);
    return record && (record.retracted || down.size === 0) ? [[id, record]] : [];
  });
}

/** Never rejects. When `signal` aborts, every source that is still to answer counts as down. */
export async function lookAgain(
  library: Library,
  ids: readonly string[],
  allowed: readonly SourceName[],
  signal: AbortSignal,
): Promise<Works> {
  const found = await Promise.all([
    filesNow(library, allowed.includes('files') ? ids.filter(namesDocument) : [], signal),
    papersNow(
      library,
      ids.filter((id) => !isFileId(id)),
      allowed,
      signal,
    ),
  ]);
  return new Map(found.flat());
}

/** A paper's quotation is not compared again, since services differ in the abstract that they give. */
export function standingOf({ id, quote }: Citation, works: Works): Recheck | undefined {
  const found = works.get(citedId(id) ?? id);
  if (found === undefined) return undefined;
  if (typeof found === 'string') return { id, quote, standing: found === 'deleted' ? 'deleted' : 'changed' };
  if (found.retracted) return { id, quote, standing: 'retracted' };
  if (!quote?.trim() || !isFileId(found.id)) return { id, quote, standing: 'stands' };
  return holdsQuotation(found, quote)
    ? { id, quote, standing: 'stands', place: placeOf(found, quote) }
    : { id, quote, standing: 'changed' };
}
