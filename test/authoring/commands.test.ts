/** `plan check`, `plan graph` and `plan schema`, and `--param` on the commands that summon. */
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { AjvJsonSchemaValidator } from '@modelcontextprotocol/sdk/validation/ajv';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { checkedPlan } from '../../src/cli/plan/checked.js';
import { mermaidLines } from '../../src/cli/plan/mermaid.js';
import { editorSchema } from '../../src/input/editor-schema.js';
import { ROOT, read, SAMPLES } from '../docs/pages.js';
import { cli, tempFolder } from '../support/daemon.js';
import { DEPLOY, saved, TRIAGE } from './support.js';

saved('deploy.yaml', DEPLOY);
const triage = saved('triage.yaml', TRIAGE);
const home = join(tempFolder(), 'home');

test('plan check says what a plan needs, or where its fault is, and makes no home', async () => {
  const bad = saved('bad.yaml', TRIAGE.replace('params.limit', 'params.limt'));
  const [good, json, refused] = await Promise.all([
    cli(home, 'plan', 'check', triage),
    cli(home, 'plan', 'check', triage, '--json', '--param', 'repo=007'),
    cli(home, 'plan', 'check', bad),
  ]);
  expect(good).toEqual({
    code: 0,
    stderr: '',
    stdout: `${triage} is valid: 9 steps, with 2 groups, 1 fan-out, 1 condition, 1 review.
params    repo (required), limit = 20
commands  test
actions   deploy
signals   ci_passed
`,
  });
  expect(JSON.parse(json.stdout)).toMatchObject({ ok: true, steps: 9, params: [{ value: '007' }, { value: 20 }] });
  expect(refused).toMatchObject({
    code: 2,
    stdout: '',
    stderr: expect.stringMatching(/bad\.yaml: line 18: .*"limit"/),
  });
  await expect(checkedPlan(saved('t.yaml', 'goal: g\ntemplate: bugfix'))).rejects.toThrow(/line 2: template: "bugfix"/);
  expect(existsSync(home)).toBe(false);
});

test('run refuses a missing value before it starts anything, and resumes only with the same values', async () => {
  const plan = saved(
    'echo.yaml',
    'goal: g\nparams: {a: {type: string}, b: {default: 1}}\nsteps: [{step_id: s, description: d}]',
  );
  const runs = tempFolder();
  const run = (...flags: string[]) => cli(runs, 'run', plan, '--agents', '1', '--exec', 'echo done', ...flags);
  expect(await run()).toMatchObject({ code: 2, stderr: expect.stringContaining('needs --param a=VALUE') });
  expect(readdirSync(runs)).toEqual([]);
  expect(JSON.parse((await run('--param', 'a=007', '--json')).stdout).args).toEqual({ a: '007', b: 1 });
  expect((await run('--param', 'a=008', '--resume')).stderr).toMatch(/no run of this plan/);
  expect((await run('--param', 'b=1', '--param', 'a=007', '--resume')).stderr).toMatch(/Resuming with 1 of 1/);
}, 120_000);

describe('plan graph', () => {
  const graphOf = async (path: string) => mermaidLines((await checkedPlan(path)).steps);

  test('draws groups, fan-outs, conditions, reviews and waits', async () => {
    expect((await graphOf(triage)).join('\n')).toBe(`flowchart TD
  s1["list"]
  subgraph s2["fix · for each of steps.list.output.filter(bug, bug.severity == 'high') · 4 at a time"]
    s7["patch"]
    s8{{"tests<br>runs test"}}
  end
  s3["page<br>when size(steps.list.output) #gt; params.limit"]
  s4(["ci<br>waits for ci_passed, up to 2h"])
  s5(["soak<br>sleeps 30m"])
  subgraph s6["ship"]
    s9["push<br>action deploy"]
  end
  s1 --> s2
  s7 <-->|review| s8
  s1 -.-> s3
  s2 --> s4
  s4 --> s5
  s5 --> s6`);
  });

  test.each([
    ['"] --> x["', '#quot;] --#gt; x[#quot;'],
    ['<b>`*a*`', '#lt;b#gt;#96;#42;a#42;#96;'],
    ['%% #35; $$', '#37;#37; #35;35#59; #36;#36;'],
    ['direction LR', 'direction#32;LR'],
    ['_a_ [b](c) fa:fa-x', '#95;a#95; [b]#40;c) fa#58;fa-x'],
    ['1. 検査', '1#46; 検査'],
  ])('keeps the ID %s as text', async (step_id, label) => {
    const path = saved('id.json', JSON.stringify({ goal: 'g', steps: [{ step_id, description: 'd' }] }));
    expect(await graphOf(path)).toEqual(['flowchart TD', `  s1["${label}"]`]);
  });
});

describe('plan schema', () => {
  const validate = new AjvJsonSchemaValidator().getValidator(JSON.parse(JSON.stringify(editorSchema())));
  const faultsIn = (text: string) => validate(parse(text, { merge: true })).errorMessage;
  const withStep = (fields: string) =>
    `goal: g\nsteps: [{step_id: g, steps: [{step_id: 1.10, description: 5, ${fields}}]}]`;

  test('takes every plan in the docs and the examples', () => {
    const files = readdirSync(join(ROOT, 'examples'), { recursive: true, encoding: 'utf8' });
    const texts = [
      ...files.filter((name) => /\.ya?ml$/.test(name)).map((name) => read(join('examples', name))),
      ...SAMPLES.filter(({ lang }) => lang === 'yaml').map(({ text }) => text),
    ];
    const plans = texts.filter((text) => /^goal:/m.test(text) && /^steps:/m.test(text) && !/^cadence:/m.test(text));
    expect(plans.length).toBeGreaterThan(1);
    for (const text of [TRIAGE, ...plans]) expect(faultsIn(text), text).toBeUndefined();
  });

  test.each([
    [true, `$schema: ./plan.schema.json\nx-a: 1\non_max_retries: SKIP\n${withStep('x-b: 2, action: ~')}`],
    [true, withStep('timeout_ms: 1h 30m, retry_delay_ms: "250", max_retries: "3", edits: yes, kind: Task')],
    [true, withStep('requirements: {capabilities: "a, b"}, for_each: [null, {a: 1}], when: true, depends_on: []')],
    [true, withStep('sleep: 250')],
    [true, 'goal: g\nsteps: {step_id: a, steps: {step_id: b, sleep: 2h}}'],
    [false, withStep('timeout_ms: soon')],
    [false, withStep('foreach: [1]')],
    [false, withStep('kind: tsk')],
    [false, withStep('edits: maybe')],
    [false, withStep('repeat: {max: 2}')],
    [false, withStep('output: list')],
    [false, withStep('max_parallel: 0')],
    [false, 'goal: g\nsteps: {id: a}'],
    [false, 'goal: g\nsteps: []'],
  ])('agrees with the reader: %s for %j', async (isValid, text) => {
    const isRead = await checkedPlan(saved('one.yaml', text)).then(Boolean, () => false);
    expect([isRead, faultsIn(text) === undefined]).toEqual([isValid, isValid]);
  });
});
