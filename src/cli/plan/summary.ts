/** What `plan check` says of a valid plan: its size, and what it will need from people and workers. */
import { counted } from '../../protocol/counted.js';
import type { PlanStep } from '../../rules/chain/plan.js';
import { allSteps, judges } from '../../rules/flow/forms.js';
import { table } from '../terminal/table.js';
import { jsonOf, oneLine } from '../terminal/text.js';
import type { Plan } from './plan-file.js';

const VALUE_CHARS = 40;
const ROW_CHARS = 300;

export type Summary = ReturnType<typeof summaryOf>;

/** `checked` is the plan's steps as they would be stored. */
export function summaryOf({ goal, params = {}, args = {} }: Plan, checked: readonly PlanStep[]) {
  const steps = allSteps(checked);
  const count = (test: (step: PlanStep) => unknown): number => steps.filter(test).length;
  const distinct = (namesOf: (step: PlanStep) => string | string[] | undefined): string[] => [
    ...new Set(steps.flatMap((step) => namesOf(step) ?? [])),
  ];
  return {
    ok: true,
    goal,
    steps: steps.length,
    groups: count((step) => step.steps),
    fan_outs: count(({ for_each }) => for_each !== undefined),
    repeats: count(({ repeat }) => repeat),
    conditions: count(({ when }) => when !== undefined),
    reviews: count(judges),
    params: Object.entries(params).map(([name, schema]) => {
      const value = Object.hasOwn(args, name) ? args[name] : schema.default;
      return { name, required: value === undefined, value };
    }),
    commands: distinct(({ run }) => run),
    capabilities: distinct(({ requirements }) => requirements?.capabilities),
    actions: distinct(({ action }) => action),
    signals: distinct(({ wait_for }) => wait_for),
  };
}

export function summaryLines(file: string, summary: Summary): string[] {
  const { steps, groups, fan_outs, repeats, conditions, reviews, commands, capabilities, actions, signals } = summary;
  const parts = Object.entries({
    group: groups,
    'fan-out': fan_outs,
    repeat: repeats,
    condition: conditions,
    review: reviews,
  })
    .filter(([, count]) => count > 0)
    .map(([noun, count]) => counted(count, noun));
  const params = summary.params.map(({ name, required, value }) =>
    required ? `${name} (required)` : `${name} = ${oneLine(jsonOf(value), VALUE_CHARS)}`,
  );
  const rows = Object.entries({ params, commands, capabilities, actions, signals })
    .filter(([, names]) => names.length > 0)
    .map(([label, names]) => [label, oneLine(names.join(', '), ROW_CHARS)]);
  return [
    oneLine(`${file} is valid: ${counted(steps, 'step')}${parts.length > 0 ? `, with ${parts.join(', ')}` : ''}.`),
    ...table(rows),
  ];
}
