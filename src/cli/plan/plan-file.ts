export type { Plan } from '../../input/plan.js';
export { readPlanFile } from '../../input/plan-file.js';
