/** Live output between two real daemons: `ada` leads and follows, and `ben` does the work. */
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { browserTest, openDashboard } from '../dashboard/browser.js';
import { cli, PATIENTLY, startCli, startDaemon, type TestDaemon, tempFolder } from '../support/daemon.js';

const SECRET = 'Zq7Xv9Kw3Jp5Hm8Tn2';
const SCRIPT = String.raw`
until_there() { until [ -e "$1" ]; do sleep 0.05; done; }
printf 'key Zq7Xv9Kw3'
printf '\033]0;title\007<b>warning</b> \303' >&2
until_there go
printf '\251\n' >&2
sleep 0.1
printf 'Jp5Hm8Tn2\n'
`;

let ada: TestDaemon;
let ben: TestDaemon;
const cwd = tempFolder();
beforeAll(async () => {
  writeFileSync(join(cwd, 'talk.sh'), SCRIPT);
  ada = await startDaemon(['--room', 'output']);
  const commands = ['--command', 'talk=sh talk.sh', '--cwd', cwd, '--env', 'DEPLOY_TOKEN', '--trust', ada.did];
  ben = await startDaemon(['--room', 'output', ...ada.peerArgs, ...commands], undefined, { DEPLOY_TOKEN: SECRET });
  await ada.client.waitForPeers(1);
});

const summon = async (step: { step_id: string; run?: string }) =>
  (await ada.client.summon({ goal: 'g', steps: [{ description: 'd', ...step }] })).chain_id;

test("a command's two streams reach another member's terminal as text, with no part of a secret", async () => {
  const id = await summon({ step_id: 'talk', run: 'talk' });
  const following = startCli(ada.home, ['step', 'logs', 'talk', '--follow']);
  await expect.poll(() => following.output.stdout, PATIENTLY).toContain('warning');
  await expect.poll(async () => (await ada.client.getChain(id)).steps[0].last_output_at, PATIENTLY).toBeDefined();
  expect((await cli(ada.home, 'chain', 'show', id)).stdout).toMatch(/talk +executing .* wrote \d+s ago/);
  writeFileSync(join(cwd, 'go'), '');

  const { code, stdout, stderr } = await following.finished;
  expect([code, stderr]).toEqual([0, '']);
  expect(stdout.replace('key ', '')).toBe('\\u001b]0;title\\u0007<b>warning</b> é\n[redacted]\n');
  expect((await cli(ada.home, 'step', 'logs', 'talk')).stdout).toBe(stdout);
  expect((await ada.client.getChain(id)).steps[0].result).toEqual({ memo: expect.any(String), artifacts: [] });
});

test('a handler in a client can flood, and plain HTTP follows it', async () => {
  const worker = ben.client.work((_, { log }) => {
    log('first\n');
    for (let count = 0; count < 50_000; count++) log(`${'x'.repeat(999)}\n`);
    log(`last ${SECRET}`);
    return 'done';
  });
  onTestFinished(() => worker.stop());
  const chain_id = await summon({ step_id: 'flood' });
  const headers = { authorization: `Bearer ${readFileSync(join(ada.home, 'api-token'), 'utf8').trim()}` };
  const follow = (step_id: string) =>
    fetch(`${ada.api}/v1/followStep`, { method: 'POST', headers, body: JSON.stringify({ step_id, chain_id }) });

  const events = (await (await follow('flood')).text()).trim().split('\n\n');
  const text = events.map((event) => JSON.parse(event.slice('data: '.length)).text).join('');
  expect(text).toMatch(/^first\n[x\n]+\[4\d\.?\d? MiB of output left out\]\n.*last \[redacted\]$/s);
  expect((await ada.client.getChain(chain_id)).steps[0].history[0].transcript.size).toBe(50_000_021);
  expect((await follow('flod')).status).toBe(404);
});

browserTest("the dashboard's step panel shows the output as it comes, as text", async () => {
  let say = (_text: string): void => {};
  const worker = ben.client.work((_, { log, signal }) => {
    say = log;
    log('<img src=x onerror=alert(1)> \x1b[31mred\n');
    return new Promise((_, reject) => signal.addEventListener('abort', reject));
  });
  onTestFinished(() => worker.stop());
  const page = await openDashboard(ada.home, `/chains/${await summon({ step_id: 'shown' })}`);
  await page
    .getByRole('region', { name: 'Graph of steps' })
    .getByRole('button', { name: /^shown/ })
    .click();
  const output = page.getByRole('region', { name: 'Output' });
  await expect.poll(() => output.textContent(), PATIENTLY).toBe('<img src=x onerror=alert(1)> \\u{1b}[31mred\n');
  say(`${'a line of output\n'.repeat(40)}and more`);
  await expect.poll(() => output.textContent(), PATIENTLY).toMatch(/and more$/);
  await page.getByText(/^Last wrote \d+ s ago\.$/).waitFor();
});
