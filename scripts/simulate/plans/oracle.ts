/** Planned: a chain, as `getChain` shows it, did what its plan says. It shares no code with the leader or with `verify`. */
import { isDeepStrictEqual } from 'node:util';
import type { Chain, Step } from '../../../src/operations/shapes.js';
import type { Json } from '../../../src/values/json.js';
import { type Args, type Data, meaningOf, stepNamedIn, type Values } from './expressions.js';

const isDone = ({ status }: Step): boolean => status === 'completed' || status === 'skipped';
const isWaiting = ({ waiting }: Step): boolean => waiting?.reason === 'signal' || waiting?.reason === 'sleep';
const outputOf = (step: Step | undefined): Json =>
  step?.status === 'completed' ? (step.result?.output ?? null) : null;
const isJudge = ({ reviews }: Step): boolean => reviews !== undefined;

export function formOf(step: Step): string {
  if (step.for_each !== undefined) return 'fan-outs';
  if (step.repeat) return 'repeats';
  if (step.group) return step.with ? 'used plans' : 'groups';
  if (step.wait_for !== undefined) return 'waits for signals';
  if (step.sleep !== undefined) return 'sleeps';
  return step.expands ? 'steps that expand' : step.run ? 'named commands' : 'plain steps';
}

export class Oracle {
  readonly #byId: Map<string | undefined, Step>;

  constructor(private readonly chain: Chain) {
    this.#byId = new Map(chain.steps.map((step) => [step.step_id, step]));
  }

