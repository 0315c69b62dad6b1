/** Attributable: only the leader or an approver cancels, retries, skips or signals, and each of those is signed. */

import { shortDid } from '../../identity/did.js';
import { isStuck, keyOf, ONLY } from '../records.js';
import type { Chain, Check, Turn } from '../turn.js';
import { wasTriedAgain } from './retries.js';
import { hasFailed } from './skips.js';
import { answersOnBudget } from './spending.js';

function checkSigners({ charter, successors }: Chain, turn: Turn): void {
  for (const { by, intent } of turn.all('cancel', 'retry', 'skip', 'signal')) {
    if (by === turn.leader || successors.isAmong(by, charter.approvers)) continue;
    const step = 'step' in intent ? intent.step : undefined;
    turn.report(
      'Attributable',
      `a ${intent.type} by ${shortDid(by)}, who is neither leader nor approver, was accepted`,
      step,
    );
  }
}

function checkCancel(chain: Chain, turn: Turn): void {
  const { doc, isCalledOff } = chain;
  const [cancel] = turn.all('cancel');
  const progress = doc.progress.changes.get(ONLY)?.after;
  if (progress?.status !== 'cancelled') {
    if (cancel) turn.report('Attributable', `a cancel by ${shortDid(cancel.by)} was left without its effect`);
  } else if (!cancel) {
    const isDenied = answersOnBudget(chain, turn).some(({ intent }) => intent.type === 'deny');
    if (!isCalledOff() && !isDenied) turn.report('Attributable', 'the chain is cancelled, but nobody signed a cancel');
  } else if (cancel.intent.reason && cancel.intent.reason !== progress.reason) {
    turn.report('Attributable', `the reason for the cancel is not the one that ${shortDid(cancel.by)} signed`);
  }
}

function hasStopped(chain: Chain, step: string): boolean {
  const { doc } = chain;
  return hasFailed(chain, step) || doc.attempts.get(keyOf({ step, grant: doc.step(step).grant }))?.has_asked === true;
}

function checkEffects(chain: Chain, turn: Turn): void {
  for (const { by, intent } of turn.all('retry', 'skip')) {
    const { status, grant } = chain.doc.step(intent.step);
    const tookEffect =
      intent.type === 'skip' ? status === 'skipped' : !isStuck(status) || wasTriedAgain(chain, turn, intent.step);
    if (!tookEffect) {
      turn.report('Attributable', `a ${intent.type} by ${shortDid(by)} was left without its effect`, intent.step);
    } else if (intent.type === 'skip' && (grant !== intent.grant || !hasStopped(chain, intent.step))) {
      turn.report(
        'Attributable',
        `the skip by ${shortDid(by)} names no failure at which the step had stopped`,
        intent.step,
      );
    }
  }
}

export function steering(chain: Chain): Check {
  return (turn) => {
    checkSigners(chain, turn);
    checkCancel(chain, turn);
    checkEffects(chain, turn);
  };
}
