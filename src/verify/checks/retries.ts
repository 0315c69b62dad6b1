/** Attributable: a stuck step runs again only on a signed retry, or on an approval of its request to retry. */
import { quote } from '../problems.js';
import { isRequestToRetry, isStuck, keyOf } from '../records.js';
import type { Chain, Check, Turn } from '../turn.js';

/** A request that was withdrawn is about an earlier failure, so an approval of it restarts nothing. */
export function retriedByApproval({ doc }: Chain, turn: Turn): string[] {
  return turn.all('approve').flatMap(({ intent: { approval } }) => {
    const request = doc.approvals.get(approval);
    const wasOpen = (doc.approvals.before(approval)?.status ?? 'open') === 'open';
    return request && wasOpen && isRequestToRetry(request) ? request.step : [];
  });
}

/** A step can be retried and fail again in one commit. Its record then differs, or it has a new decision. */
export function wasTriedAgain({ doc, plan }: Chain, turn: Turn, id: string): boolean {
  const step = plan.get(id);
  return doc.steps.changes.has(id) || (step !== undefined && turn.decidesOn(step));
}

function checkRequests({ doc, header }: Chain, turn: Turn): void {
  for (const [id, { after: request }] of doc.approvals.changes) {
    if (!isRequestToRetry(request)) continue;
    if (!header.asks_to_retry || request.action !== 'retry_step') {
      turn.report('Gated', `the request ${quote(id)} is of no kind that this chain makes`, request.step);
    } else if (request.status === 'open' && !isStuck(doc.step(request.step).status)) {
      turn.report('Gated', `the request ${quote(id)} asks to retry a step that is not stuck`, request.step);
    }
  }
}

export function retries(chain: Chain): Check {
  const { doc } = chain;
  return (turn) => {
    checkRequests(chain, turn);
    const signed = new Set(turn.all('retry').map(({ intent }) => keyOf(intent)));
    const approved = new Set(retriedByApproval(chain, turn));
    for (const [step, { before, after }] of doc.steps.changes) {
      if (!before || !isStuck(before.status)) continue;
      if (approved.has(step) || signed.has(keyOf({ step, grant: before.grant }))) continue;
      if (after.grant === before.grant && (isStuck(after.status) || after.status === 'skipped')) continue;
      turn.report('Attributable', `it was ${before.status}, and runs again with no signed retry`, step);
    }
    for (const step of approved) {
      if (!isStuck(doc.step(step).status) || wasTriedAgain(chain, turn, step)) continue;
      turn.report('Attributable', 'the approval of its retry was left without its effect', step);
    }
  };
}
