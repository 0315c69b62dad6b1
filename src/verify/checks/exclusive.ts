/** Exclusive: a step has one holder at a time, and only its latest grant counts. */
import { shortDid } from '../../identity/did.js';
import { isHeld, keyOf, parseKey } from '../records.js';
import { type Chain, type Check, HOLDER_ACTS, type Turn } from '../turn.js';

/** Grant numbers are the fencing tokens, so they rise by one and never fall. */
function checkNumbering({ doc }: Chain, { grants, report }: Turn): void {
  const highest = new Map([...doc.steps.changes].map(([id, { before }]) => [id, before?.grant ?? 0]));
  for (const { step, number } of grants) {
    const last = highest.get(step.id) ?? doc.stepBefore(step.id).grant;
    if (number !== last + 1) report('Exclusive', `grant ${number} follows grant ${last}`, step.id);
    highest.set(step.id, number);
  }
  for (const [id, number] of highest) {
    const { grant } = doc.step(id);
    if (grant !== number) report('Exclusive', `it shows grant ${grant}, but its latest is ${number}`, id);
  }
}

function checkHolders({ doc }: Chain, { grants, report }: Turn): void {
  const changed = [...doc.attempts.changes.keys()].flatMap((key) => parseKey(key) ?? []);
  const replaced = grants.map(({ step, number }) => ({ step: step.id, grant: number - 1 }));
  for (const { step, grant } of [...changed, ...replaced]) {
    const key = keyOf({ step, grant });
    const outcome = doc.attempts.get(key)?.outcome;
    // A verdict that sends work back is accepted, and its review is then granted anew.
    const isSpentVerdict = (doc.results.get(key)?.decision ?? 'approve') !== 'approve';
    const counts = outcome === 'running' || outcome === 'submitted' || (outcome === 'accepted' && !isSpentVerdict);
    const latest = doc.step(step).grant;
    if (counts && grant !== latest) report('Exclusive', `grant ${grant} is ${outcome} beside grant ${latest}`, step);
  }
  for (const step of new Set([...doc.steps.changes.keys(), ...changed.map(({ step }) => step)])) {
    const { status, grant, agent } = doc.step(step);
    const attempt = doc.attempts.get(keyOf({ step, grant }));
    if (isHeld(status) !== (attempt?.outcome === 'running') || (isHeld(status) && agent !== attempt?.agent)) {
      report('Exclusive', `it is ${status}, and disagrees with its latest grant about who holds it`, step);
    }
  }
}

function checkFencing({ doc }: Chain, turn: Turn): void {
  const grants = new Map(turn.grants.map((grant) => [grant.key, grant]));
  const answered = new Set<string>();
  for (const { by, intent, at } of turn.all(...HOLDER_ACTS)) {
    const key = keyOf(intent);
    const accepted = `a ${intent.type} by ${shortDid(by)} was accepted`;
    const outcome = doc.attempts.before(key)?.outcome ?? 'running';
    const next = grants.get(keyOf({ step: intent.step, grant: intent.grant + 1 }));
    if (doc.attempts.get(key)?.agent !== by || at < (grants.get(key)?.earliest ?? at)) {
      turn.report('Exclusive', `${accepted}, who did not hold grant ${intent.grant}`, intent.step);
    } else if (intent.grant < doc.stepBefore(intent.step).grant || (next && next.latest < at)) {
      turn.report('Exclusive', `${accepted} under grant ${intent.grant}, after a later grant`, intent.step);
    } else if (answered.has(key) || (outcome !== 'running' && outcome !== 'lost')) {
      turn.report('Exclusive', `${accepted} under grant ${intent.grant}, which had ended`, intent.step);
    }
    if (intent.type === 'submit' || intent.type === 'review') answered.add(key);
  }
}

export function exclusive(chain: Chain): Check {
  return (turn) => {
    checkNumbering(chain, turn);
    checkHolders(chain, turn);
    checkFencing(chain, turn);
  };
}
