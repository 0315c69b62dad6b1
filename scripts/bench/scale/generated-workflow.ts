import type { PlanStepInput } from 'society-node';

export interface Workflow {
  goal: string;
  steps: PlanStepInput[];
}

/** In each group of 41 steps, 25 feed a merge, and 14 need both that and one more. */
export function generatedWorkflow(groups: number): Workflow {
  const step = (step_id: string, depends_on: string[] = []) => ({ step_id, description: step_id, depends_on });
  const steps = Array.from({ length: groups }, (_, group) => {
    const parts = Array.from({ length: 25 }, (_, at) => `part_${group}_${at}`);
    const [merge, filter] = [`merge_${group}`, `filter_${group}`];
    const uses = Array.from({ length: 14 }, (_, at) => step(`use_${group}_${at}`, [merge, filter]));
    return [...parts.map((id) => step(id)), step(merge, parts), step(filter), ...uses];
  });
  return { goal: 'A generated workflow', steps: steps.flat() };
}
