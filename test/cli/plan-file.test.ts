import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readPlanFile } from '../../src/cli/plan/plan-file.js';
import { tempFolder } from '../support/daemon.js';

const folder = tempFolder();

function read(name: string, content: string | Buffer) {
  writeFileSync(join(folder, name), content);
  return readPlanFile(join(folder, name));
}

const YAML = `# A release
goal: 发布 الإصدار
steps:
  - &base
    step_id: 1.10   # not 1.1
    description: 2024
    max_retries: 1
    depends_on:
  - <<: *base
    step_id: 007
    depends_on: [1.10]
  - step_id: true
    description: |
      two
      lines
    depends_on:
      - 007
`;

const JSON_WITH_COMMENTS = `{
\t// A release
\t"goal": "发布 الإصدار",
\t"steps": [
\t\t{"step_id": 1.10, "description": 2024, "max_retries": 1, "depends_on": null},
\t\t{"step_id": "007", "description": "2024", "max_retries": 1, "depends_on": [1.10]},
\t\t{"step_id": "true", "description": "two\\nlines", "depends_on": ["007"]},
\t]
}`;

test.each([
  ['plan.yaml', YAML],
  ['plan.json', JSON_WITH_COMMENTS],
])('%s is read as written, with a BOM and CRLF', async (name, text) => {
  expect(await read(name, `\uFEFF${text.replaceAll('\n', '\r\n')}`)).toEqual({
    goal: '发布 الإصدار',
    steps: [
      { step_id: '1.10', kind: 'task', description: '2024', max_retries: 1, depends_on: [] },
      { step_id: '007', kind: 'task', description: '2024', max_retries: 1, depends_on: ['1.10'] },
      { step_id: 'true', kind: 'task', description: 'two\nlines', depends_on: ['007'] },
    ],
  });
});

test.each([
  ['a.json', '{\n"goal": "g"\n"steps": []}', /a\.json: line 3, column 1: not valid JSON: comma expected/],
  ['a.json', '{"goal": "g",\n"goal": "h"}', /line 2, .*"goal" is given twice/],
  ['a.yaml', 'goal: g\nsteps:\n  - step_id: a\n   description: d\n', /line 4, .*not valid YAML/],
  ['a.yaml', 'goal: g\nsteps: *missing\n', /line 2, .*&missing/],
  ['a.yaml', 'goal: g\nstep: []\n', /unknown field "step"/],
  ['a.yaml', 'goal: g\n', /needs "steps"/],
  ['a.yaml', '', /a plan has a "goal"/],
  ['a.yaml', 'goal: g\nsteps: [{step_id: a, description: d, depends: [b]}]', /step "a": unknown field "depends"/],
  ['a.yaml', 'goal: g\nsteps: [{step_id: a, description: d, depends_on: [b]}]', /"a".*"b"/],
])('%s holding %j is refused, with the fault', async (name, text, fault) => {
  await expect(read(name, text)).rejects.toMatchObject({ code: 'invalid_plan', message: expect.stringMatching(fault) });
});

test('a file in another encoding is refused, not misread', async () => {
  await expect(read('latin.yaml', Buffer.from('goal: café', 'latin1'))).rejects.toThrow(/Save it as UTF-8/);
});
