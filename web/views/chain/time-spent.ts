/** Where a chain's time and money went. Every time is by the leader's clock. */
import type { Chain, Step } from '../../../src/operations/shapes.js';
import { StepTree } from '../../../src/views/step-tree.js';
import { hasEnded, isDone, parentsOf } from './steps.js';

export type Span = [from: number, to: number];
type Attempt = Step['history'][number];

export interface Tally {
  attempts: number;
  workingMs: number;
  waitingMs: number;
  /** Null while no attempt has reported one. */
  cost: number | null;
  /** How many attempts have not reported a cost, the running ones included. */
  unreported: number;
}

export interface Row extends Tally {
  working: Span[];
  waiting: Span[];
}

export interface AttemptRow extends Row {
  attempt: Attempt;
}

/** Its figures include those of the steps inside it. */
export interface StepRow extends Row {
  step: Step;
  own: AttemptRow[];
  inside: StepRow[];
}

export interface TimeSpent {
  whole: Span;
  /** When at least one agent held a step. */
  busy: Span[];
  steps: StepRow[];
  agents: Map<string, Tally>;
  total: Tally;
}

export const lengthOf = (spans: Span[]): number => spans.reduce((sum, [from, to]) => sum + to - from, 0);
const latest = (times: number[], least: number): number => times.reduce((a, b) => Math.max(a, b), least);

/** In order, with those joined that overlap or lie within `gapMs` of one another. */
export function merged(spans: Span[], gapMs = 0): Span[] {
  const joined: Span[] = [];
  for (const [from, to] of spans.toSorted(([a], [b]) => a - b)) {
    const last = joined.at(-1);
    if (last && from <= last[1] + gapMs) last[1] = Math.max(last[1], to);
    else joined.push([from, to]);
  }
  return joined;
}

function tallyOf(parts: Tally[]): Tally {
  const sum = (of: (part: Tally) => number): number => parts.reduce((all, part) => all + of(part), 0);
  return {
    attempts: sum(({ attempts }) => attempts),
    workingMs: sum(({ workingMs }) => workingMs),
    waitingMs: sum(({ waitingMs }) => waitingMs),
    cost: parts.some(({ cost }) => cost !== null) ? sum(({ cost }) => cost ?? 0) : null,
    unreported: sum(({ unreported }) => unreported),
  };
}

function rowOf(waiting: Span[], working: Span[] = []): Row {
  const [workingMs, waitingMs] = [lengthOf(working), lengthOf(waiting)];
  return { attempts: 0, cost: null, unreported: 0, working, waiting, workingMs, waitingMs };
}

/** A result from a branch that lost a fork is listed with the attempts, but has no duration or usage of its own. */
const attemptsOf = ({ history }: Step): Attempt[] =>
  history.filter(({ outcome, started_at, ended_at }) => outcome !== 'superseded' || started_at !== ended_at);

class Reckoning {
  readonly #tree: StepTree<Step>;
  readonly #steps: Map<string, Step>;
  readonly #reviews = new Map<string, Step[]>();
  readonly #ends = new Map<Step, number>();
  readonly whole: Span;
  readonly attempts: AttemptRow[] = [];

  constructor(chain: Chain, now: number) {
    const { steps, created_at, ended_at } = chain;
    this.#tree = new StepTree(steps);
    this.#steps = new Map(steps.map((step) => [step.step_id, step]));
    for (const review of steps)
      for (const id of review.reviews ?? []) this.#reviews.set(id, [...(this.#reviews.get(id) ?? []), review]);
    // The browser's clock may be behind the leader's.
    const times = steps.flatMap(({ history }) => history.map((one) => one.ended_at ?? one.started_at));
    this.whole = [created_at, Math.max(created_at, hasEnded(chain) ? (ended_at as number) : latest(times, now))];
  }

