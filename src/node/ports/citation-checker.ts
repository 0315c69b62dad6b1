/** The port through which a leader checks a research finding against its sources, before any reviewer sees it. */
import type { StepInput } from '../../operations/shapes.js';
import type { Findings } from '../../rules/knowledge/findings.js';
import type { CheckedCitation } from '../../rules/research/citations.js';
import type { ResearchPolicy, SourceName } from '../../rules/research/policy.js';

export interface CitationRequest {
  readonly policy: ResearchPolicy;
  readonly findings: Findings;
  /** What the step was given, which may include gathered records. Other agents wrote it. */
  readonly inputs: readonly StepInput[];
}

export interface CitationReport {
  readonly citations: CheckedCitation[];
  /** Each names a finding and what is wrong with it. Any at all sends the result back. */
  readonly problems: string[];
}

export interface CitationChecker {
  /** What a mission searches if its policy names no sources. */
  readonly defaultSources: readonly SourceName[];
  /** It ends in bounded time. A source that is down makes its citations unchecked, and does not reject. */
  check(request: CitationRequest, signal: AbortSignal): Promise<CitationReport>;
}
