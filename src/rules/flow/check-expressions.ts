/** Checks a step's expressions against what they will be able to see. */
import { didYouMean } from '../../near-names.js';
import { checkExpression, type Names } from '../../values/check-expression.js';
import type { Json } from '../../values/json.js';
import type { ValueSchema } from '../../values/schema.js';
import type { PlanStep } from '../chain/plan.js';
import { formOf, lastStepsOf, namedBy } from './forms.js';
import type { Level } from './plan-fault.js';

/** Steps looked at to learn whether one depends on another, for each list of steps. Only a contrived plan needs more. */
const MAX_VISITS = 1_000_000;

export const NO_STEP = 'there is no step';

const isSchema = (value: Json | undefined): value is ValueSchema =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** The schema of the output of one item or round of a step, or of the step's own if it has none. */
function innerOutputOf({ steps, output = {} }: PlanStep): ValueSchema {
  if (!steps) return output;
  const ids = new Set(lastStepsOf(steps));
  const last = steps.filter(({ step_id }) => ids.has(step_id));
  if (last.length === 1) return outputOf(last[0] as PlanStep);
  const properties = Object.fromEntries(last.map((step) => [step.step_id, outputOf(step)]));
  return { type: 'object', properties, additionalProperties: false };
}

function outputOf(step: PlanStep): ValueSchema {
  return step.for_each === undefined ? innerOutputOf(step) : { type: 'array', items: innerOutputOf(step) };
}

/** What the steps of one list can name. */
export class Visibility {
  #visits = 0;
  readonly #outputs = new Map<PlanStep, ValueSchema>();
  /** For a step that has been named from afar, those that are known to depend on it. */
  readonly #dependants = new Map<string, Set<string>>();

  /** `reviewedWith` says whether a step completes only together with the review that reads it. */
  constructor(
    private readonly byId: ReadonlyMap<string, PlanStep>,
    private readonly reviewedWith: (step: PlanStep, id: string) => boolean,
    private readonly outer: Names,
  ) {}

  namesAt(step: PlanStep): Names {
    return { ...this.outer, step: (id) => this.#stepNamed(step, id) };
  }

  #stepNamed(reader: PlanStep, id: string): ReturnType<Names['step']> {
    const step = this.byId.get(id);
    if (!step) {
      const found = this.outer.step(id);
      const hint = 'fault' in found && found.fault.startsWith(NO_STEP) && didYouMean(id, this.byId.keys());
      return hint ? { fault: `${NO_STEP} "${id}".${hint}` } : found;
    }
    if (!this.#dependsOn(reader, id)) return { fault: `it does not depend on "${id}". Add that to its depends_on.` };
    if (this.reviewedWith(reader, id))
      return { fault: `a review's condition cannot read "${id}", which may yet be revised.` };
    const moved = step.reviews?.find((subject) => formOf(this.byId.get(subject) as PlanStep) !== 'agent');
    if (moved !== undefined) return { fault: `"${id}" runs inside "${moved}", which it reviews. Name that instead.` };
    if (!this.#outputs.has(step)) this.#outputs.set(step, outputOf(step));
    return { output: this.#outputs.get(step) as ValueSchema };
  }

  #dependsOn(reader: PlanStep, id: string): boolean {
    const known = this.#dependants.get(id) ?? new Set([id]);
    this.#dependants.set(id, known);
    const earlier = new Set([reader.step_id]);
    for (const name of earlier) {
      const step = this.byId.get(name);
      const direct = step ? namedBy(step) : [];
      if (direct.some((other) => known.has(other))) return reader.step_id !== id && Boolean(known.add(reader.step_id));
      this.#visits += direct.length;
      if (this.#visits > MAX_VISITS) return false;
      for (const other of direct) earlier.add(other);
    }
    return false;
  }
}

/** Checks `for_each`, `when` and `with`. Returns the names that each item of the step sees, or the step itself. */
export function checkOpening(step: PlanStep, outer: Names, level: Level): Names {
  let names = outer;
  if (step.for_each !== undefined) {
    const list = typeof step.for_each === 'string' ? check(step, 'for_each', step.for_each, outer, 'array', level) : {};
    names = { ...outer, item: isSchema(list.items) ? list.items : {} };
  }
  if (step.when !== undefined) check(step, 'when', step.when, names, 'boolean', level);
  for (const [name, source] of Object.entries(step.with ?? {}))
    check(step, `with.${name}`, source, names, 'any', level);
  return names;
}

/** For a step whose own steps have been checked. */
export function checkUntil(step: PlanStep, names: Names, level: Level): void {
  if (!step.repeat) return;
  check(step, 'repeat.until', step.repeat.until, { ...names, output: innerOutputOf(step) }, 'boolean', level);
}

function check(
  step: PlanStep,
  field: string,
  source: string,
  names: Names,
  expected: Parameters<typeof checkExpression>[2],
  level: Level,
): ValueSchema {
  const checked = checkExpression(source, names, expected);
  if ('fault' in checked) throw level.fault(step, field, `${field}: ${checked.fault}`);
  return checked.schema;
}