  #span(from: number, to = this.whole[1]): Span {
    const within = (time: number): number => Math.min(Math.max(time, this.whole[0]), this.whole[1]);
    return [within(Math.min(from, to)), within(to)];
  }

  /** The last thing that happened to it or inside it. */
  #endOf(step: Step): number {
    let end = this.#ends.get(step);
    if (end === undefined) {
      const inside = this.#tree.childrenOf(step).map((child) => this.#endOf(child));
      end = latest([...this.#attemptEnds(step), ...inside], step.decided_at ?? 0);
      this.#ends.set(step, end);
    }
    return end;
  }

  #attemptEnds(step: Step): number[] {
    return step.history.flatMap(({ ended_at }) => ended_at ?? []);
  }

  #verdictTimes({ step_id }: Step): number[] {
    return (this.#reviews.get(step_id) ?? []).flatMap((review) => this.#attemptEnds(review));
  }

  /** The wait of a step that could start and has not, or that only waits, as a sleep does. */
  #lastWait(step: Step, before: Step[], since: number): Span[] {
    if (this.#tree.childrenOf(step).length > 0 || step.history.some(({ outcome }) => outcome === 'running')) return [];
    if (step.status === 'skipped' || step.kept) return [];
    if (step.decided_at !== undefined) return [this.#span(since, step.decided_at)];
    const isReady = (other: Step): boolean =>
      isDone(other) || Boolean(step.reviews?.includes(other.step_id) && other.status === 'submitted');
    const isOver = isDone(step) || step.status === 'submitted' || step.status === 'reviewed';
    return isOver || !before.every(isReady) ? [] : [this.#span(since)];
  }

  /** A step waits from the last thing that it had to follow until its next attempt begins. */
  #rowOf(step: Step, from: number): StepRow {
    const before = parentsOf(step).flatMap((id) => this.#steps.get(id) ?? []);
    const causes = [
      ...before.flatMap((other) => [this.#endOf(other), ...this.#attemptEnds(other), ...this.#verdictTimes(other)]),
      ...this.#attemptEnds(step),
      ...this.#verdictTimes(step),
    ];
    const readyBy = (time: number): number =>
      latest(
        causes.filter((cause) => cause <= time),
        from,
      );
    const own = attemptsOf(step).map((attempt): AttemptRow => {
      const { started_at, ended_at, cost } = attempt;
      // A named command costs nothing, and reports nothing.
      const isUnreported = cost === undefined && step.run === undefined;
      return {
        ...rowOf([this.#span(readyBy(started_at), started_at)], [this.#span(started_at, ended_at)]),
        attempt,
        attempts: 1,
        cost: isUnreported ? null : (cost ?? 0),
        unreported: Number(isUnreported),
      };
    });
    this.attempts.push(...own);
    const ready = readyBy(Number.POSITIVE_INFINITY);
    const inside = this.rowsInside(step, ready);
    const parts = [...own, ...inside, rowOf(this.#lastWait(step, before, ready))];
    return {
      ...tallyOf(parts),
      working: merged(parts.flatMap(({ working }) => working)),
      waiting: merged(parts.flatMap(({ waiting }) => waiting)),
      step,
      own,
      inside,
    };
  }

  rowsInside(parent: Step | undefined, from: number): StepRow[] {
    const children = this.#tree.childrenOf(parent);
    const isLoop = parent?.repeat !== undefined && parent.for_each === undefined;
    return children.map((child, at) => {
      const previous = isLoop ? children[at - 1] : undefined;
      return this.#rowOf(child, previous ? Math.max(from, this.#endOf(previous)) : from);
    });
  }
}

export function timeSpent(chain: Chain, now: number): TimeSpent {
  const reckoning = new Reckoning(chain, now);
  const steps = reckoning.rowsInside(undefined, chain.created_at);
  const byAgent = Map.groupBy(reckoning.attempts, ({ attempt }) => attempt.agent);
  return {
    whole: reckoning.whole,
    busy: merged(steps.flatMap(({ working }) => working)),
    steps,
    agents: new Map([...byAgent].map(([agent, attempts]) => [agent, tallyOf(attempts)])),
    total: tallyOf(steps),
  };
}
