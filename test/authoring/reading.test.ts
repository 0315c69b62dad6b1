/** Plan files with parameters, expressions and other files in them. */
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { readPastedPlan } from '../../src/input/pasted-plan.js';
import { readPlanFile } from '../../src/input/plan-file.js';
import { DEPLOY, folder, saved, TRIAGE } from './support.js';

const read = (text: string, name = 'plan.yaml') => readPlanFile(saved(name, text));
const withStep = (lines: string) => `goal: g\nsteps:\n  - step_id: a\n    ${lines.replaceAll('\n', '\n    ')}\n`;
const firstStep = async (lines: string) => (await read(withStep(lines))).steps?.[0];
saved('deploy.yaml', DEPLOY);

test('a plan with every construct is read, and holds no path', async () => {
  const plan = await read(TRIAGE);
  expect(plan.params).toEqual({ repo: { type: 'string' }, limit: { type: 'integer', default: 20 } });
  expect(plan.steps).toMatchObject([
    { output: { type: 'array', items: { required: ['id', 'severity'] } } },
    { max_parallel: 4, steps: [{ step_id: 'patch' }, { run: 'test' }] },
    { when: 'size(steps.list.output) > params.limit' },
    { timeout_ms: 7_200_000 },
    { sleep: 1_800_000 },
    { description: 'Deploy it', params: { target: { type: 'string' } }, steps: [{ step_id: 'push' }] },
  ]);
  expect(JSON.stringify(plan)).not.toContain('deploy.yaml');
  expect(await read(JSON.stringify({ $schema: './plan.schema.json', ...plan }), 'plan.json')).toEqual(plan);
});

test('the steps of a group take the same casual forms as any other', async () => {
  const inner = '{step_id: 1.10, description: d, timeout_ms: 2h, edits: yes, x-note: n}, {step_id: z, sleep: 250}';
  expect((await firstStep(`steps: [{step_id: b, steps: [${inner}]}]`))?.steps?.[0]?.steps).toMatchObject([
    { step_id: '1.10', timeout_ms: 7_200_000, edits: true },
    { sleep: 250 },
  ]);
});

describe("the user's own data", () => {
  const DATA = [{ 'x-id': 1, none: null, on: true, word: 'yes', digits: '12', list: 'a, b', sleep: '1h' }, null, 0.5];

  test.each(['plan.yaml', 'plan.json'])('is kept exactly in %s', async (name) => {
    const schema = { properties: { 'x-id': { const: null }, steps: { maxItems: 2 } }, default: DATA[0] };
    const step = { step_id: 'a', description: 'd', for_each: DATA, output: schema };
    const plan = { goal: 'g', params: { p: schema, q: {} }, args: { q: DATA }, steps: [step] };
    schema.default = { none: null, word: 'yes' } as never;
    const { stringify } = await import('yaml');
    const text = name.endsWith('json') ? JSON.stringify(plan) : stringify(plan);
    const { params, args, steps } = await read(text, name);
    expect([params, args, steps?.[0]?.for_each, steps?.[0]?.output]).toEqual([plan.params, plan.args, DATA, schema]);
  });

  test('is text where its schema says so', async () => {
    const plan = await read(`params:
  code: { type: string, default: 007, description: 2024 }
  python: { type: [string, null], enum: [3.9, 3.10, null] }
  tags: { type: array, items: { type: string } }
  price: { type: number, minimum: 0.10 }
args: { python: 3.10, tags: [1.0, true], price: 9.90 }
${withStep('description: d')}`);
    expect(plan.params).toMatchObject({
      code: { default: '007', description: '2024' },
      python: { type: ['string', 'null'], enum: ['3.9', '3.10', null] },
      price: { minimum: 0.1 },
    });
    expect(plan.args).toEqual({ python: '3.10', tags: ['1.0', 'true'], price: 9.9 });
  });
});

