/** Plans, missions, results and configs as people and models write them. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Command } from 'commander';
import { describe, expect, test } from 'vitest';
import { readConfig } from '../../src/cli/config-file.js';
import { missionSpec } from '../../src/cli/mission/spec.js';
import { readPlanFile } from '../../src/cli/plan/plan-file.js';
import { resultFrom } from '../../src/cli/result-flags.js';
import { addStartFlags } from '../../src/cli/start-flags.js';
import { tempFolder } from '../support/daemon.js';

const folder = tempFolder();

function saved(text: string, name = 'file.yaml'): string {
  writeFileSync(join(folder, name), text);
  return join(folder, name);
}

const READERS = {
  plan: (text: string, name?: string) => readPlanFile(saved(text, name)),
  mission: (text: string, name?: string) => missionSpec(undefined, { gates: true, file: saved(text, name) }),
  result: (text: string, name?: string) => resultFrom({ result: saved(text, name) }),
  config: (text: string, name?: string) => readConfig(addStartFlags(new Command('start')), saved(text, name)),
};
const { plan, mission, result, config } = READERS;
const withStep = (lines: string) => `goal: g\nsteps:\n  - step_id: a\n    ${lines.replaceAll('\n', '\n    ')}\n`;

const CASUAL = `goal: Ship
allow_self_review: Yes
on_max_retries: ESCALATE
x-careful: &careful { max_retries: "5", timeout_ms: 1h30m, edits: no }
x-slow: &slow { max_retries: 9, retry_delay_ms: "250" }
steps:
  - { step_id: 010, description: no, <<: [*careful, *slow] }
  - step_id: 1.10
    description: on
    edits: yes
    <<: *careful
    depends_on: 010
    requirements: { capabilities: 3.10, min_reputation: ".5" }
  - step_id: check
    kind: Review
    description: |
      Run:
      \`\`\`
      npm test # twice
      \`\`\`
    depends_on: 010, 1.10
    reviews: 1.10
`;
const careful = { kind: 'task', max_retries: 5, timeout_ms: 5_400_000 };
const CLEAN = {
  goal: 'Ship',
  allow_self_review: true,
  on_max_retries: 'escalate',
  steps: [
    { ...careful, step_id: '010', description: 'no', edits: false, retry_delay_ms: 250, depends_on: [] },
    {
      ...careful,
      step_id: '1.10',
      description: 'on',
      edits: true,
      depends_on: ['010'],
      requirements: { capabilities: ['3.10'], min_reputation: 0.5 },
    },
    {
      step_id: 'check',
      kind: 'review',
      description: 'Run:\n```\nnpm test # twice\n```',
      depends_on: ['010', '1.10'],
      reviews: ['1.10'],
    },
  ],
};

test.each([
  ['bare', CASUAL, 'a.yaml'],
  ['between document markers', `---\n${CASUAL}---\n`, 'a.yaml'],
  ['fenced', `\n\`\`\`yaml\n${CASUAL}\`\`\`\n\n`, 'a.yaml'],
  ['fenced with tildes and CRLF', `~~~~\n${CASUAL}~~~~`.replaceAll('\n', '\r\n'), 'a.md'],
  ['fenced JSON', `\`\`\`json\n${JSON.stringify(CLEAN)}\n\`\`\``, 'a.json'],
  ['JSON with a comment, whatever its name', `// mine\n${JSON.stringify(CLEAN)}`, 'a.txt'],
])('a casual plan means the same as a clean one: %s', async (_how, text, name) => {
  expect(await plan(text, name)).toEqual(CLEAN);
});

test('missions, results and configs take the same forms', async () => {
  expect(
    await mission(
      'goal: g\nallowSelfReview: on\napprovalGates: a, b\nhypotheses: If a, then b\nresearchPolicy: {sources: "arXiv, PubMed", since: 2024, dualReview: no}',
    ),
  ).toMatchObject({
    allowSelfReview: true,
    approvalGates: ['a', 'b'],
    hypotheses: [{ statement: 'If a, then b' }],
    researchPolicy: { sources: ['arxiv', 'pubmed'], since: Date.UTC(2024, 0), dualReview: false },
  });
  expect(
    await result(
      '```\nstatus: Failed\ncost: "0.5"\ngoalMet: no\nfrontier: Try a, or b\ncards: [1.10, \'{"a": 1}\']\n```',
    ),
  ).toMatchObject({
    status: 'failed',
    cost: 0.5,
    goalMet: false,
    frontier: ['Try a, or b'],
    cards: [{ content: '1.10' }, { content: '{"a": 1}' }],
  });
  expect(await config('x-me: &me no\nname: *me\nlog-level: DEBUG\nlan: Off')).toEqual({
    name: 'no',
    logLevel: 'debug',
    lan: false,
  });
});

test('a date in digits is never a time in 1970', async () => {
  const startAt = async (text: string) =>
    (await mission(`goal: g\nwindow: {timeZone: UTC, startAt: ${text}}`)).window?.startAt;
  expect(await startAt('20300301')).toBe(Date.UTC(2030, 2));
  expect(await startAt(String(Date.UTC(2030, 2)))).toBe(Date.UTC(2030, 2));
  await expect(startAt(String(Date.UTC(2030, 2) / 1000))).rejects.toThrow(
    /window\.startAt: must be epoch milliseconds/,
  );
});

describe('text that YAML would cut at " #"', () => {
  test.each([
    ['plan', 'template: bug_fix\ngoal: Fix issue #412 in the date parser', 2],
    ['plan', '```yaml\ntemplate: bug_fix\ngoal: Fix issue # 412\n```', 3],
    ['plan', withStep('description: Count the # of users'), 4],
    ['plan', withStep('description: Use # for comments'), 4],
    ['plan', withStep('description: Skip lines that start with #'), 4],
    ['plan', withStep('description: Run "ls # all" there'), 4],
    ['plan', withStep('description: Add a heading ## Usage'), 4],
    ['plan', withStep('description: Fix issue\n  #412 in the parser'), 5],
    ['plan', withStep('description: #412 is\n  still open'), 4],
    ['plan', withStep('description: d\naction: #general'), 5],
    ['plan', withStep('description: d\ndepends_on: issue #4'), 5],
    ['plan', `x-text: &text Make it #fff\n${withStep('description: *text')}`, 1],
    ['mission', 'goal: g\nname: watch #2', 2],
    ['mission', 'goal: g\nhypotheses:\n  - PR #7 broke it', 3],
    ['result', 'memo: #1 is done', 1],
    ['result', 'frontier:\n  - #412 is open', 2],
    ['result', 'cards:\n  - content: See #412', 2],
    ['config', 'name: a\nexec: notify --channel #ops', 2],
    ['config', "exec: sed 's/ # .*//'", 1],
    ['config', 'room: #general', 1],
  ] as const)('is refused with its line and the remedy: %s %j', async (kind, text, line) => {
    await expect(READERS[kind](text)).rejects.toThrow(new RegExp(`file\\.yaml: line ${line}, .*comment.* in quotes`));
  });

  test('is kept in quotes and in blocks, and where no space comes before it', async () => {
    const text = 'memo: "a #1" #mine\nfrontier:\n  - >-\n    b #2\n  - C# or https://example.org/#c';
    expect(await result(text)).toMatchObject({ memo: 'a #1', frontier: ['b #2', 'C# or https://example.org/#c'] });
  });

  test('is told from a real comment', async () => {
    const text = `#plan
goal: Fix the parser # by Friday
steps: #two
  - step_id: a # first
    description: Say what it is for  # 2 lines
    #edits: true
    max_retries: 3 #plenty
    timeout_ms: 10m #short
    action: # none yet
  #- step_id: gone
  - step_id: b
    description: Check it. # 2nd agent
    kind: review #strict
    depends_on:
      - a # the work
      #- gone
`;
    expect(await plan(text)).toEqual({
      goal: 'Fix the parser',
      steps: [
        {
          step_id: 'a',
          kind: 'task',
          description: 'Say what it is for',
          max_retries: 3,
          timeout_ms: 600_000,
          depends_on: [],
        },
        { step_id: 'b', kind: 'review', description: 'Check it.', depends_on: ['a'] },
      ],
    });
    expect(await config('api-port: 7411 #fixed\nlan: yes #office\nexec: claude -p # the agent')).toEqual({
      apiPort: 7411,
      lan: true,
      exec: 'claude -p',
    });
  });
});

