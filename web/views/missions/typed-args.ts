import type { MissionInfo } from '../../../src/operations/missions.js';
import { call } from '../../api/client.js';

/**
 * The values of the parameters that were filled in. `readPlan` reads each text by its schema, so it is given a plan
 * that has only those parameters.
 */
export async function typedArgs(all: MissionInfo['params'], typed: Record<string, string>): Promise<MissionInfo['args']> {
  const given = Object.entries(all ?? {}).filter(([name]) => Object.hasOwn(typed, name) && typed[name] !== '');
  if (given.length === 0) return undefined;
  const plan = { goal: 'any', params: Object.fromEntries(given), steps: [{ step_id: 'any', description: 'any' }] };
  const values = Object.fromEntries(given.map(([name]) => [name, typed[name] as string]));
  return (await call('readPlan', { text: JSON.stringify(plan), values })).args;
}
