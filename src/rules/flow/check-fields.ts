/** Refuses a field that would do nothing where it stands, and fills in what a group takes from elsewhere. */
import { didYouMean } from '../../near-names.js';
import type { PlanStep } from '../chain/plan.js';
import { choosePlan, GENERAL_TEMPLATES } from '../templates.js';
import { type Form, innerFormOf, judges } from './forms.js';
import type { Level } from './plan-fault.js';

type Field = keyof PlanStep;

/** A group passes these on to each of its steps that has none of its own. */
const DEFAULTS = ['requirements', 'role', 'max_retries', 'retry_delay_ms'] as const;
const FOR_AGENTS: Field[] = ['action', 'edits', 'expands', 'run', 'stage'];

const MISPLACED: Partial<Record<Form, { what: string; fields: Field[]; remedy: string }>> = {
  group: {
    what: 'a group',
    fields: [...FOR_AGENTS, 'output', 'timeout_ms', 'wait_for', 'sleep'],
    remedy: 'Put it on one of its steps.',
  },
  signal: {
    what: 'a step that waits for a signal',
    fields: [...FOR_AGENTS, ...DEFAULTS, 'sleep'],
    remedy: 'No agent takes it, so put that on another step.',
  },
  sleep: {
    what: 'a step that sleeps',
    fields: [...FOR_AGENTS, ...DEFAULTS, 'output', 'timeout_ms'],
    remedy: 'No agent takes it, so put that on another step.',
  },
};
const NOT_FOR_JUDGES: Field[] = ['for_each', 'repeat', 'steps', 'wait_for', 'sleep', 'expands'];

const firstOf = (step: PlanStep, fields: readonly Field[]): Field | undefined =>
  fields.find((field) => step[field] !== undefined && step[field] !== false);

function withTemplate({ uses, ...step }: PlanStep, level: Level): PlanStep {
  if (uses === undefined) return step;
  if (step.steps || step.params) throw level.fault(step, 'uses', 'give "uses" or "steps" and "params", not both.');
  const names = GENERAL_TEMPLATES.map(({ name }) => name);
  if (names.includes(uses)) return { ...step, params: {}, steps: choosePlan({}, uses, GENERAL_TEMPLATES).steps };
  const hint = didYouMean(uses, names) || ` The templates are ${names.join(', ')}.`;
  const message = /[./\\]/.test(uses)
    ? 'is a file, which only the program that summons the plan can read.'
    : `is no template.${hint}`;
  throw level.fault(step, 'uses', `uses: "${uses}" ${message}`);
}

function checkArguments(step: PlanStep, level: Level): void {
  const { params = {}, with: given = {} } = step;
  for (const name of Object.keys(given)) {
    if (Object.hasOwn(params, name)) continue;
    const hint = didYouMean(name, Object.keys(params));
    throw level.fault(step, `with.${name}`, `with: the plan that it uses has no parameter "${name}".${hint}`);
  }
  for (const [name, schema] of Object.entries(params)) {
    if (Object.hasOwn(given, name) || Object.hasOwn(schema, 'default')) continue;
    throw level.fault(step, 'with', `with: the plan that it uses needs a value for "${name}".`);
  }
}

function checkJudge(step: PlanStep, level: Level): void {
  const isReview = step.kind === 'review';
  if (!isReview && step.kind !== 'verification') {
    const message = 'only a review or a verification has "reviews". Set kind to review, or use depends_on.';
    throw level.fault(step, 'reviews', message);
  }
  if (step.edits)
    throw level.fault(step, 'edits', 'a review cannot have "edits". It asks the author for a revision instead.');
  if (isReview && step.output) throw level.fault(step, 'output', 'a review gives a verdict, and has no "output".');
  const field = firstOf(step, NOT_FOR_JUDGES);
  if (field) throw level.fault(step, field, `a review cannot have "${field}". Put that on the step that it judges.`);
  if ((step.reviews ?? step.depends_on).length === 0)
    throw level.fault(step, 'kind', 'a review needs something to review. Give it depends_on or reviews.');
}

function withDefaults(step: PlanStep, group: PlanStep): PlanStep {
  const form = innerFormOf(step);
  const inherited = DEFAULTS.filter((field) => step[field] === undefined && group[field] !== undefined);
  if (form === 'signal' || form === 'sleep') return step;
  return { ...step, ...Object.fromEntries(inherited.map((field) => [field, group[field]])) };
}

/** Returns a copy, which the later checks may change. */
export function checkFields(written: PlanStep, level: Level): PlanStep {
  const step = withTemplate(written, level);
  const form = innerFormOf(step);
  step.depends_on = [...new Set(step.depends_on)];
  if (judges(step)) checkJudge(step, level);

  const { what, fields = [], remedy } = MISPLACED[form] ?? {};
  const misplaced = firstOf(step, fields);
  if (misplaced) throw level.fault(step, misplaced, `${what} cannot have "${misplaced}". ${remedy}`);
  if (form === 'agent' && step.description === '' && step.run === undefined)
    throw level.fault(step, 'description', 'description: is required. Say what the agent is to do.');
  if (step.max_parallel !== undefined && step.for_each === undefined)
    throw level.fault(step, 'max_parallel', '"max_parallel" goes with "for_each".');
  if (step.with && !step.params) throw level.fault(step, 'with', '"with" goes with "uses".');
  if (step.params && !step.steps) throw level.fault(step, 'params', '"params" belongs at the top of the plan.');
  if (step.params) checkArguments(step, level);
  if (step.steps) step.steps = step.steps.map((inner) => withDefaults(inner, step));
  return step;
}
