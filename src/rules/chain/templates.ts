/** The built-in plans. None has requirements or actions, so each finishes on any three agents. */
import type { PlanStepInput } from './plan.js';

export interface Template {
  readonly name: string;
  readonly description: string;
  readonly steps: PlanStepInput[];
}

export function step(
  kind: PlanStepInput['kind'],
  step_id: string,
  depends_on: string[],
  ...sentences: string[]
): PlanStepInput {
  return { step_id, kind, depends_on, description: sentences.join(' ') };
}

export const editing = (planned: PlanStepInput): PlanStepInput => ({ ...planned, edits: true });

/** A verification that sends the step before it back when it fails. Its author may do it, so it needs no further agent. */
export const checking = (subject: string, planned: PlanStepInput): PlanStepInput => ({
  ...planned,
  reviews: [subject],
});

function part(number: number): PlanStepInput {
  return step(
    'task',
    `part_${number}`,
    ['split'],
    `Do part ${number} of the split, and only that part: other agents are doing the rest at the same time.`,
    'Deliver the finished work, and note anything that whoever joins the parts must know.',
  );
}

function investigation(number: number): PlanStepInput {
  return step(
    'task',
    `investigate_${number}`,
    ['scope'],
    `Investigate question ${number} of the scope, and leave the others to other agents.`,
    'Give each finding with its evidence and source, and say how sure you are.',
    'Include evidence that points the other way. Cite only what you have read, and say what you could not find.',
  );
}

