import type { Chain } from '../../../src/operations/shapes.js';
import { call } from '../../api/client.js';

const planWith = (params: Chain['params']): string =>
  JSON.stringify({ goal: 'any', params, steps: [{ step_id: 'any', description: 'any' }] });

/** Has the daemon read typed text by its schema, as it reads `--param`. Only the names that were typed come back. */
export async function readTyped(
  params: NonNullable<Chain['params']>,
  values: Record<string, string>,
): Promise<NonNullable<Chain['args']>> {
  const { args = {} } = await call('readPlan', { text: planWith(params), values });
  return Object.fromEntries(Object.entries(args).filter(([name]) => Object.hasOwn(values, name)));
}
