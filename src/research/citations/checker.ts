/** Checks a result's citations and quotations, for the leader and for the built-in reviewers alike. */

import type { ResearchPolicy } from '../../mission-kinds/research.js';
import { systemClock } from '../../node/adapters/clock.js';
import type { StepInput } from '../../operations/shapes.js';
import { counted } from '../../protocol/counted.js';
import type { Findings } from '../../rules/knowledge/findings.js';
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

function combined(reports: CitationReport[]): CitationReport {
  const citations = reports.flatMap((report) => report.citations);
  const problems = reports.flatMap((report) => report.problems);
  const more = problems.length - MAX_PROBLEMS;
  return {
    citations: [...new Map(citations.map((cited) => [`${cited.card} ${cited.id}`, cited])).values()],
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
  signal.throwIfAborted();
  const { sources, extractCitations } = request.policy;
  const claims = claimsOf(request.findings);
  const gathered = gatheredRecords(request.inputs, sources);
  const deadline = new AbortController();
  const lookups = new Lookups(library, sources, gathered, deadline.signal);
  const judge = new Judge(sources, gathered, lookups);
  if (!extractCitations) return combined(claims.map((claim) => judge.sourcesOnly(claim)));

  const giveUp = (): void => deadline.abort();
  const cancelDeadline = systemClock.after(LOOKUP_DEADLINE_MS, giveUp);
  signal.addEventListener('abort', giveUp);
  try {
    await lookUp(claims, lookups, judge);
  } finally {
    cancelDeadline();
    signal.removeEventListener('abort', giveUp);
  }
  signal.throwIfAborted();
  const citedInResult = claims.flatMap(({ cited }) => cited);
  return combined(claims.map((claim) => judge.inFull(claim, citedInResult)));
}
