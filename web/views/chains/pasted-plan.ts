import type { Input } from '../../api/client.js';

type Plan = Partial<Input<'summon'>>;

function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new Error(`The plan is not valid JSON: ${(error as Error).message}`);
  }
}

/** A list of steps, or what a plan file holds. The daemon checks the fields, and says which is wrong. */
export function readPlan(text: string): Plan {
  const plan = parsed(text);
  if (Array.isArray(plan)) return { steps: plan };
  if (typeof plan === 'object' && plan !== null && ('steps' in plan || 'template' in plan)) return plan as Plan;
  throw new Error('The plan must be a list of steps, or an object with "steps" or "template".');
}
