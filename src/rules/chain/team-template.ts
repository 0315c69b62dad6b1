/** `team_feature`. Its tests are checks and not reviews, so the author's node may run them and two agents are enough. */
import { SocietyError } from '../../errors.js';
import { allSteps } from '../flow/forms.js';
import type { PlanStep, PlanStepInput } from './plan.js';
import { checking, editing, step, type Template } from './templates.js';

const MAX_PARTS = 8;

const PARTS = {
  type: 'array',
  minItems: 1,
  maxItems: MAX_PARTS,
  items: {
    type: 'object',
    required: ['title', 'task'],
    properties: {
      title: { type: 'string', minLength: 1, description: 'A few words, as for a commit.' },
      task: {
        type: 'string',
        minLength: 1,
        description: 'What to build, in which files, and how to tell that it works.',
      },
    },
  },
};

const testOf = (subject: string, step_id: string): PlanStepInput =>
  checking(subject, { step_id, kind: 'verification', depends_on: [subject], run: 'test' });

const split: PlanStepInput = {
  ...step(
    'task',
    'split',
    [],
    'Read the code that the goal touches, and edit nothing. Divide the work into parts that together meet the whole goal.',
    'Different agents will build them at the same time, each on its own copy of the code as it is now, so every part must',
    "work and pass the project's tests without the others. Keep what depends on each other in one part, and have parts",
    'share as few files as you can. Use few parts: a small goal needs only one. Where parts must agree on a name or a',
    'format, fix it in the task of each.',
  ),
  output: PARTS,
};

const build: PlanStepInput = {
  step_id: 'build',
  depends_on: ['split'],
  for_each: 'steps.split.output',
  steps: [
    editing(
      step(
        'task',
        'code',
        [],
        "Build the part of the goal that the item describes, with its tests and documentation, in the project's own style.",
        'Other agents are building the other parts in their own copies, so leave those alone, and do not reformat or move',
        'code that your part does not need. Run the tests, and never weaken one to make it pass. Your changes are committed',
        'for you. Report what you changed, and anything that whoever merges the parts must know.',
      ),
    ),
    testOf('code', 'test'),
    step(
      'review',
      'review',
      ['code', 'test'],
      'Another agent built the part that the item describes, and the tests pass. The other parts are not here, and are not',
      'yours to judge. Read the diff and the code around it, not only the report, and edit nothing. Look for anything that',
      'the part leaves out, bugs, unsafe handling of input, and tests that are missing or were weakened. Approve only what',
      'you would merge. Otherwise request a revision, giving the file, the line and the fault.',
    ),
  ],
};

const merge = editing(
  step(
    'merge',
    'merge',
    ['split', 'build'],
    'Merge the parts. They have been reviewed, and git has merged them into your working folder as far as it could.',
    'If any files conflict, resolve them so that the work of every part is kept.',
    'Then run the tests, and mend whatever keeps the parts from working together or from meeting the',
    'goal, without weakening a test. If nothing needs mending, change nothing. Answer with the description for a pull',
    'request: what changed, why, how it was tested, and what is left.',
  ),
);

const reviewMerge = step(
  'review',
  'review_merge',
  ['split', 'merge', 'test_merge'],
  'Each part was reviewed alone, and the tests pass on their merge, which is in your working folder. Edit nothing. Check',
  'that the whole meets the goal, that no part or test was lost in the merge, and that what the merging agent changed is',
  'sound. Approve only what you would merge. Otherwise request a revision, giving the file, the line and the fault.',
);

export const TEAM_FEATURE: Template = {
  name: 'team_feature',
  description: 'Split a feature, build the parts at once in a repository, test and review each, and merge them.',
  steps: [split, build, merge, testOf('merge', 'test_merge'), { ...reviewMerge, reviews: ['merge'] }],
};

/**
 * For a plan with no workspace, where the parts could not be merged. The template is known by its text, since a group
 * that `uses` it is stored without its name.
 */
export function refuseTeamFeature(steps: readonly PlanStep[]): void {
  if (!allSteps(steps).some(({ description }) => description === merge.description)) return;
  const remedy =
    'Give --repo NAME=PATH to "run" or "start", and in a plan with steps of its own, name it as workspace.repo.';
  throw new SocietyError('invalid_input', `${TEAM_FEATURE.name} works in a git repository. ${remedy}`);
}
