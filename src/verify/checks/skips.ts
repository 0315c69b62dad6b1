/** Attributable: every skip goes back to a signed skip, a signed denial, a decision, or the plan's `on_max_retries`. */
import type { Step } from '../plan.js';
import { isDone, isSetback, keyOf } from '../records.js';
import type { Chain, Check, Turn } from '../turn.js';

/** Whether the last that happened to a step could have left it stuck. */
export function hasFailed({ doc, plan }: Chain, id: string): boolean {
  const { outcome } = doc.attempts.get(keyOf({ step: id, grant: doc.step(id).grant })) ?? {};
  return isSetback(outcome) || plan.get(id)?.last?.type === 'fail';
}

/** The skips that follow from the causes. A step that `spreads` takes its dependants with it, as a review always does. */
function explain(
  { doc }: Chain,
  skipped: ReadonlySet<Step>,
  causes: { step: Step; spreads: boolean }[],
): Map<Step, boolean> {
  const explained = new Map<Step, boolean>();
  const subjectsLeft = new Map<Step, number>();
  const countSubjects = ({ subjects }: Step): number =>
    [...subjects].filter(({ id, latest }) => doc.stepBefore(id).status !== 'skipped' && !latest.skip).length;

  const queue = [...causes];
  for (const { step, spreads } of queue) {
    const spreadBefore = explained.get(step);
    if (!skipped.has(step) || spreadBefore || spreadBefore === spreads) continue;
    explained.set(step, spreads);
    for (const subject of step.subjects) queue.push({ step: subject, spreads: true });
    for (const dependant of step.neededBy) {
      if (!dependant.subjects.has(step)) {
        if (spreads || step.isJudge) queue.push({ step: dependant, spreads: true });
      } else if (spreadBefore === undefined) {
        const left = (subjectsLeft.get(dependant) ?? countSubjects(dependant)) - 1;
        subjectsLeft.set(dependant, left);
        if (left === 0) queue.push({ step: dependant, spreads: true });
      }
    }
  }
  return explained;
}

/** Gated: a denial stops its step, and everything that builds on it. */
function checkDenials({ doc }: Chain, turn: Turn, skipped: ReadonlySet<Step>, denied: Step[], cause: string): void {
  const stopped = new Set(denied);
  for (const step of stopped) {
    if (!isDone(doc.step(step.id).status)) turn.report('Gated', `it was not skipped, despite ${cause}`, step.id);
    if (!skipped.has(step)) continue;
    for (const dependant of step.neededBy) if (!dependant.subjects.has(step)) stopped.add(dependant);
  }
}

export function skips(chain: Chain): Check {
  const { doc, plan, header } = chain;
  const stepsNamed = (ids: string[]): Step[] => ids.flatMap((id) => plan.get(id) ?? []);
  const ranOut = ({ id }: Step): boolean => header.on_max_retries === 'skip' && hasFailed(chain, id);

  return (turn) => {
    const skipped = new Set(stepsNamed(doc.stepsNewly('skipped')).filter(({ latest }) => !latest.skip));
    // The result of a step that expands is final, so its stop begins with its dependants.
    const stops = new Set(turn.decisions.flatMap(({ step, type }) => (type === 'stop' ? step : [])));
    const stopped = [...stops].flatMap((step) => (step.form === 'agent' ? step.neededBy : step));
    const denied = stepsNamed(turn.all('deny').flatMap(({ intent }) => doc.approvals.get(intent.approval)?.step ?? []));
    const givenUp = [...stepsNamed(turn.all('skip').map(({ intent }) => intent.step)), ...[...skipped].filter(ranOut)];
    const explained = explain(chain, skipped, [
      ...[...denied, ...stopped].map((step) => ({ step, spreads: true })),
      ...givenUp.map((step) => ({ step, spreads: false })),
    ]);
    for (const step of skipped) {
      if (!explained.has(step))
        turn.report('Attributable', 'it is skipped, but no signed skip or denial leads to that', step.id);
    }
    checkDenials(chain, turn, skipped, denied, 'a denial');
    checkDenials(chain, turn, skipped, stopped, 'a stop');
  };
}
