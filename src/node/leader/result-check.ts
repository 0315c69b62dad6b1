/** The checks of what an act carries in its blobs. A result that fails one is refused, and its worker reports a failed attempt. */

import { messageOf } from '../../errors.js';
import { kindTermsOf } from '../../mission-kinds/index.js';
import type { Refusal } from '../../protocol/act.js';
import type { Content } from '../../protocol/content.js';
import type { Intent, IntentOf } from '../../protocol/intents.js';
import { LIMITS } from '../../protocol/limits.js';
import type { ChainState } from '../../rules/chain/state.js';
import { objectionToResult } from '../../rules/flow/result-fit.js';
import { objectionToSignal } from '../../rules/flow/signals.js';
import { readFindings } from '../../rules/knowledge/findings.js';
import type { ChainDoc } from '../../state/doc.js';
import { inputsView } from '../../views/results.js';
import type { LedgerView } from '../log/ledger.js';
import type { MissionKind } from '../ports/mission-kind.js';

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

function termsOf(ledger: LedgerView, { log }: ChainDoc) {
  return kindTermsOf(ledger.mission(log)?.state.header ?? {});
}

/** For an act that the rules accept. */
export function objectionToData(chain: ChainState, intent: Intent): string | undefined {
  if (intent.type === 'signal') return objectionToSignal(chain, intent);
  const isWork = intent.type === 'submit' && intent.status === 'completed';
  return isWork ? objectionToResult(chain, chain.node(intent.step), intent) : undefined;
}

/** Only a mission that has sources can look at a citation again. The result's blobs must be here. */
export function objectionToRechecks(ledger: LedgerView, doc: ChainDoc, intent: Intent): string | undefined {
  if (intent.type !== 'submit' || intent.findings === undefined || termsOf(ledger, doc)) return undefined;
  const { rechecks = [] } = readFindings(ledger.blobs.text(intent.findings)) ?? {};
  return rechecks.length > 0 ? 'rechecks: only a step of a mission that has sources may give them.' : undefined;
}

/** Whether its kind of mission has a check of its own to make. */
export function needsCheck(ledger: LedgerView, doc: ChainDoc, { status, findings }: IntentOf<'submit'>): boolean {
  return status === 'completed' && findings !== undefined && termsOf(ledger, doc) !== undefined;
}

/** The result's blobs must be here. */
export async function checkResult(
  kind: MissionKind | undefined,
  ledger: LedgerView,
  doc: ChainDoc,
  submit: IntentOf<'submit'>,
  signal: AbortSignal,
): Promise<Checked> {
  const { blobs } = ledger;
  const terms = termsOf(ledger, doc);
  const step = doc.state.node(submit.step);
  const findings = readFindings(blobs.text(submit.findings ?? ''));
  if (!findings) return sentBack('They cannot be read.');
  if (!kind || !terms) return sentBack('The leader has no way to check them.');

  try {
    const inputs = () => inputsView(blobs, doc.state, step, Number.POSITIVE_INFINITY);
    const { citations, problems } = await kind.checkResult({ terms, step, findings, inputs }, signal);
    if (problems.length > 0) return sentBack(problems.join(' '));
    const json = citations && JSON.stringify(citations);
    if (json && Buffer.byteLength(json) > LIMITS.contentBytes)
      return sentBack('Their citations are too large to record.');
    return { isChecked: true, citations: json && blobs.putText(json) };
  } catch (error) {
    signal.throwIfAborted();
    return sentBack(`They could not be checked: ${messageOf(error)}`);
  }
}
