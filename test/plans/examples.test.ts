/** The plans in examples/plans, run from their files by the real command, as docs/plans.md runs them. */
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { gunzipSync } from 'node:zlib';
import { expect, test, vi } from 'vitest';
import { cli, PATIENTLY, startDaemon, tempFolder } from '../support/daemon.js';
import { outcomes, outputOf, statuses, stepOf } from './support.js';

const example = (path: string) => fileURLToPath(new URL(`../../examples/plans/${path}`, import.meta.url));
const command = (name: string, line: string) => ['--command', `${name}=${line}`];

async function run(...args: string[]) {
  const home = tempFolder();
  const { code, stdout, stderr } = await cli(home, 'run', ...args, '--json');
  expect(code, stderr).toBe(0);
  return { home, chain: JSON.parse(stdout) };
}

test.each([
  [[], 'skipped'],
  [['--param', 'limit=3'], 'completed'],
])('triage with %j fixes the two bad bugs, sends one back, and its page is %s', async (params, page) => {
  const failsOnce = `grep -q '"index": *1' "$SOCIETY_STEP_FILE" && grep -q '"attempt": *1' "$SOCIETY_STEP_FILE" && { echo 1 test fails; exit 1; }; true`;
  const { chain } = await run(
    example('triage/plan.yaml'),
    ...['--exec', 'echo Done.', ...params],
    ...command('bugs', `cat '${example('triage/bugs.json')}'`),
    ...command('test', failsOnce),
  );
  expect(chain.steps.flatMap(({ item }) => item?.id ?? [])).toEqual([311, 320]);
  expect(outcomes(chain, 'fix[0]/patch')).toEqual(['accepted']);
  expect(stepOf(chain, 'fix[1]/patch').history).toMatchObject([
    { detail: expect.stringContaining('1 test fails') },
    { outcome: 'accepted' },
  ]);
  expect(statuses(chain)).toMatchObject({ page, report: 'completed' });
});

test('the pipeline passes compressed files from step to step, with no agent', async () => {
  const pages = tempFolder();
  for (const [at, text] of ['Kelp and kelp', 'kelp, urchin', 'Ångström', 'urchin'].entries())
    writeFileSync(join(pages, `${at}.md`), text);
  const words = `'${process.execPath}' '${example('pipeline/words.mjs')}'`;
  const { home, chain } = await run(
    example('pipeline/plan.yaml'),
    ...command('split', `${words} split '${pages}'`),
    ...command('count', `${words} count`),
    ...command('merge', `${words} merge`),
  );
  expect(outputOf(chain, 'count')).toEqual([4, 2, 1]);
  const saved = readdirSync(home, { recursive: true, encoding: 'utf8' }).find((path) => path.endsWith('words.json.gz'));
  const counts = JSON.parse(gunzipSync(readFileSync(join(home, saved as string))).toString());
  expect(Object.fromEntries(counts)).toEqual({ kelp: 3, urchin: 2, and: 1, ångström: 1 });
});

test('the release waits for a passing signal and an approval, and its log verifies', async () => {
  const { home, client } = await startDaemon(['--exec', 'echo Done.']);
  const summoned = await cli(
    home,
    'summon',
    '--file',
    example('release/plan.yaml'),
    '--param',
    'version=1.4.0',
    '--json',
  );
  const { chain_id } = JSON.parse(summoned.stdout);
  expect(stepOf(await client.getChain(chain_id), 'ci[0]').waiting.reason).toBe('signal');
  for (const passed of [false, true])
    expect(
      (await cli(home, 'chain', 'signal', chain_id, 'ci_finished', '--data', JSON.stringify({ passed }))).code,
    ).toBe(0);

  await vi.waitFor(async () => expect(await client.listApprovals()).toHaveLength(1), PATIENTLY);
  const [request] = await client.listApprovals();
  expect(request).toMatchObject({ step_id: 'ship/push', params: { tag: 'v1.4.0' }, inputs: [{ step_id: 'notes' }] });
  await client.approve(request.id);
  expect(statuses(await client.waitForChain(chain_id))).toMatchObject({
    'ci[1]': 'completed',
    'ship/smoke': 'completed',
  });
  expect(await client.verify(chain_id)).toEqual({ ok: true, problems: [] });
});
