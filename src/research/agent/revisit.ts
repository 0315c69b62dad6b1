/** Looks again at what a mission cites, whether or not a search still returns it. */

import { isDeepStrictEqual } from 'node:util';
import type { SourceName } from '../../mission-kinds/research.js';
import type { Citation, Recheck } from '../../rules/knowledge/citations.js';
import { citationKey, MAX_RECHECKS, recheckOf } from '../../rules/knowledge/rechecks.js';
import { saysRetracted } from '../citations/claims.js';
import { citedId, extractIds } from '../citations/extract.js';
import { isFileId, lookAgain, standingOf, type Works } from '../citations/standing.js';
import { pacedMap } from '../sources/files/pacer.js';
import { idsOf, type SourceRecord } from '../sources/record.js';
import { cardsOf } from './history.js';
import { hypothesesOf, type Job } from './job.js';
import { inTurn } from './queries.js';
import type { Seen } from './seen.js';

/** A mission that cites more takes them in turn. Crossref takes a request for each paper. */
const PAPERS_PER_CYCLE = 50;
const FILES_PER_CYCLE = 1_000;

export interface Revisited {
  /** Only what differs from the mission's checkpoint. */
  readonly rechecks: Recheck[];
  /** The works that were looked at, as they are now. */
  readonly records: SourceRecord[];
}

const namedIn = (text: string): Citation[] => extractIds(text).map((id) => ({ id }));

/** Oldest first, so that new citations do not change the turns of the others. */
async function citationsOf(job: Job): Promise<Citation[]> {
  const cards = (await cardsOf(job.client, job.mission)).filter(({ retracted }) => !retracted).reverse();
  const cited = [
    ...cards.flatMap(({ citations = [], content }) => {
      const quotes = citations.flatMap(({ quote }) => quote ?? []);
      // A finding about a retraction is not undone by that retraction.
      if (saysRetracted(quotes.reduce((left, quote) => left.replaceAll(quote, ' '), content))) {
        return citations.filter(({ id }) => isFileId(citedId(id) ?? id));
      }
      return citations.length > 0 ? citations : namedIn(content);
    }),
    ...hypothesesOf(job)
      .flatMap(({ evidence }) => evidence)
      .flatMap(({ source, quote, text }) => (source === undefined ? namedIn(text) : [{ id: source, quote }])),
  ];
  return [...new Map(cited.map((citation) => [citationKey(citation), citation])).values()];
}

function isNews({ id, standing, place }: Recheck, known: Recheck | undefined, works: Works, seen: Seen): boolean {
  if (known) return known.standing !== standing || !isDeepStrictEqual(known.place, place);
  if (standing !== 'stands') return true;
  const record = works.get(citedId(id) ?? id);
  return place !== undefined && typeof record === 'object' && !seen.has(record);
}

/** A cited work among `fresh` has changed, so it does not wait for its turn. `sources` are those that are up. */
export async function revisit(
  job: Job,
  sources: readonly SourceName[],
  fresh: readonly SourceRecord[],
  seen: Seen,
): Promise<Revisited> {
  const { library, policy, step, context } = job;
  if (!policy.extractCitations) return { rechecks: [], records: [] };
  const citations = await citationsOf(job);
  const ids = [...new Set(citations.flatMap(({ id }) => citedId(id) ?? []))];
  const changed = new Set(fresh.flatMap(idsOf));
  const papers = ids.filter((id) => !isFileId(id));
  const due = new Set([
    ...ids.filter((id) => changed.has(id)),
    ...inTurn(papers, PAPERS_PER_CYCLE, step.cycle ?? 1),
    ...inTurn(ids.filter(isFileId), FILES_PER_CYCLE, step.cycle ?? 1),
  ]);
  const works = await lookAgain(library, [...due], sources, context.signal);
  context.signal.throwIfAborted();
  const rechecks = (await pacedMap(citations, (citation) => standingOf(citation, works) ?? [], context.signal))
    .flat()
    .filter((found) => isNews(found, recheckOf(found, step.checkpoint?.rechecks), works, seen));
  return {
    rechecks: rechecks.slice(0, MAX_RECHECKS),
    records: [...works.values()].filter((found) => typeof found === 'object'),
  };
}