test.each([
  ['plan', withStep('description: &nbsp; is in the title'), /line 4, .*anchor.* in quotes/],
  ['plan', withStep('description: *Never* push'), /line 4, .* in quotes/],
  ['plan', withStep('description: !important Do it'), /line 4, .* in quotes/],
  ['plan', withStep('description: Fix: the parser'), /line 4, .* in quotes/],
  ['plan', withStep('description: [WIP] parser'), /line 4, .* in quotes/],
  ['plan', withStep('description: `npm test` fails'), /line 4, .* in quotes/],
  ['plan', withStep('description: d\ndescription: e'), /line 5, .*"description" is given twice/],
  ['plan', withStep('description: d\ntimeout_ms: soon'), /timeout_ms: "soon" is neither milliseconds nor a time/],
  ['plan', withStep('description: d\nmax_retries: ""'), /max_retries: expected number/],
  ['plan', withStep('description: d\nedits: maybe'), /edits: expected boolean/],
  ['plan', 'goal: g\nsteps: [{step_id: a, description: Read, edits}]', /line 2, .*comma in quotes/],
  ['plan', 'goal: g\nsteps: [{step_id: a, description: Fix #4}]\n', /" #" in quotes/],
  ['plan', 'goal: g\ntemplate: bug_fix\n---\ngoal: h', /line 3, .*one document/],
  ['plan', '```yaml\ngoal: g\ntemplate: bug_fix\n', /line 1, .*cut short/],
  ['mission', 'goal: g\ncadence: */5 * * * *', /line 2, .* in quotes/],
  ['mission', 'goal: g\napprovalGates:\n  - publish\n    - deploy', /line 3, .*indented further/],
  ['mission', 'goal: g\napprovalGates: ""', /approvalGates\.0: must not be empty/],
  ['mission', 'goal: g\nbudget:\n  maxSteps: 9\n  maxCost: #5', /maxCost: has no value/],
  ['plan', 'goal: g\nsteps: !!omap [a: 1]', /line 2, .*tag/],
  ['mission', 'goal: g\nwindow: {hours: {toString: 1}}', /window\.hours: expected text/],
  ['mission', 'goal: g\nresearchPolicy: {since: {toString: 1}}', /researchPolicy\.since: expected a date/],
  ['config', 'name: ~\ncwd: ~', /line 2, .*home folder/],
  ['mission', 'goal: {length: {toString: 1}}', /file\.yaml: .*wrong type/],
  ['config', 'exec: ! grep -q TODO', /line 1, .*"!".* in quotes/],
] as const)('what would be misread is refused with its place: %s %j', async (kind, text, fault) => {
  await expect(READERS[kind](text)).rejects.toThrow(fault);
});

