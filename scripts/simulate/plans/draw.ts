/** Draws plans that decide as they run, with every construct nested in the others, and the values that they run on. */
import { SocietyError } from '../../../src/errors.js';
import type { HeldStep } from '../../../src/operations/shapes.js';
import { checkPlan } from '../../../src/rules/chain/check-plan.js';
import { ON_MAX_RETRIES, type PlanStep, planStepsSchema } from '../../../src/rules/chain/plan.js';
import { innerFormOf, lastStepsOf } from '../../../src/rules/flow/forms.js';
import type { Random } from '../../../test/sim/random.js';
import { type Args, type Data, drawCondition, drawList, type Item, UNTIL, type Visible } from './expressions.js';

export const SIGNALS = ['go', 'ready'];
/** Nobody sends it, so a step that waits for it has a timeout. */
export const MISSING_SIGNAL = 'never';
export const GATES = ['publish', 'send'];
export const COMMAND = 'test';

/** Roughly how many steps a plan may come to, which decides what a seed costs. */
const MAX_SIZE = 12;
const MAX_ADDED_SIZE = 4;
const MAX_DEPTH = 2;
/** Too long to travel inside a commit. */
const LONG_NOTE = 'Long. '.repeat(400);

const LIST = { type: 'array', items: { type: 'object', required: ['n'], properties: { n: { type: 'integer' } } } };
const DATA = { type: 'object', required: ['n', 'list'], properties: { n: { type: 'integer' }, list: LIST } };
export const PARAMS = { flag: { type: 'boolean', default: true }, list: LIST };

function drawItems(random: Random): Item[] {
  return Array.from({ length: random.pick([0, 1, 2, 2, 3, 3]) }, () => ({
    n: random.between([0, 2]),
    ...(random.chance(0.05) && { note: LONG_NOTE }),
  }));
}

export const drawData = (random: Random): Data => ({ n: random.between([0, 2]), list: drawItems(random) });

export const drawArgs = (random: Random): Partial<Args> => ({
  ...(random.chance(0.7) && { flag: random.chance(0.5) }),
  list: drawItems(random),
});

function isEachTyped({ steps, output }: PlanStep): boolean {
  if (!steps) return output !== undefined;
  const [last, second] = lastStepsOf(steps);
  return second === undefined && steps.some((step) => step.step_id === last && isTyped(step));
}

const isTyped = (step: PlanStep): boolean => step.for_each === undefined && isEachTyped(step);

function sizeOf(steps: readonly PlanStep[]): number {
  const sizeOfOne = ({ for_each, repeat, steps, expands }: PlanStep): number =>
    (for_each ? 2 : 1) * (repeat ? 1.5 : 1) * (steps ? sizeOf(steps) : expands ? 3 : 1);
  return steps.reduce((sum, step) => sum + sizeOfOne(step), 0);
}

class Drawer {
  #count = 0;

  /** No mission lists the action of an added step among its gates, so only the rule for added steps gates it. */
  constructor(
    private readonly random: Random,
    private readonly isAdded: boolean,
  ) {}

  steps(count: number, outer: Visible, depth: number): PlanStep[] {
    const { random } = this;
    const steps: PlanStep[] = [];
    const before = new Map<PlanStep, PlanStep[]>();
    for (let at = 0; at < count; at++) {
      const direct = steps.filter((_, other) => random.chance(other === at - 1 ? 0.65 : 0.3));
      const earlier = [...new Set(direct.flatMap((step) => [step, ...(before.get(step) ?? [])]))];
      const named = earlier.map((step) => ({ id: step.step_id, isTyped: isTyped(step) }));
      const visible = { ...outer, steps: [...outer.steps, ...named] };
      const step_id = `${this.isAdded ? 'e' : 's'}${this.#count++}`;
      const outerInputs = outer.steps.filter(() => random.chance(0.15)).map(({ id }) => id);
      const depends_on = [...direct.map((step) => step.step_id), ...outerInputs];
      const base: PlanStep = { step_id, description: `Do ${step_id}`, kind: 'task', depends_on };
      const work = direct.filter((step) => step.uses || !['signal', 'sleep'].includes(innerFormOf(step)));
      const isJudge = work.length > 0 && random.chance(0.35);
      const step = isJudge ? this.#judge(base, random.pick(work), visible) : this.#step(base, visible, depth);
      before.set(step, earlier);
      steps.push(step);
    }
    return steps;
  }

