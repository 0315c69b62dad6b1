/** Checks a result's citations and quotations, for the leader and for the built-in reviewers alike. */

import type { ResearchPolicy } from '../../mission-kinds/research.js';
import { systemClock } from '../../node/adapters/clock.js';
import type { StepInput } from '../../operations/shapes.js';
import { counted } from '../../protocol/counted.js';
import type { CheckedCitation } from '../../rules/knowledge/citations.js';
import type { Findings } from '../../rules/knowledge/findings.js';
import { pacedMap } from '../sources/files/pacer.js';
import type { Library } from '../sources/library.js';
import { type Claim, claimsOf } from './claims.js';
import { gatheredRecords } from './gathered.js';
import { type CitationReport, Judge } from './judge.js';
import { Lookups } from './lookups.js';

/** A worker is waiting for the answer, so a source that takes longer counts as down. */
export const LOOKUP_DEADLINE_MS = 45_000;
const MAX_PROBLEMS = 20;

export interface CitationRequest {
  readonly policy: ResearchPolicy;
  readonly findings: Findings;
  /** What the step was given, which may include gathered records. Other agents wrote it. */
  readonly inputs: readonly StepInput[];
}

/** One entry for each card and work. Evidence has no card, so several pieces can share an entry. */
function distinct(citations: readonly CheckedCitation[]): CheckedCitation[] {
  const entries = new Map<string, CheckedCitation>();
  for (const cited of citations) {
    const key = `${cited.card} ${cited.id}`;
    const places = [...(entries.get(key)?.places ?? []), ...(cited.places ?? [])];
    entries.set(key, places.length > 0 ? { ...cited, places } : cited);
  }
  return [...entries.values()];
}

/** Runs lookups with a signal that aborts at the deadline too. It rejects only if `signal` aborts. */
export async function withinDeadline<Result>(
  signal: AbortSignal,
  look: (deadline: AbortSignal) => Promise<Result>,
): Promise<Result> {
  signal.throwIfAborted();
  const deadline = new AbortController();
  const giveUp = (): void => deadline.abort();
  const cancelDeadline = systemClock.after(LOOKUP_DEADLINE_MS, giveUp);
  signal.addEventListener('abort', giveUp);
  try {
    const result = await look(deadline.signal);
    signal.throwIfAborted();
    return result;
  } finally {
    cancelDeadline();
    signal.removeEventListener('abort', giveUp);
  }
}

function combined(reports: CitationReport[]): CitationReport {
  const citations = reports.flatMap((report) => report.citations);
  const problems = reports.flatMap((report) => report.problems);
  const more = problems.length - MAX_PROBLEMS;
  return {
    citations: distinct(citations),
    problems: more > 0 ? [...problems.slice(0, MAX_PROBLEMS), `And ${counted(more, 'more problem')}.`] : problems,
  };
}

function lookUp(claims: Claim[], lookups: Lookups, judge: Judge): Promise<void> {
  const uses = new Map<string, (() => boolean)[]>();
  for (const claim of claims) {
    for (const cited of claim.cited.filter(({ isId }) => isId)) {
      uses.set(cited.id, [...(uses.get(cited.id) ?? []), () => judge.isConfirmed(claim, cited)]);
    }
  }
  return lookups.resolve([...uses.keys()], (id) => uses.get(id)?.every((isConfirmed) => isConfirmed()) ?? true);
}

/** Ends in bounded time. A source that is down leaves its citations unchecked, and does not make this reject. */
export async function checkCitations(
  library: Library,
  request: CitationRequest,
  signal: AbortSignal,
): Promise<CitationReport> {
  const { sources, extractCitations } = request.policy;
  const claims = claimsOf(request.findings);
  const gathered = gatheredRecords(request.inputs, sources);
  return withinDeadline(signal, async (deadline) => {
    const lookups = new Lookups(library, sources, gathered, deadline);
    const judge = new Judge(sources, gathered, lookups);
    if (!extractCitations) return combined(claims.map((claim) => judge.sourcesOnly(claim)));
    await lookUp(claims, lookups, judge);
    const citedInResult = claims.flatMap(({ cited }) => cited);
    // Each quotation is sought in a whole document, and a result may have thousands.
    return combined(await pacedMap(claims, (claim) => judge.inFull(claim, citedInResult), signal));
  });
}
