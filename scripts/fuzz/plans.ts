/** The reader of plan and mission files never crashes, and never gives other text than was written. */
import assert from 'node:assert/strict';
import fc from 'fast-check';
import { stringify } from 'yaml';
import { SocietyError } from '../../src/errors.js';
import { isFields } from '../../src/input/data.js';
import { parseDocument } from '../../src/input/document.js';
import { missionFields } from '../../src/input/mission.js';
import { readPastedPlan } from '../../src/input/pasted-plan.js';
import { planOf } from '../../src/input/plan.js';
import { parseInput } from '../../src/operations/parse.js';
import { OPERATIONS } from '../../src/operations/table.js';
import { damaged } from './support/damage.js';
import { readOrRefusal } from './support/refusal.js';

const PLAN = `goal: Ship it # soon
allow_self_review: yes
x-base: &base { max_retries: "3", timeout_ms: 10m }
steps:
  - <<: *base
    step_id: 1.10
    description: |
      Write it.
    requirements: { capabilities: [code], min_reputation: 0.5 }
  - { step_id: check, kind: Review, description: 'Check it.', depends_on: 1.10 }
`;
const MISSION = `goal: Watch
cadence: { cron: 0 9 * * 1-5, timeZone: Europe/Lisbon }
window: { days: mon-fri, hours: 8am-18:00, endAt: 2099-01-01 }
budget: { maxCost: "2.5" }
approvalGates: publish, deploy
hypotheses: [It is the cache]
researchPolicy: { sources: arXiv, since: 2024 }
`;
const TOKENS = [
  ...'[]{},:-?#&*!|>\'"%@`~\\\t\n\r \u00a0\ufeff',
  ...[': ', '- ', ' #', '\n  ', '<<: ', '*base', '&base ', '---\n', '...\n', '```\n', '//', '/*', '%YAML 1.1\n---\n'],
  ...['!!str ', '!!binary ', '!!set ', '!!omap ', '!!pairs ', '!!merge ', '!!timestamp ', '!!null '],
  ...['null', 'no', '1e999', '__proto__', 'toString', '{toString: 1}', '[]', '{}', 'x-'],
];
const FIELDS = [...new Set(`${PLAN}${MISSION}`.match(/\w+(?=:)/g)), 'recurrence', 'startTime', 'toString', 'length'];
const VALUES = [null, true, 0, -1.5, '', 'yes', '10m', '2024', 'mon', '8am', 'BST', '* * * * *', '[1]', '{}', '[{'];
const plans = fc.constantFrom(PLAN, `\`\`\`yaml\n${PLAN}\`\`\`\n`, JSON.stringify(readPastedPlan(PLAN), undefined, 2));

const WORDS = [
  'Fix',
  'issue',
  'no',
  '010',
  '1.10',
  'a:',
  '#412',
  '#fff',
  '##',
  'C#',
  '&x',
  '*x',
  '!',
  '!x',
  '-',
  '?',
  '%',
];
const text = fc
  .oneof(
    fc.string({ unit: 'grapheme' }),
    fc.array(fc.constantFrom(...WORDS, ...TOKENS)).map((parts) => parts.join('')),
  )
  .map((written) => `a${written}z`);

export const properties = {
  'a damaged plan is read or refused, and what is read can be read again': fc.property(
    damaged(plans, TOKENS),
    (file) => {
      const plan = readOrRefusal(() => readPastedPlan(file));
      if (!(plan instanceof SocietyError)) assert.deepEqual(readPastedPlan(JSON.stringify(plan)), plan);
    },
  ),

  'a damaged mission is read or refused': fc.property(damaged(fc.constant(MISSION), TOKENS), (file) => {
    readOrRefusal(() => {
      const data = parseDocument({ text: file });
      return isFields(data) && parseInput(OPERATIONS.createMission.input, missionFields(data));
    });
  }),

  'any value in any field of a mission is read or refused': fc.property(
    fc.letrec<{ value: unknown; fields: Record<string, unknown> }>((tie) => ({
      value: fc.oneof(
        { maxDepth: 3 },
        fc.constantFrom(...VALUES),
        tie('fields'),
        fc.array(tie('value'), { maxLength: 2 }),
      ),
      fields: fc.dictionary(fc.constantFrom(...FIELDS), tie('value'), { maxKeys: 3 }),
    })).fields,
    (fields) => {
      readOrRefusal(() => parseInput(OPERATIONS.createMission.input, missionFields({ goal: 'Watch', ...fields })));
    },
  ),

  'a plan that a program saved is read exactly': fc.property(text, text, fc.boolean(), (goal, description, isJson) => {
    const plan = { goal, steps: [{ step_id: 'a', description }] };
    assert.deepEqual(readPastedPlan(isJson ? JSON.stringify(plan) : stringify(plan)), planOf(plan));
  }),

  'text with no quotes is kept whole or refused': fc.property(
    fc.array(fc.constantFrom(...WORDS), { minLength: 1, maxLength: 5 }).map((words) => words.join(' ')),
    (goal) => {
      const plan = readOrRefusal(() => readPastedPlan(`goal: ${goal}\ntemplate: bug_fix\n`));
      if (!(plan instanceof SocietyError)) assert.equal(plan.goal, goal);
    },
  ),
};
