/** The chain, and what an agent does for each of its steps. */
import type { HeldStep, PlanStepInput, StepResult, Verdict } from '../../src/index.js';
import { readFolder } from './folder.js';
import { duplicates } from './surveys/duplicates.js';
import { links } from './surveys/links.js';
import { looseEnds } from './surveys/loose-ends.js';
import { size } from './surveys/size.js';
import { code, type Survey } from './surveys/survey.js';

const SURVEYS = [size, looseEnds, duplicates, links];

export const REPORT_STEP = 'report';
const reviewOf = ({ id }: Survey) => `check_${id}`;

/** The surveys run at once. The node sees to it that no agent gets the review of its own survey. */
export const STEPS: PlanStepInput[] = [
  ...SURVEYS.flatMap((survey): PlanStepInput[] => [
    { step_id: survey.id, description: survey.description },
    {
      step_id: reviewOf(survey),
      kind: 'review',
      description: 'Read the folder afresh, redo the survey, and send back any claim that differs.',
      depends_on: [survey.id],
    },
  ]),
  {
    step_id: REPORT_STEP,
    kind: 'merge',
    description: 'Merge the approved surveys into one report.',
    depends_on: SURVEYS.flatMap((survey) => [survey.id, reviewOf(survey)]),
  },
];

type Assignment = Pick<HeldStep, 'step_id' | 'inputs'>;

export function doStep(step: Assignment, root: string): StepResult | Verdict {
  const memoOf = ({ id }: Survey) => step.inputs.find(({ step_id }) => step_id === id)?.memo ?? '';
  if (step.step_id === REPORT_STEP) {
    const sections = SURVEYS.map((survey) => `## ${survey.title}\n\n${memoOf(survey)}`);
    return { status: 'completed', memo: [`# Code health of ${code(root)}`, ...sections].join('\n\n') };
  }
  const survey = SURVEYS.find((candidate) => [candidate.id, reviewOf(candidate)].includes(step.step_id));
  if (!survey) return { status: 'failed', memo: `This agent does not know the step "${step.step_id}".` };
  const claims = survey.claims(readFolder(root));
  return step.step_id === survey.id
    ? { status: 'completed', memo: claims.join('\n') }
    : judge(memoOf(survey).split('\n'), claims);
}

/** It judges the very lines that the report will hold, so nothing unchecked can reach it. */
function judge(claimed: string[], found: string[]): Verdict {
  const faults = [
    ...claimed.filter((claim) => !found.includes(claim)).map((claim) => `The files do not bear this out: ${claim}`),
    ...found.filter((claim) => !claimed.includes(claim)).map((claim) => `This is missing: ${claim}`),
  ];
  return faults.length > 0
    ? { decision: 'request_revision', feedback: faults.join('\n') }
    : { decision: 'approve', feedback: `Recomputed from the files: ${found[0]}` };
}