  *faults(): Generator<string> {
    for (const step of this.chain.steps)
      for (const fault of this.#faultsOf(step)) yield `${step.step_id} of ${this.chain.chain_id} ${fault}`;
  }

  /** What a step should be given. */
  givenTo(step: Step): Partial<Pick<Values, 'params' | 'item' | 'index'>> {
    const parent = this.#byId.get(step.parent);
    if (!parent) return { params: this.chain.args as Args };
    const given = this.givenTo(parent);
    if (formOf(parent) === 'fan-outs')
      return { ...given, item: step.item as Values['item'], index: this.#childrenOf(parent).indexOf(step) };
    if (formOf(parent) !== 'used plans') return given;
    const args = Object.entries(parent.with ?? {}).map(([name, source]) => [name, this.#value(parent, source)]);
    return { ...given, params: { flag: true, ...Object.fromEntries(args) } };
  }

  #childrenOf({ step_id }: Step): Step[] {
    return this.chain.steps.filter(({ parent }) => parent === step_id);
  }

  #hasBegun(step: Step): boolean {
    return step.attempts > 0 || step.status === 'completed' || isWaiting(step) || this.#childrenOf(step).length > 0;
  }

  #stepCalled(name: string, { parent }: Step): Step | undefined {
    const outer = this.#byId.get(parent);
    return outer ? (this.#byId.get(`${parent}/${name}`) ?? this.#stepCalled(name, outer)) : this.#byId.get(name);
  }

  #value(step: Step, source: string, round?: Step): Json | undefined {
    const name = stepNamedIn(source);
    const read = name === undefined ? round : this.#stepCalled(name, step);
    return meaningOf(source, { ...this.givenTo(step), status: read?.status, output: outputOf(read) } as Values);
  }

  *#faultsOf(step: Step): Generator<string> {
    const { when, for_each, repeat, status, reason = '', result } = step;
    const children = this.#childrenOf(step);
    if (when !== undefined && for_each === undefined) {
      const holds = this.#value(step, when);
      if (this.#hasBegun(step) && holds !== true) yield `ran, though ${when} is ${holds}`;
      if (reason.startsWith('its condition is false') && holds !== false)
        yield `was skipped, though ${when} is ${holds}`;
    }
    const field = /could not evaluate its (when|for_each)/.exec(reason)?.[1] as 'when' | 'for_each' | undefined;
    if (field && this.#value(step, step[field] as string) !== undefined) yield `${reason}, though it has a value`;
    // The result of a step that expands is final, and shows as such in a chain that has stopped.
    const mayBeAhead = step.expands && ['failed', 'cancelled'].includes(this.chain.status);
    if (status === 'completed' && !mayBeAhead && !children.every(isDone)) yield 'is completed before its children';

    if (for_each !== undefined) yield* this.#faultsOfFanOut(step, children);
    else if (repeat) yield* this.#faultsOfRepeat(step, repeat.until, children);
    else if (status !== 'completed') return;
    else if (step.group) yield* this.#faultsOfGroup(step, children);
    else if (step.output && !Number.isInteger((result?.output as Data)?.n)) yield 'has an output that does not fit';
    else if (step.wait_for !== undefined) yield* this.#faultsOfSignal(step);
  }

  *#faultsOfFanOut(step: Step, children: Step[]): Generator<string> {
    const { for_each, max_parallel = Number.POSITIVE_INFINITY, status } = step;
    if (!this.#hasBegun(step)) return;
    const [items, had] = [
      typeof for_each === 'string' ? this.#value(step, for_each) : for_each,
      children.map(({ item }) => item),
    ];
    if (!isDeepStrictEqual(had, items)) yield `has ${had.length} children, which are not for its items`;
    const underWay = children.filter((child) => this.#hasBegun(child) && !isDone(child));
    if (underWay.length > max_parallel) yield `has ${underWay.length} items under way, past its max_parallel`;
    if (status === 'completed' && !isDeepStrictEqual(outputOf(step), children.map(outputOf)))
      yield "has an output that is not its items' outputs in order";
  }

  *#faultsOfRepeat(step: Step, until: string, rounds: Step[]): Generator<string> {
    for (const round of rounds.slice(0, -1))
      if (!isDone(round) || this.#value(step, until, round) !== false) yield `went on after ${round.step_id}`;
    if (step.status !== 'completed') return;
    if (this.#value(step, until, rounds.at(-1)) !== true) yield `ended, though ${until} does not hold`;
    if (!isDeepStrictEqual(outputOf(step), outputOf(rounds.at(-1)))) yield "has an output that is not its last round's";
  }

  *#faultsOfGroup(step: Step, children: Step[]): Generator<string> {
    const work = children.filter((child) => !isJudge(child));
    const builtOn = new Set(work.flatMap((child) => this.#stepsBefore(child)));
    const last = work.filter((child) => !builtOn.has(child));
    const byName = last.map((child) => [child.step_id.slice(step.step_id.length + 1), outputOf(child)]);
    if (!isDeepStrictEqual(outputOf(step), last.length === 1 ? outputOf(last[0]) : Object.fromEntries(byName)))
      yield 'has an output that is not that of its last steps';
  }

  /** The data of each signal has a serial number of its own. A rerun's kept signals were sent to another chain. */
  *#faultsOfSignal(step: Step): Generator<string> {
    const serialOf = (one: Step) =>
      one.wait_for === step.wait_for && !one.kept && formOf(one) === formOf(step)
        ? (outputOf(one) as Data)?.serial
        : undefined;
    const earlier = new Set<Step>();
    for (let inner: Step | undefined = step; inner; inner = this.#byId.get(inner.parent))
      for (const other of this.#stepsBefore(inner)) earlier.add(other);
    for (const other of earlier) {
      for (const child of this.#childrenOf(other)) earlier.add(child);
      if (serialOf(step) !== undefined && serialOf(other) === serialOf(step))
        yield `took the signal that ${other.step_id} had taken`;
    }
  }

  /** Its dependencies, direct or not, and the rounds before it. */
  #stepsBefore(step: Step): Step[] {
    const parent = this.#byId.get(step.parent);
    if (parent && formOf(parent) === 'repeats') {
      const rounds = this.#childrenOf(parent);
      return rounds.slice(0, rounds.indexOf(step));
    }
    const direct = [...step.depends_on, ...(step.reviews ?? [])].map((id) => this.#byId.get(id) as Step);
    return [...new Set(direct.flatMap((other) => [other, ...this.#stepsBefore(other)]))];
  }
}
