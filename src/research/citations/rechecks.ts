/** The leader's own look at the citations that a result says have changed. */

import type { SourceName } from '../../mission-kinds/research.js';
import type { CheckedCitation, Recheck } from '../../rules/knowledge/citations.js';
import { pacedMap } from '../sources/files/pacer.js';
import type { Library } from '../sources/library.js';
import { withinDeadline } from './checker.js';
import { citedId } from './extract.js';
import { isFileId, lookAgain, standingOf } from './standing.js';

const STATUSES = { stands: 'verified', retracted: 'retracted', deleted: 'not_found', changed: 'mismatched' } as const;

export interface RecheckRequest {
  readonly asked: readonly Recheck[];
  readonly sources: readonly SourceName[];
  /** A leader with no folder takes the gather step's word on files, as it does for their text. */
  readonly isGathering: boolean;
}

/** What the agent claimed does not count. One that cannot be looked up is left out, and a later cycle asks again. */
export async function checkRechecks(
  library: Library,
  { asked, sources, isGathering }: RecheckRequest,
  signal: AbortSignal,
): Promise<CheckedCitation[]> {
  const ids = [...new Set(asked.flatMap(({ id }) => citedId(id) ?? []))];
  const works = await withinDeadline(signal, (deadline) => lookAgain(library, ids, sources, deadline));
  const takesWordOnFiles = isGathering && sources.includes('files') && !library.hasFiles;
  const check = (claimed: Recheck): CheckedCitation[] => {
    const { id } = claimed;
    if (takesWordOnFiles && isFileId(citedId(id) ?? id)) return [{ id, status: 'unchecked', recheck: claimed }];
    const recheck = standingOf(claimed, works);
    return recheck ? [{ id, status: STATUSES[recheck.standing], recheck }] : [];
  };
  return (await pacedMap(asked, check, signal)).flat();
}
