import type { MissionInfo } from '../../../src/operations/missions.js';
import { call } from '../../api/client.js';
import { givenValues, type Values } from '../chains/param-fields.js';

type Schemas = Parameters<typeof givenValues>[0];

export const paramsOf = ({ params = {} }: MissionInfo): Schemas => params as Schemas;

/**
 * The values of the parameters that were filled in. `readPlan` reads each text by its schema, so it is given a plan
 * that has only those parameters.
 */
export async function typedArgs(mission: MissionInfo, typed: Values): Promise<MissionInfo['args']> {
  const values = givenValues(paramsOf(mission), typed);
  const given = Object.entries(paramsOf(mission)).filter(([name]) => Object.hasOwn(values, name));
  if (given.length === 0) return undefined;
  const plan = { goal: 'any', params: Object.fromEntries(given), steps: [{ step_id: 'any', description: 'any' }] };
  return (await call('readPlan', { text: JSON.stringify(plan), values })).args;
}