const doubling = (first: string, next: (alias: string) => string) =>
  Array.from({ length: 60 }, (_, at) => `x-${at}: &a${at} ${at === 0 ? first : next(`*a${at - 1}`)}`).join('\n');

describe.each(Object.entries(READERS))('a %s', (_kind, read) => {
  test.each([
    ['200,000 brackets', '['.repeat(200_000), 'a.yaml', /nested more than 64 levels/],
    ['200,000 brackets, as JSON', '['.repeat(200_000), 'a.json', /nested more than 64 levels/],
    ['200,000 braces', 'a: {'.repeat(200_000), 'a.yaml', /nested more than 64 levels/],
    ['200,000 dashes', '- '.repeat(200_000), 'a.yaml', /nested more than 64 levels/],
    ['aliases that double', doubling('[]', (alias) => `[${alias}, ${alias}]`), 'a.yaml', /aliases expand/],
    ['merges that double', doubling('{a: 1}', (alias) => `{<<: [${alias}, ${alias}]}`), 'a.yaml', /aliases expand/],
    ['an alias inside its own anchor', 'steps: &a [*a]', 'a.yaml', /no anchor/],
  ])('of %s is refused', async (_what, text, name, fault) => {
    await expect(read(text, name)).rejects.toMatchObject({
      code: expect.stringMatching(/^invalid_/),
      message: expect.stringMatching(fault),
    });
  });
});

test('a megabyte of digits or spaces is refused like any other mistake', async () => {
  await expect(mission(`goal: g\ncadence: ${'1'.repeat(1e6)}?`)).rejects.toThrow(/is no length of time/);
  await expect(mission(`goal: g\nwindow: {days: a${' '.repeat(1e6)}b}`)).rejects.toThrow(/is no day/);
});

test('the most steps that a plan may have can share one anchor', async () => {
  const steps = Array.from({ length: 25_000 }, (_, at) => `  - { <<: *a, step_id: ${at} }`);
  const read = await plan(`goal: g\nx-a: &a { description: Count., max_retries: 1 }\nsteps:\n${steps.join('\n')}`);
  expect(read.steps?.at(-1)).toMatchObject({ step_id: '24999', description: 'Count.', max_retries: 1 });
});
