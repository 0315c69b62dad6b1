/** The built-in plans for research cycles. What a mission runs is one of these, fitted to its research policy. */

import {
  READS_FILES,
  RESEARCH_AGENT,
  type ResearchPolicy,
  type Stage,
  WRITES_RESEARCH,
} from '../mission-kinds/research.js';
import type { PlanStepInput } from '../rules/chain/plan.js';
import { step, type Template } from '../rules/chain/templates.js';
import { GENERAL_TEMPLATES } from '../rules/templates.js';

export interface ResearchTemplate extends Template {
  /** Its missions never declare their goal met. */
  readonly isContinuous: boolean;
  /** For a template that is not continuous: when its missions declare their goal met. */
  readonly endsWhen?: 'nothing_new' | 'hypotheses_settled';
  /** How far before its creation a mission looks, unless its policy has `since`. Default: without limit. */
  readonly looksBackMs?: number;
}

/** When every source is down, the cycle tries again at this pace for about twelve hours. */
const WHILE_SOURCES_ARE_DOWN = { retry_delay_ms: 10 * 60_000, max_retries: 72 };
/** Embedding a large folder takes hours. Each request to a service has a time limit of its own. */
const FIRST_INDEXING_MS = 24 * 3_600_000;

const HOW_TO_CITE =
  'Report each finding as a card with `citations`: a list of {id, title, quote}, where `id` is that of a gathered record ' +
  'and `quote` is copied from it word for word. Every citation is looked up and every quotation checked, and one that fails ' +
  'sends all your findings back. Report no finding that the cards already hold, and none if the records say nothing to the point.';

const SECOND_REVIEW = 'second_review';
const SCAN = 'scan';
const MONITORED_MS = 30 * 24 * 3_600_000;

function staged(stage: Stage, planned: PlanStepInput): PlanStepInput {
  const isWriting = stage === 'extract' || stage === 'challenge' || stage === 'review';
  return { ...planned, stage, requirements: { capabilities: [isWriting ? WRITES_RESEARCH : RESEARCH_AGENT] } };
}

/** Each writing step has reviews of its own. Shared ones would rule out both authors, and so need four agents. */
function reviewed(writing: PlanStepInput): PlanStepInput[] {
  const subject = String(writing.step_id);
  const prefix = writing.stage === 'extract' ? '' : `${subject}_`;
  const review = (id: string, ...sentences: string[]): PlanStepInput =>
    staged('review', { ...step('review', prefix + id, ['gather', subject], ...sentences), reviews: [subject] });
  return [
    writing,
    review(
      'first_review',
      'Check each finding against the gathered records. Approve if every quotation is in its source and every finding says',
      'no more than its quotation supports. Otherwise request a revision that quotes the finding and names the fault.',
    ),
    review(
      SECOND_REVIEW,
      'Check each finding for yourself against the gathered records, looking for words taken out of context and for claims',
      'that do not bear on the goal. Approve if there are none. Otherwise request a revision that quotes them.',
    ),
  ];
}

function cycle(...writing: PlanStepInput[]): PlanStepInput[] {
  const written = writing.map(({ step_id }) => String(step_id));
  return [
    {
      ...staged('gather', step('task', 'gather', [], "Search the mission's sources for records that it has not seen.")),
      ...WHILE_SOURCES_ARE_DOWN,
      timeout_ms: FIRST_INDEXING_MS,
    },
    ...writing.flatMap(reviewed),
    staged(
      'scan',
      step(
        'verification',
        SCAN,
        written,
        'Set each new finding against the nearest cards in the pool, and report the pairs that cannot both be true.',
      ),
    ),
    staged(
      'digest',
      step(
        'merge',
        'digest',
        ['gather', ...written, SCAN],
        'Say what is new in this cycle, and what to look for next.',
      ),
    ),
  ];
}

const extract = (...sentences: string[]): PlanStepInput =>
  staged('extract', step('task', 'extract', ['gather'], ...sentences, HOW_TO_CITE));

const survey = extract(
  'Read the gathered records, and draw out what they establish about the goal.',
  'Where a finding bears on a hypothesis, report it as evidence for or against that hypothesis too.',
);

export const RESEARCH_TEMPLATES: readonly ResearchTemplate[] = [
  {
    name: 'literature_review',
    description: 'Research: survey the sources on a question, until a cycle finds nothing new.',
    isContinuous: false,
    endsWhen: 'nothing_new',
    steps: cycle(survey),
  },
  {
    name: 'literature_review_continuous',
    description: 'Research: survey the sources on a question, and keep the survey current.',
    isContinuous: true,
    steps: cycle(survey),
  },
  {
    name: 'research_monitor',
    description: 'Research: watch the sources, and report only what has lately appeared.',
    isContinuous: true,
    looksBackMs: MONITORED_MS,
    steps: cycle(
      extract('The gathered records have lately appeared. Report what each adds or changes about the goal.'),
    ),
  },
  {
    name: 'hypothesis_swarm',
    description: 'Research: seek evidence for and against hypotheses, until each is confirmed or refuted.',
    isContinuous: false,
    endsWhen: 'hypotheses_settled',
    steps: cycle(
      extract(
        'Look in the gathered records for what supports each open hypothesis, and report it as evidence for that hypothesis.',
        'If the mission has no hypotheses, propose some that the records could settle.',
      ),
      staged(
        'challenge',
        step(
          'task',
          'challenge',
          ['gather', 'extract'],
          'Look in the gathered records for what tells against each open hypothesis, and report it as evidence against it.',
          HOW_TO_CITE,
        ),
      ),
    ),
  },
];

/** Every template that a node made by `createNode` or `society-node start` knows. */
export const ALL_TEMPLATES: readonly Template[] = [...GENERAL_TEMPLATES, ...RESEARCH_TEMPLATES];

export const researchTemplateOf = (name: string | undefined): ResearchTemplate | undefined =>
  RESEARCH_TEMPLATES.find((template) => template.name === name);

/** A research template's steps, less those that the policy turns off, and kept for agents that can read its sources. */
export function fitToPolicy<Step extends PlanStepInput>(
  steps: readonly Step[],
  { sources, dualReview, scanContradictions }: ResearchPolicy,
): Step[] {
  const isKept = (id: unknown): boolean =>
    (dualReview || !String(id).endsWith(SECOND_REVIEW)) && (scanContradictions || id !== SCAN);
  const gathering = { capabilities: sources.includes('files') ? [RESEARCH_AGENT, READS_FILES] : [RESEARCH_AGENT] };
  return steps
    .filter(({ step_id }) => isKept(step_id))
    .map((planned) => ({
      ...planned,
      depends_on: planned.depends_on?.filter(isKept),
      ...(planned.stage === 'gather' && { requirements: gathering }),
    }));
}
