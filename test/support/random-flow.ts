import { SocietyError } from '../../src/errors.js';
import { checkPlan } from '../../src/rules/chain/check-plan.js';
import { type PlanStep, type PlanStepInput, planStepsSchema } from '../../src/rules/chain/plan.js';
import type { Random } from '../sim/random.js';

/** Mostly what the expressions below expect, and sometimes what makes them fail. */
export const randomOutput = (random: Random) =>
  random.chance(0.08)
    ? random.pick([null, { ok: 1, list: 2 }])
    : { ok: random.chance(0.65), list: [1, 2, 3].slice(random.between([0, 3])) };

function randomStep(random: Random, step_id: string, earlier: string[], outer: string[], depth: number): PlanStepInput {
  const depends_on = [...earlier.filter(() => random.chance(0.5)), ...outer.filter(() => random.chance(0.2))];
  const read = depends_on.length > 0 ? `steps.${random.pick(depends_on)}` : undefined;
  const conditions = read
    ? [`${read}.status == 'completed'`, `${read}.output.ok`, `${read}.output != null`]
    : ['true', 'false'];
  const step = { step_id, depends_on, when: random.chance(0.25) ? random.pick(conditions) : undefined };
  const work = {
    description: 'Work',
    action: random.chance(0.2) ? 'publish' : undefined,
    max_retries: random.between([0, 1]),
    retry_delay_ms: 0,
  };
  const subjects = depends_on.filter((id) => earlier.includes(id));
  if (subjects.length > 0 && random.chance(0.35)) {
    const when = step.when && random.pick(['true', 'false', ...conditions]);
    return { ...step, ...work, when, kind: random.pick(['review', 'verification'] as const), reviews: subjects };
  }

  const items = {
    for_each: read && random.chance(0.5) ? `${read}.output.list` : ['a', 'b'],
    max_parallel: random.chance(0.5) ? 1 : undefined,
  };
  const until = random.pick(['output.ok', 'output != null', 'false']);
  const loops = { ...(random.chance(0.25) && items), ...(random.chance(0.15) && { repeat: { until, max: 2 } }) };
  const form = random.pick(
    depth > 0 ? ['agent', 'agent', 'expands', 'signal', 'sleep', 'group', 'uses'] : ['agent', 'agent', 'signal'],
  );
  if (form === 'signal') {
    const output = random.chance(0.5) ? { type: 'object' } : undefined;
    return {
      ...step,
      ...loops,
      wait_for: random.pick(['x', 'y']),
      timeout_ms: random.chance(0.5) ? 40 : undefined,
      output,
    };
  }
  if (form === 'sleep') return { ...step, ...loops, sleep: 15 };
  if (form === 'group') return { ...step, ...loops, steps: randomList(random, 3, depends_on, depth - 1) };
  if (form !== 'uses') return { ...step, ...work, ...loops, expands: form === 'expands' || undefined };
  const used = { params: { given: {} }, with: { given: read ? `${read}.output` : '1' } };
  return { ...step, ...loops, ...used, steps: randomList(random, 3, [], depth - 1) };
}

function randomList(random: Random, most: number, outer: string[], depth: number): PlanStepInput[] {
  const ids = Array.from({ length: random.between([1, most]) }, (_, at) => `s${depth}_${at}`);
  return ids.map((id, at) => randomStep(random, id, ids.slice(0, at), outer, depth));
}

/** A small plan in its stored form, in which any construct may hold or follow any other. */
export function randomFlow(random: Random, most = 6, depth = 2): PlanStep[] {
  for (;;) {
    try {
      return checkPlan(planStepsSchema.parse(randomList(random, most, [], depth)));
    } catch (error) {
      if (!(error instanceof SocietyError)) throw error;
    }
  }
}
