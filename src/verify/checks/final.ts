/** Final: what was settled stays as it was. */
import { brief, quote } from '../problems.js';
import { isDone, ONLY, type Outcome, parseKey } from '../records.js';
import type { Chain, Check, Turn } from '../turn.js';

const UNSETTLED: readonly Outcome[] = ['running', 'lost', 'submitted'];

function checkRecords({ doc }: Chain, { report }: Turn): void {
  if (doc.header.changes.get(ONLY)?.before) report('Final', 'the header was rewritten');
  for (const [key, { before }] of doc.results.changes) {
    if (before) report('Final', 'its result was replaced', parseKey(key)?.step);
  }
  for (const [number, { before }] of doc.decisions.changes) {
    if (before) report('Final', `decision ${brief(number)} was rewritten`, before.step);
  }
  for (const [number, { before }] of doc.signals.changes) {
    if (before) report('Final', `signal ${brief(number)} was rewritten`);
  }
  for (const [id, { before, after }] of doc.steps.changes) {
    if (!before || !isDone(before.status)) continue;
    if (after.status !== before.status || after.grant !== before.grant || after.agent !== before.agent) {
      report('Final', `it was ${before.status}, and has been reopened or changed`, id);
    }
  }
  for (const [key, { before, after }] of doc.attempts.changes) {
    if (!before) continue;
    const isSameGrant = after.agent === before.agent && after.claim === before.claim;
    if (!isSameGrant || (after.outcome !== before.outcome && !UNSETTLED.includes(before.outcome))) {
      report('Final', `the attempt ${quote(key)} was rewritten`, parseKey(key)?.step);
    }
  }
  for (const [id, { before }] of doc.approvals.changes) {
    if (before?.status !== 'approved' && before?.status !== 'denied') continue;
    report('Final', `the request ${quote(id)} was ${before.status}, and has been changed`, before.step);
  }
}

function checkEnding({ doc }: Chain, turn: Turn): void {
  const was = doc.progress.before(ONLY)?.status ?? 'open';
  const isRevived = was === 'failed' && turn.all('retry', 'skip').length > 0;
  if (was === 'open' || was === 'running' || isRevived) return;
  if (doc.progress.get(ONLY)?.status !== was) {
    turn.report(was === 'failed' ? 'Attributable' : 'Final', `the chain was ${was}, and has been reopened unasked`);
  }
  for (const { step } of turn.grants) turn.report('Final', `it was granted after the chain was ${was}`, step.id);
  for (const { step } of turn.decisions) turn.report('Final', `it was decided on after the chain was ${was}`, step.id);
  if (doc.signals.changes.size > 0) turn.report('Final', `a signal was stored after the chain was ${was}`);
  for (const { intent } of turn.all('submit', 'review')) {
    turn.report('Final', `a result was accepted after the chain was ${was}`, intent.step);
  }
}

export function final(chain: Chain): Check {
  return (turn) => {
    checkRecords(chain, turn);
    checkEnding(chain, turn);
  };
}
