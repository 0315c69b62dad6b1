/** What a planner is asked, whether it is a model or a command. */
import type { PlanRequest, ReflectionRequest } from '../../node/ports/planner.js';
import { FORMS, MARK, marked } from '../answers/forms.js';
import { cut, fewEnough, fitted } from '../cutting.js';
import { fenced } from '../fences.js';
import { DATA_NOTE } from '../prompt.js';
import { MAX_PLANNED_STEPS } from './read-plan.js';
import { staffOf } from './staffing.js';

export interface Refusal {
  answer: string;
  faults: string;
}

const LATEST_EVIDENCE = 5;
const ACTIONS_CHARS = 20_000;

const PLAN_FORM = `Plan only: do none of the work, and change nothing. End with one fenced block of JSON marked \`${MARK}\`, in this form, where LIST is the list of steps. Write nothing after it.

${marked(FORMS.plan)}`;

const REFLECTION_FORM = `Judge and plan only: do none of the work, and change nothing. Say that the goal is met only if the results show that all of it is, since that ends the mission. If it is not, give the steps of the next cycle, which should build on what was learnt. They must keep the first plan's steps that have an action, and as many reviews. Leave them out to run the first plan again.

End with one fenced block of JSON marked \`${MARK}\`, in this form, where LIST is the list of steps. Write nothing after it.

${marked(FORMS.reflection)}`;

function reviewRule(request: PlanRequest): string {
  const reviewers = staffOf(request).length - 1;
  if (request.allowSelfReview) return 'Review the work that matters most.';
  if (reviewers < 1) return 'Plan no review: nobody may review their own work, and there is no second agent.';
  return `Review the work that matters most. Nobody reviews their own work, so a step can have at most ${reviewers} of them.`;
}

function actionRule({ actions }: PlanRequest): string {
  const rule = 'one word, on a step that has an effect beyond the work itself, such as publishing, sending or paying.';
  if (actions.length === 0) return `${rule} A person may have to approve it first.`;
  return `${rule} A step that does any of these must carry that exact name: ${cut(JSON.stringify(actions), ACTIONS_CHARS)}.`;
}

function howToPlan(request: PlanRequest): string {
  return `Use as few steps as the goal needs: usually 2 to 8, and never over ${MAX_PLANNED_STEPS}. Steps that do not depend on each other run at the same time. An agent sees only the goal, its own step and the results of that step's dependencies. End with a step that delivers what the goal asks for, or with its review.

A step is a JSON object with these fields and no others. Only the first two are required.

- \`step_id\`: a short name that no other step has.
- \`description\`: what to do, and what to hand on.
- \`depends_on\`: the IDs of the steps whose results it needs. They must form no cycle.
- \`kind\`: task (the default), synthesis, merge, verification or review. A review approves or sends back the steps that it depends on, so no step is needed for revising. ${reviewRule(request)}
- \`requirements\`: \`{"capabilities": ["..."]}\`, to give the step to an agent that suits it. One of the agents listed must have them all.
- \`action\`: ${actionRule(request)}`;
}

function listing(title: string, items: readonly unknown[]): string[] {
  return items.length > 0 ? [`## ${title}`, fenced(items.map((item) => JSON.stringify(item)).join('\n'))] : [];
}

function situation(request: PlanRequest): string[] {
  const { frontier = [], hypotheses = [] } = request.learnt ?? {};
  return [
    '# Goal',
    request.goal,
    DATA_NOTE,
    ...listing(
      'The agents, one to a line',
      staffOf(request).map((capabilities) => ({ capabilities })),
    ),
    ...listing('Frontier: what is promising or still open', frontier),
    ...listing(
      'Hypotheses',
      hypotheses.map((one) => ({ ...one, evidence: one.evidence.slice(-LATEST_EVIDENCE) })),
    ),
  ];
}

function promptFrom(data: string[], task: string[], refusal: Refusal | undefined, maxChars: number): string {
  const mending = refusal
    ? ['## Your last answer', fenced(refusal.answer), '## Why it was refused', fenced(refusal.faults)]
    : [];
  const again = refusal ? ['Mend those faults, and give the whole answer again.'] : [];
  return `${[fitted([...data, ...mending], maxChars), ...task, ...again].join('\n\n')}\n`;
}

export function planPrompt(request: PlanRequest, refusal: Refusal | undefined, maxChars: number): string {
  const scope = request.learnt
    ? 'Plan the first cycle of a mission toward the goal. Later cycles will build on it.'
    : 'Break the goal into steps for these agents.';
  const task = ['## Your task: plan', scope, howToPlan(request), '## How to answer', PLAN_FORM];
  return promptFrom(situation(request), task, refusal, maxChars);
}

export function reflectionPrompt(request: ReflectionRequest, refusal: Refusal | undefined, maxChars: number): string {
  const results = request.steps.map(({ memo, ...step }) => fenced(`${JSON.stringify(step)}\n${memo ?? ''}`.trim()));
  const data = [
    ...situation(request),
    ...listing(
      "The mission's first plan",
      // `reviews` was filled in when the plan was stored, and is not among the fields that a planner is told of.
      request.firstPlan.map((step) => ({ ...step, reviews: undefined })),
    ),
    `## The steps of cycle ${request.cycle}, each with its result`,
    ...fewEnough(results, maxChars / 2),
  ];
  const scope = `Cycle ${request.cycle} of a mission has ended. Judge whether the goal is met, and if not, plan the next.`;
  const task = ['## Your task: reflect', scope, howToPlan(request), '## How to answer', REFLECTION_FORM];
  return promptFrom(data, task, refusal, maxChars);
}