export const TEMPLATES: readonly Template[] = [
  {
    name: 'simple_task',
    description: 'One agent does the whole job, with no review.',
    steps: [
      step(
        'task',
        'do_task',
        [],
        'Do what the goal asks, and deliver the finished work.',
        'State any assumption that you had to make, and anything that you left undone.',
      ),
    ],
  },
  {
    name: 'parallel_execution',
    description: 'Split a job in three, do the parts at once, and join them.',
    steps: [
      step(
        'task',
        'split',
        [],
        'Divide the goal into three parts, numbered 1 to 3, that cover it fully and do not depend on each other.',
        'For each, say what is in it, what is not, and the form that its result should take. Do not do the parts.',
      ),
      part(1),
      part(2),
      part(3),
      step(
        'merge',
        'join',
        ['split', 'part_1', 'part_2', 'part_3'],
        'Join the three parts into one result that meets the goal.',
        'Remove overlaps, settle conflicts, and name anything in the split that no part delivered.',
      ),
    ],
  },
  {
    name: 'research_swarm',
    description: 'Scope a question, investigate three lines at once, and report what an independent review accepts.',
    steps: [
      step(
        'task',
        'scope',
        [],
        'Turn the goal into three research questions, numbered 1 to 3, that overlap as little as possible.',
        'For each, say what evidence would answer it and where to look. Define the key terms and what is out of scope.',
      ),
      investigation(1),
      investigation(2),
      investigation(3),
      step(
        'synthesis',
        'synthesize',
        ['scope', 'investigate_1', 'investigate_2', 'investigate_3'],
        'Answer the goal from the three investigations, keeping the source of every claim.',
        'Separate what is well supported, what is disputed and what is unknown. Add no finding of your own.',
      ),
      {
        ...step(
          'review',
          'review_findings',
          ['synthesize', 'investigate_1', 'investigate_2', 'investigate_3'],
          'Check the synthesis against the investigations and, where you can, their sources.',
          'Approve only if each main claim has evidence and no contrary finding was dropped.',
          'Otherwise request a revision, naming each claim at fault.',
        ),
        reviews: ['synthesize'],
      },
      step(
        'merge',
        'report',
        ['synthesize', 'review_findings'],
        'Write the final report from the approved synthesis: the answer first, then the evidence, the open questions',
        "and the sources. Carry over the reviewer's caveats, and add no new claims.",
      ),
    ],
  },
  {
    name: 'strategic_analysis',
    description: 'Frame a decision, study it from three sides, and give a recommendation that has been challenged.',
    steps: [
      step(
        'task',
        'frame',
        [],
        'State the decision behind the goal: who makes it, by when, under what constraints, and what success means.',
        'List what is known and what is only assumed.',
      ),
      step(
        'task',
        'landscape',
        ['frame'],
        'Describe the outside situation: the customers or users, the competitors and substitutes, and the trends that',
        'bear on the decision. Give sources for figures, and mark estimates as estimates.',
      ),
      step(
        'task',
        'position',
        ['frame'],
        'Assess the position of whoever is deciding: strengths, weaknesses and resources, each compared with the',
        'alternatives that others have. Say which advantages would be hard to copy.',
      ),
      step(
        'task',
        'risks',
        ['frame'],
        'List what could go wrong, including the cost of doing nothing.',
        'For each risk give its likelihood, its cost, an early sign, and a way to reduce it.',
      ),
      step(
        'synthesis',
        'options',
        ['frame', 'landscape', 'position', 'risks'],
        'Set out two to four distinct options, and compare them against the measure of success in the frame.',
        'Recommend one, quote the evidence that it rests on, and say what would change your mind.',
      ),
      step(
        'review',
        'challenge',
        ['options'],
        'Make the strongest case against the recommendation. Approve if it stands up, and note what doubts remain.',
        'Request a revision if it rests on an unsupported assumption or overlooks a serious option.',
      ),
      step(
        'merge',
        'brief',
        ['options', 'challenge'],
        'Write a one-page brief for the decision maker: the recommendation, its reasons, the options set aside,',
        'the doubts that the challenge left, and the first three actions.',
      ),
    ],
  },
  {
    name: 'software_feature',
    description: 'Design, build, review and test a feature. Only one step edits files.',
    steps: [
      step(
        'task',
        'design',
        [],
        'Read the code that the feature touches, and edit nothing. Write acceptance criteria that can be tested, then',
        'the smallest design that meets them: the files to change, the interfaces, the edge cases and the tests to add.',
      ),
      editing(
        step(
          'task',
          'implement',
          ['design'],
          "Build the design with its tests and documentation, in the project's own style, and run the tests.",
          'Report the files that you changed, the commands that you ran with their results, and any departure from the design.',
        ),
      ),
      step(
        'review',
        'code_review',
        ['design', 'implement'],
        'Read the diff and the code around it, not only the report, and edit nothing. Check it against the acceptance criteria,',
        'and look for bugs, unsafe handling of input and missing tests. Approve only what you would merge.',
        'Otherwise request a revision, giving the file, the line and the fault.',
      ),
      checking(
        'implement',
        step(
          'verification',
          'run_checks',
          ['design', 'implement', 'code_review'],
          "Run the project's tests, type checks and linters, and try each acceptance criterion. Edit nothing.",
          'Report each command with its result. If anything fails, report this step as failed, with the output.',
        ),
      ),
      {
        edits: false,
        ...step(
          'merge',
          'summarize',
          ['implement', 'code_review', 'run_checks'],
          'Write the description for a pull request: what changed, why, how it was tested, and what is left. Edit nothing.',
        ),
      },
    ],
  },
  {
    name: 'bug_fix',
    description: 'Reproduce a bug, find its cause, fix it, and prove the fix. Only one step edits files.',
    steps: [
      step(
        'task',
        'reproduce',
        [],
        'Find the smallest command or input that shows the bug, and edit nothing.',
        'Report the command, what should happen and what does. If you cannot reproduce it, report this step as failed.',
      ),
      step(
        'task',
        'diagnose',
        ['reproduce'],
        'Trace the failure to its root cause, and edit nothing. Name the file and line, explain how it produces the',
        'symptom, and list other places that have the same fault.',
      ),
      editing(
        step(
          'task',
          'fix',
          ['reproduce', 'diagnose'],
          'Remove the root cause with the smallest sound change, wherever it occurs, without weakening any test.',
          'Add a test that fails without the change. Run the tests, and report the files that you changed with the results.',
        ),
      ),
      step(
        'review',
        'review_fix',
        ['diagnose', 'fix'],
        'Read the diff and the code around it, and edit nothing. Approve if it removes the cause and not just the symptom, breaks',
        'nothing nearby, and has a test that would fail without it. Otherwise request a revision, saying what is missing.',
      ),
      checking(
        'fix',
        step(
          'verification',
          'confirm',
          ['reproduce', 'fix', 'review_fix'],
          'Run the reproduction and then the whole test suite. Edit nothing. If they pass, sum up the bug, the fix and',
          'the results. If anything fails, report this step as failed, with the output.',
        ),
      ),
    ],
  },
  {
    name: 'content_creation',
    description: 'Brief, research, outline, draft and edit a piece of writing.',
    steps: [
      step(
        'task',
        'brief',
        [],
        'Write a brief for the piece: its readers, the one thing they should take away, its form, tone and length.',
      ),
      step(
        'task',
        'gather',
        ['brief'],
        'Gather the facts, examples and quotations that the piece needs, each with its source.',
        'Mark whatever you could not confirm.',
      ),
      step(
        'task',
        'outline',
        ['brief'],
        'Outline the piece: a working title, the opening, each section with the point that it makes, and the ending.',
      ),
      step(
        'synthesis',
        'draft',
        ['brief', 'gather', 'outline'],
        'Write the whole piece from the outline, for the readers in the brief. Use only the facts that were gathered.',
      ),
      step(
        'review',
        'edit',
        ['brief', 'gather', 'draft'],
        'Check the draft against the brief and the gathered facts. Request a revision for a wrong or unsupported',
        'statement, or a structure that does not work. Otherwise approve, and list small corrections in your feedback.',
      ),
      step(
        'merge',
        'final_copy',
        ['draft', 'edit'],
        "Apply the editor's corrections to the draft, and deliver the finished piece with nothing around it.",
      ),
    ],
  },
  {
    name: 'second_opinion',
    description: 'One agent answers, and two others must each approve the answer.',
    steps: [
      step(
        'task',
        'answer',
        [],
        'Answer the goal. Show your reasoning, evidence and assumptions, so that someone else can check each of them.',
      ),
      step(
        'review',
        'check_reasoning',
        ['answer'],
        'Work the problem out for yourself, then compare. Approve if the answer is right and its reasoning holds.',
        'Request a revision for a fault that can be mended, and reject an answer that is wrong at its root.',
      ),
      step(
        'review',
        'seek_counterexample',
        ['answer'],
        'Try to break the answer: look for a counterexample, a false assumption or a better alternative.',
        'Approve if you find none, saying what you tried. Otherwise request a revision with what you found.',
      ),
      step(
        'merge',
        'conclude',
        ['answer', 'check_reasoning', 'seek_counterexample'],
        'Give the approved answer, then what each reviewer checked and any reservation that they had.',
      ),
    ],
  },
];