  #forAgent(): Partial<PlanStep> {
    const { random, isAdded } = this;
    return {
      action: random.chance(isAdded ? 0.4 : 0.15) ? (isAdded ? 'deploy' : 'publish') : undefined,
      run: random.chance(0.1) ? COMMAND : undefined,
      max_retries: random.between([0, 2]),
      retry_delay_ms: 200,
    };
  }

  #judge(base: PlanStep, subject: PlanStep, visible: Visible): PlanStep {
    const { random } = this;
    const isCheck = random.chance(0.35);
    const steps = visible.steps.filter(({ id }) => id !== subject.step_id);
    return {
      ...base,
      ...this.#forAgent(),
      kind: isCheck ? 'verification' : 'review',
      reviews: isCheck || random.chance(0.5) ? [subject.step_id] : undefined,
      when: random.chance(0.35) ? drawCondition(random, { ...visible, steps }) : undefined,
    };
  }

  #step(base: PlanStep, outer: Visible, depth: number): PlanStep {
    const { random } = this;
    const isFanOut = random.chance(0.27);
    const visible = { ...outer, hasItem: outer.hasItem || isFanOut };
    const step = { ...base, ...this.#body(visible, depth) };
    if (isFanOut) step.for_each = random.chance(0.2) ? drawItems(random) : drawList(random, outer);
    if (isFanOut && random.chance(0.6)) step.max_parallel = random.pick([1, 1, 2]);
    if (random.chance(0.27)) step.when = drawCondition(random, visible);
    // Rounds that wait for a signal show whether each takes its own.
    if (isEachTyped(step) && random.chance(step.wait_for ? 0.5 : 0.2))
      step.repeat = { until: UNTIL, max: random.between([1, 3]) };
    return step;
  }

  #body(visible: Visible, depth: number): Partial<PlanStep> {
    const { random } = this;
    const output = random.chance(0.75) ? DATA : undefined;
    const inner = (seen: Visible) => this.steps(random.between([1, 3]), seen, depth + 1);
    const task = () => ({ ...this.#forAgent(), output });
    const signal = () => {
      const wait_for = random.chance(0.1) ? MISSING_SIGNAL : random.pick([...SIGNALS, 'go', 'go']);
      const hasTimeout = wait_for === MISSING_SIGNAL || random.chance(0.3);
      // A signal that does not fit is accepted only if another step of its name has no schema.
      return {
        wait_for,
        output: random.chance(0.6) ? DATA : undefined,
        timeout_ms: hasTimeout ? random.pick([300, 2_000]) : undefined,
      };
    };
    const sleep = () => ({ sleep: random.pick([0, 300, 1_500, 4_000]) });
    const group = () => ({ steps: inner(visible), max_retries: random.chance(0.2) ? 1 : undefined });
    const usedPlan = () => ({
      params: PARAMS,
      with: { list: drawList(random, visible), ...(random.chance(0.7) && { flag: drawCondition(random, visible) }) },
      steps: inner({ ...visible, hasParams: true, steps: [] }),
    });
    const template = () => ({ uses: random.pick(['simple_task', 'simple_task', 'second_opinion']) });
    const expanding = () => ({ ...task(), expands: true });
    const nested = depth < MAX_DEPTH ? [group, group, group, usedPlan, usedPlan, template, expanding, expanding] : [];
    return random.pick<() => Partial<PlanStep>>([
      ...Array(8).fill(task),
      signal,
      signal,
      signal,
      sleep,
      sleep,
      ...nested,
    ])();
  }
}

/** Draws again until `summon` would accept the steps. */
function drawSteps(random: Random, isAdded: boolean, maxSize: number, visible: Visible): PlanStep[] {
  for (;;) {
    const count = random.between(isAdded ? [1, 3] : [2, 5]);
    const steps = new Drawer(random, isAdded).steps(count, visible, isAdded ? MAX_DEPTH - 1 : 0);
    if (sizeOf(steps) > maxSize) continue;
    try {
      checkPlan(planStepsSchema.parse(steps), visible.hasParams ? PARAMS : {}, {
        item: visible.hasItem ? {} : undefined,
      });
      return steps;
    } catch (error) {
      if (!(error instanceof SocietyError)) throw error;
    }
  }
}

/** A plan that is `isSmall` runs many times, or beside many others. */
export function drawPlan(random: Random, isSmall: boolean) {
  return {
    steps: drawSteps(random, false, isSmall ? MAX_SIZE / 2 : MAX_SIZE, { hasParams: true, hasItem: false, steps: [] }),
    params: PARAMS,
    args: drawArgs(random),
    on_max_retries: random.pick(ON_MAX_RETRIES),
    allow_self_review: random.chance(0.15),
  };
}

export function drawAddedSteps(random: Random, { params, item }: HeldStep): PlanStep[] {
  const visible = { hasParams: params?.list !== undefined, hasItem: item !== undefined, steps: [] };
  return drawSteps(random, true, MAX_ADDED_SIZE, visible);
}
