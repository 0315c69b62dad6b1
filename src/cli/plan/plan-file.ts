import { type Plan, planOf } from '../../input/plan.js';
import { readDataFile } from './data-file.js';

export type { Plan };

/** Checked whole, so that a fault is reported with the file's name and before any daemon starts. */
export function readPlanFile(path: string): Promise<Plan> {
  return readDataFile(path, 'invalid_plan', planOf);
}
