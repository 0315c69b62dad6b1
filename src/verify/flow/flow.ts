/** Order: each of the leader's decisions is the one that the plan calls for, and the steps show its effect. */
import { counted } from '../../protocol/counted.js';
import type { Json } from '../../values/json.js';
import { isCopyOf } from '../checks/attempts.js';
import { retriedByApproval } from '../checks/retries.js';
import type { Decided, Step } from '../plan.js';
import { isDone, keyOf, ONLY, type Status } from '../records.js';
import type { Chain, Check, Turn } from '../turn.js';
import type { Works } from '../works.js';
import { type Course, Deriver, type Expected } from './derive.js';
import type { Settled } from './settled.js';
import { Signals } from './signals.js';

/** The status that a decision leaves for good, if it leaves one. */
function endingOf(decided: Decided | undefined): Status | undefined {
  const isAgents = decided?.step.form === 'agent';
  if (decided?.type === 'skip') return 'skipped';
  if (decided?.type === 'stop') return isAgents ? 'completed' : 'skipped';
  return decided?.type === 'finish' || (decided?.type === 'keep' && !isAgents) ? 'completed' : undefined;
}

function differenceOf(recorded: Json | undefined, derived: Json): string {
  if (!Array.isArray(derived)) return 'its parameters are not the values that its with gives';
  const items = Array.isArray(recorded) ? recorded : [];
  if (items.length !== derived.length)
    return `it has ${counted(items.length, 'item')}, and its for_each gives ${derived.length}`;
  const at = derived.findIndex((item, index) => JSON.stringify(item) !== JSON.stringify(items[index]));
  return `item ${at} is not the one that its for_each gives`;
}

class Flow {
  readonly #signals: Signals;
  readonly #deriver: Deriver;
  readonly #courses = new Map<Step, Course>();
  /** By step ID: how many retries were signed or approved. */
  readonly #retries = new Map<string, number>();

  constructor(
    private readonly chain: Chain,
    works: Works,
    private readonly settled: Settled,
  ) {
    this.#signals = new Signals(chain);
    this.#deriver = new Deriver(chain, works, settled, this.#signals);
  }

  check(turn: Turn): void {
    const { doc, plan } = this.chain;
    this.#signals.check(turn);
    this.#deriver.begin();
    this.settled.begin(turn);
    for (const id of [...turn.all('retry').map(({ intent }) => intent.step), ...retriedByApproval(this.chain, turn)])
      this.#retries.set(id, (this.#retries.get(id) ?? 0) + 1);

    for (const decided of turn.decisions) {
      const { step, number, type } = decided;
      const course = this.#courses.get(step) ?? { rounds: 0, roundsThisTry: 0, failures: 0, misfit: 0 };
      this.#courses.set(step, course);
      const fault = this.chain.hasManyFaults() ? undefined : this.#faultIn(decided, course, turn);
      if (fault) turn.report('Order', `decision ${number} is ${type}, but ${fault}`, step.id);
      this.#follow(decided, course, turn);
      if (decided === step.last) this.settled.note(step);
    }
    const changed = [...doc.steps.changes.keys()].flatMap((id) => plan.get(id) ?? []);
    for (const step of new Set([...changed, ...turn.decisions.map(({ step }) => step)])) this.#checkStatus(step, turn);
  }

  /** The failure of a completed step to add its steps fails the chain, and is tried again if that is revived. */
  #awaitsRetry(step: Step, { last, failures, hasPassed }: Course): boolean {
    const hasRun = step.form === 'agent' && (hasPassed || step.spec.when === undefined);
    return last?.type === 'fail' && !hasRun && failures > (this.#retries.get(step.id) ?? 0);
  }

  #faultIn(decided: Decided, course: Course, turn: Turn): string | undefined {
    const { step, type, at } = decided;
    if (turn.time !== undefined && at !== turn.time) return 'its time is not that of its commit';
    if (this.settled.has(step) || endingOf(course.last)) return 'the step had ended';
    if (this.#awaitsRetry(step, course)) return 'the step had failed, and nobody signed a retry';
    // Values are final and a chain never shrinks, so only a repeat or a wait can fare better on a retry.
    if (type === 'fail' && course.last?.type === 'fail' && step.form !== 'repeat' && step.form !== 'signal')
      return undefined;

    const expected = this.#deriver.expectedAt(decided, course, turn);
    if (expected.type !== type || expected.cause !== decided.cause) return expected.why;
    if (expected.signal !== decided.signal)
      return `it names signal ${decided.signal ?? 'none'} in place of ${expected.signal ?? 'none'}`;
    return step.form === 'agent' && type === 'start' ? undefined : this.#faultInValue(decided, expected, turn);
  }

  #faultInValue({ value }: Decided, expected: Expected, turn: Turn): string | undefined {
    if (expected.value === undefined)
      return value === undefined ? undefined : 'it has a value that the plan does not give';
    const recorded = value && this.chain.blobs.json(value, turn.report)?.value;
    return JSON.stringify(recorded) === JSON.stringify(expected.value)
      ? undefined
      : differenceOf(recorded, expected.value);
  }

  #follow(decided: Decided, course: Course, turn: Turn): void {
    const { step, type, signal } = decided;
    if (type === 'round' || (type === 'start' && !course.start)) {
      course.rounds++;
      course.roundsThisTry++;
    }
    course.last = decided;
    if (type === 'start') course.start = decided;
    if (type === 'pass' || type === 'keep') course.hasPassed = true;
    if (type === 'fail') {
      course.failures++;
      course.roundsThisTry = 0;
      course.misfit = signal ?? course.misfit;
      if (step.form === 'signal') course.start = undefined;
    }
    if (type === 'finish' && step.form === 'signal') this.#takeSignal(step, signal ?? 0, turn);
  }

  #takeSignal(step: Step, number: number, turn: Turn): void {
    const { wait_for = '' } = step.spec;
    this.#signals.take(step, wait_for, number);
    const deed = this.#signals.nth(wait_for, number);
    const result = this.chain.doc.results.get(keyOf({ step: step.id, grant: 0 }));
    if (!deed || isCopyOf(result, deed.id, deed.intent, {})) return;
    turn.report('Attributable', 'its result is not the signal that was signed', step.id);
  }

  #checkStatus(step: Step, turn: Turn): void {
    const { doc, header } = this.chain;
    const { status, is_expanding = false } = doc.step(step.id);
    const course = this.#courses.get(step);
    const ending = endingOf(step.last);
    const isFailed = course !== undefined && this.#awaitsRetry(step, course);
    // Whether a skip has a cause is for another check.
    const allowed: Status[] = ending ? [ending] : [isFailed ? 'failed' : 'pending', 'skipped'];
    if ((ending || isFailed || step.form !== 'agent') && !allowed.includes(status)) {
      turn.report('Order', `it is ${status}, but the leader's decisions leave it ${allowed[0]}`, step.id);
    } else if (is_expanding !== this.settled.isExpanding(step)) {
      turn.report(
        'Order',
        `it is shown as ${is_expanding ? 'waiting for' : 'done with'} the steps that it adds`,
        step.id,
      );
    } else if (isFailed && !isDone(status) && header.on_max_retries === 'abort' && turn.decidesOn(step)) {
      const progress = doc.progress.get(ONLY)?.status ?? 'open';
      if (progress !== 'failed' && progress !== 'cancelled')
        turn.report('Order', `it failed, but the chain is ${progress}`, step.id);
    }
  }
}

export function flow(chain: Chain, works: Works, settled: Settled): Check {
  const checker = new Flow(chain, works, settled);
  return (turn) => checker.check(turn);
}
