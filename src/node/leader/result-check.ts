/**
 * A research mission's leader checks each result's findings itself, so that nothing invented enters the pool however
 * careless or friendly the reviewers are. A result that fails is refused, which its worker reports as a failed attempt.
 */
import { messageOf } from '../../errors.js';
import type { Refusal } from '../../protocol/act.js';
import type { Content } from '../../protocol/content.js';
import type { IntentOf } from '../../protocol/intents.js';
import { readFindings } from '../../rules/knowledge/findings.js';
import type { ResearchPolicy } from '../../rules/research/policy.js';
import type { ChainDoc } from '../../state/doc.js';
import type { LedgerView } from '../log/ledger.js';
import type { CitationChecker } from '../ports/citation-checker.js';
import { inputsView } from '../shared/result-views.js';

/** What a task has found out about an act. `citations` is JSON, to be stored beside the result. */
export interface Checked {
  readonly isChecked?: true;
  readonly citations?: Content;
  readonly refusal?: Refusal;
}

const sentBack = (why: string): Checked => ({
  isChecked: true,
  refusal: { code: 'invalid_input', message: `The findings were sent back. ${why}` },
});

export function needsCheck(ledger: LedgerView, doc: ChainDoc, { status, findings }: IntentOf<'submit'>): boolean {
  return (
    status === 'completed' && findings !== undefined && ledger.mission(doc.log)?.state.header.research !== undefined
  );
}

/** The result's blobs must be here. */
export async function checkResult(
  checker: CitationChecker | undefined,
  ledger: LedgerView,
  { log, state: chain }: ChainDoc,
  { step, findings: stored = '' }: IntentOf<'submit'>,
  signal: AbortSignal,
): Promise<Checked> {
  const { blobs } = ledger;
  const policy = ledger.mission(log)?.state.header.research as ResearchPolicy;
  const node = chain.node(step);
  const findings = readFindings(blobs.text(stored));
  if (!findings) return sentBack('They cannot be read.');
  const isForPool = Boolean(findings.cards?.length || findings.hypotheses?.length);
  // A digest's leads repeat what was checked already, and the user's own hypotheses, which need no source.
  if (!isForPool && (!findings.frontier?.length || node.spec.stage === 'digest')) return { isChecked: true };
  if (isForPool && policy.dualReview && node.reviews.length < 2) {
    return sentBack(
      `This mission takes cards and hypotheses only from steps with two reviews, and "${step}" has ${node.reviews.length}.`,
    );
  }
  if (!checker) return sentBack('The leader has no way to check citations.');

  try {
    const { citations, problems } = await checker.check(
      { policy, findings, inputs: inputsView(blobs, chain, node, Number.POSITIVE_INFINITY) },
      signal,
    );
    if (problems.length > 0) return sentBack(problems.join(' '));
    return { isChecked: true, citations: blobs.putText(JSON.stringify(citations)) };
  } catch (error) {
    signal.throwIfAborted();
    return sentBack(`They could not be checked: ${messageOf(error)}`);
  }
}
