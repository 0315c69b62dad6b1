import type { Chain } from '../../../src/operations/shapes.js';
import { call } from '../../api/client.js';
import { givenValues, type Params, type Values } from './param-fields.js';

/**
 * The values of the parameters that were filled in. `readPlan` reads each text by its schema, as `--param` is read, so it
 * is given a plan that has only those parameters.
 */
export async function typedArgs(params: Params, typed: Values): Promise<Chain['args']> {
  const values = givenValues(params, typed);
  const given = Object.entries(params).filter(([name]) => Object.hasOwn(values, name));
  if (given.length === 0) return undefined;
  const plan = { goal: 'any', params: Object.fromEntries(given), steps: [{ step_id: 'any', description: 'any' }] };
  return (await call('readPlan', { text: JSON.stringify(plan), values })).args;
}
