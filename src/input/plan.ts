/** A plan, from a file or from the dashboard. */
import type { z } from 'zod';
import { faultIn, InputFault, parseInput } from '../operations/parse.js';
import { OPERATIONS } from '../operations/table.js';
import { checkPlan } from '../rules/chain/check-plan.js';
import type { PlanStep } from '../rules/chain/plan.js';
import { PlanFault } from '../rules/flow/plan-fault.js';
import type { JsonObject } from '../values/json.js';
import { bindParams, type Params } from '../values/params.js';
import { conform } from './conform.js';
import { type Fields, isFields, Truncated } from './data.js';

/** `room` and `key` are left out: they belong to one run of a plan, and not to the plan. */
export const planSchema = OPERATIONS.summon.input.omit({ room: true, key: true });
export type Plan = z.output<typeof planSchema>;

/** What a plan and a mission have in common. */
export interface WithSteps {
  steps?: PlanStep[];
  params?: Params;
  args?: JsonObject;
}

/** A bare list stands for the steps. `$schema` is for editors. */
export function planFields(data: unknown): Fields {
  if (Array.isArray(data)) return { steps: data };
  if (!isFields(data)) throw faultIn(data, [], 'a plan has a "goal" and a list of "steps" at its top level');
  const { $schema, ...fields } = data;
  return fields;
}

export function requireSteps({ steps, template }: { steps?: unknown; template?: string }): void {
  if (!steps && !template) throw faultIn(undefined, [], 'a plan needs "steps", or else a "template"');
  if (steps && template) throw faultIn(undefined, ['template'], 'give "steps" or a "template", not both');
}

/** An empty limit is most likely an unset variable, and leaving it out would mean no limit. */
export function refuseEmptyLimits(budget: unknown): void {
  for (const [name, limit] of Object.entries(isFields(budget) ? budget : {})) {
    if ((limit instanceof Truncated ? limit.text : limit) !== undefined) continue;
    throw faultIn(undefined, ['budget', name], 'has no value. Give a number, or remove it for no limit');
  }
}

/** Each field is checked alone. `goal` replaces the plan's own. */
export function parsePlan(data: unknown, goal?: string): Plan {
  const fields = planFields(data);
  refuseEmptyLimits(fields.budget);
  const plan = parseInput(planSchema, conform(planSchema, { ...fields, ...(goal && { goal }) }));
  requireSteps(plan);
  return plan;
}

/** A parameter may lack a value here, since the summoner can still give one. */
function checkArgs(params: Params, args: JsonObject): void {
  for (const [name, value] of Object.entries(args)) {
    const schema = Object.hasOwn(params, name) ? params[name] : undefined;
    const bound = bindParams(schema ? { [name]: schema } : params, { [name]: value });
    if ('fault' in bound)
      throw new InputFault('invalid_input', [{ path: ['args', name], text: bound.fault.replace(/^params/, 'args') }]);
  }
}

/** YAML takes one pair of quotes for itself, so `with: {target: 'prod'}` names a variable where text was meant. */
function withQuotingRemedy(fault: PlanFault, steps: PlanStep[]): PlanFault {
  const { message, path } = fault;
  if (!message.includes(`: with.${path.at(-1)}: `)) return fault;
  const source = path.reduce<unknown>((part, key) => (part as Fields | undefined)?.[key], { steps });
  if (typeof source !== 'string' || /\b(params|steps|item|index)\b|['"(\\]/.test(source)) return fault;
  return new PlanFault(
    `${message} It is an expression, so text needs quotes of its own: "'${source.slice(0, 80)}'"`,
    path,
  );
}

/** Checks the fields against one another. */
export function checkWhole({ steps = [], params = {}, args = {} }: WithSteps): void {
  try {
    checkPlan(steps, params);
  } catch (error) {
    throw error instanceof PlanFault ? withQuotingRemedy(error, steps) : error;
  }
  checkArgs(params, args);
}

/** It opens no file, so a step that `uses` one is refused. */
export function planOf(data: unknown, goal?: string): Plan {
  const plan = parsePlan(data, goal);
  checkWhole(plan);
  return plan;
}