test.each([
  ['for_each: [3.9, 3.10]', /line 5: step "a": for_each\.1: YAML reads 3\.10 as the number 3\.1\. Put it in quotes/],
  ['for_each: [007]', /line 5: .*007.* in quotes/],
  ['for_each: [12345678901234567891]', /line 5: .*exactly.* in quotes/],
  ['for_each:\n  - Fix #4', /line 6, .*comment.* in quotes/],
  ['when: !params.dry', /line 5, .* in quotes/],
  ['when: !(1 > 2)', /line 5, .* in quotes/],
  ['when: ! true', /line 5, .* in quotes/],
  ['when: 1 > 2 ? true : false', /line 5, .* in quotes/],
  [`when: "a" == 'a'`, /line 5, .* in quotes/],
  ["when: size('a #1') > 0", /line 5, .*comment.* in quotes/],
  ['for_each: [1, 2].map(n, n)', /line 5, .* in quotes/],
  ['repeat: { until: output[0] > 1, max: 2 }', /line 5, .* in quotes/],
  ['repeat: { until: output.all(n, n > 1), max: 2 }', /line 5, .* in quotes/],
  ['repeat: { until: output ? true : false, max: 2 }', /line 5, .* in quotes/],
  ["uses: ./deploy.yaml\nwith: { target: 'prod' }", /line 6: .*"'prod'"/],
  ['uses: ./deploy.yaml\nwith:\n  targt: "1"', /line 7: .*Did you mean "target"/],
  ['foreach: [1]', /line 5: step "a": unknown field "foreach" \(did you mean "for_each"\?\)/],
  ['timeout: 2h', /line 5: .*did you mean "timeout_ms"/],
  ['steps:\n  - step_id: b\n    description: d\n    timeout_ms: soon', /line 8: step "a\/b": timeout_ms: "soon"/],
  ['steps:\n  - step_id: b\n    description: d\n    wen: x', /line 8: step "a\/b": .*did you mean "when"/],
  ['steps:\n  - description: d', /line 6: step number 1 of step "a": step_id: is required/],
  ['steps:\n  - step_id: b\n    description: d\n    when: parms.x', /line 8: step "a\/b": when: .*params/],
  ['output:\n  type: object\n  requird: [a]', /line 7: step "a": output\.requird: .*"required"/],
  ['uses: ./none.yaml', /line 5: step "a": uses: Cannot read .*none\.yaml: there is no such file/],
  ['uses: ./', /line 5: .*it is a folder/],
  ['uses: ./plan.yaml', /line 5: .*use one another: .*plan\.yaml → .*plan\.yaml/],
])('%j is refused with its line and the remedy', async (lines, fault) => {
  await expect(read(withStep(`description: d\n${lines}`))).rejects.toMatchObject({
    code: 'invalid_plan',
    message: expect.stringMatching(new RegExp(`^\\S*plan\\.yaml: ${fault.source}`)),
  });
});

test('each of several faults has its line, in JSON too, and a merged field has that of its anchor', async () => {
  const steps = [
    { step_id: 'a', description: 'd', kind: 'tsk' },
    { step_id: 'b', dependson: [] },
  ];
  await expect(read(JSON.stringify({ goal: 'g', steps }, undefined, 2), 'plan.json')).rejects.toThrow(
    /plan\.json: line 11: step "b": unknown field "dependson".*; line 7: step "a": kind: "tsk"/,
  );
  await expect(read(`x-a: &a\n  depends_on: [z]\n${withStep('description: d\n<<: *a')}`)).rejects.toThrow(/line 2: /);
  await expect(read(`params: {n: {type: integer}}\nargs:\n  n: x\n${withStep('sleep: 1s')}`)).rejects.toThrow(
    /line 3: args\.n: /,
  );
});

describe('a used file', () => {
  test('is found beside the file that names it, through a link too, and sees the item', async () => {
    saved('lib/inner.json', '[{"step_id": "x", "description": "d", "when": "item > 1"}]');
    saved('lib/outer.yaml', withStep('for_each: [1, 2]\nuses: inner.json'));
    symlinkSync(join(folder, 'lib/outer.yaml'), join(folder, 'link.yaml'));
    expect(await firstStep('uses: ./link.yaml')).toMatchObject({ steps: [{ steps: [{ when: 'item > 1' }] }] });
  });

  test.each([
    [
      withStep('description: d\nwhen: params.x'),
      /used\.yaml: line 5: step "a\/a": when: .* used by .*plan\.yaml, line 4/,
    ],
    [withStep('descripton: d'), /used\.yaml: line 4: step "a": unknown field/],
    [withStep('description: a: b'), /used\.yaml: line 4, /],
    [withStep('uses: ./plan.yaml'), /used\.yaml: line 4: .*plan\.yaml → .*used\.yaml → .*plan\.yaml/],
    [`allow_self_review: true\n${withStep('description: d')}`, /used\.yaml: line 1: allow_self_review: .*cannot apply/],
    [`args: {}\n${withStep('description: d')}`, /used\.yaml: line 1: args: .*"with"/],
  ])('has its own faults named: %j', async (text, fault) => {
    saved('used.yaml', text);
    await expect(read(withStep('uses: ./used.yaml'))).rejects.toThrow(fault);
  });

  test('may repeat a setting of the plan that uses it', async () => {
    saved('used.yaml', 'allow_self_review: true\ntemplate: bug_fix');
    const { steps } = await read(`allow_self_review: true\n${withStep('uses: ./used.yaml')}`);
    expect(steps?.[0]?.steps?.length).toBeGreaterThan(1);
  });

  test('cannot unfold past the step limit', async () => {
    for (let at = 0; at < 40; at++)
      saved(`${at}.yaml`, `[{step_id: a, uses: ./${at + 1}.yaml}, {step_id: b, uses: ./${at + 1}.yaml}]`);
    saved('40.yaml', withStep('description: d'));
    await expect(read(withStep('uses: ./0.yaml'))).rejects.toThrow(/limited to 25000 steps/);
  });

  test('is never opened for a pasted plan', () => {
    expect(() => readPastedPlan(withStep(`uses: ${join(folder, 'deploy.yaml')}`))).toThrow(/^line 4: .*is a file/);
  });
});
