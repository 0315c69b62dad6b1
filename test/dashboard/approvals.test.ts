import { beforeAll, expect, onTestFinished } from 'vitest';
import { LocalMesh } from '../../src/cli/mesh/local-mesh.js';
import { PATIENTLY, startDaemon, type TestDaemon, tempFolder } from '../support/daemon.js';
import { task } from '../support/sim.js';
import { browserTest, openDashboard } from './browser.js';

const HOSTILE = '<img src=x onerror=alert(1)><script>alert(2)</script><a href="javascript:alert(3)">x</a>';
const home = tempFolder();
let daemon: TestDaemon;
beforeAll(async () => {
  daemon = await startDaemon(['--name', 'ada'], home);
  daemon.client.work(({ description }) => ({
    memo: `${description}\u202e\u{e0041}`,
    artifacts: [{ artifact_type: 'diff', content: `${'line\n'.repeat(20_000)}the last line` }],
  }));
});

const gated = async (goal: string, draft = 'Write it.') =>
  (
    await daemon.client.summon({
      goal,
      steps: [task('draft', [], { description: draft }), task('post', ['draft'], { action: 'publish' })],
    })
  ).chain_id;

browserTest(
  'the inbox shows what will happen and with which inputs, as text, and a denial keeps its reason',
  async () => {
    const page = await openDashboard(home);
    await page.getByText('Nothing is waiting for you').waitFor();
    const id = await gated(HOSTILE, HOSTILE);
    const request = page.getByRole('article');
    await request.getByRole('button', { name: 'Show more' }).click();
    await request.getByText('the last line').waitFor();

    for (const text of ['Asked by ada', 'Do post.', `${HOSTILE}\\u{202e}\\u{e0041}`])
      await expect.poll(() => request.innerText(), PATIENTLY).toContain(text);
    expect(await request.locator('img, script, [href^=javascript]').count()).toBe(0);
    await expect.poll(() => page.title(), PATIENTLY).toBe('(1) Inbox · society-node');

    await request.getByLabel('Reason for denying').fill('Not on a Friday');
    await page.keyboard.press('Enter');
    await page.getByRole('status').getByText('Denied.').waitFor();
    expect((await daemon.client.waitForChain(id)).steps[1]).toMatchObject({
      status: 'skipped',
      reason: expect.stringContaining('Not on a Friday'),
    });
  },
);

browserTest('characters that hide text are spelt out, and those that shape it are kept', async () => {
  const shaped = '❤\ufe0f 👩\u200d💻 می\u200cروم';
  const id = await gated('Hidden', `a\u200d\ufe01\u{e0101}\u00ad\u200fb ❤\ufe0f\ufe0f ${shaped}`);
  const page = await openDashboard(home);
  const shown = await page.getByRole('article').innerText();
  expect(shown).toContain(`a\\u{200d}\\u{fe01}\\u{e0101}\\u{ad}\\u{200f}b ❤\ufe0f\\u{fe0f} ${shaped}`);
  await daemon.client.cancelChain(id);
});

browserTest('an unknown chain has a heading above its error', async () => {
  const page = await openDashboard(home, '/chains/nope');
  await page.getByRole('heading', { name: 'Chain', exact: true }).waitFor();
  await page.getByRole('alert').getByText('There is no chain nope').waitFor();
});

browserTest('an approver on another daemon gives up on a step, and the focus stays with its request', async () => {
  const mesh = await LocalMesh.start(tempFolder(), [{ name: 'ada' }, { name: 'ben' }]);
  onTestFinished(() => mesh.close());
  const [ada, ben] = [mesh.agent('ada'), mesh.agent('ben')];
  ada.client.work(() => Promise.reject(new Error('Broken.')));
  const approvers = [ben.client.did];
  const steps = [task('build', [], { max_retries: 0 })];
  const { id } = await ada.client.createMission({ goal: 'Build', approvers, steps });
  const page = await openDashboard(ben.home);
  await page.getByText('fails the cycle').waitFor();
  await page.getByRole('button', { name: 'Deny' }).press('Enter');
  await page.locator('[role=status]:focus').waitFor();
  await expect.poll(() => ada.client.listCheckpoints(id), PATIENTLY).toHaveLength(1);
});

browserTest('a question is shown as text, and answered by a choice or in words', async () => {
  const own = tempFolder();
  const { client } = await startDaemon([], own);
  client.work(async (_, { ask }) => `${await ask(HOSTILE, { choices: ['Postgres', 'SQLite'] })} ${await ask('Why?')}`);
  const page = await openDashboard(own);
  const { chain_id } = await client.summon({ goal: 'Build', steps: [task('storage')] });
  await page.getByRole('article').getByText(HOSTILE).waitFor();
  await page.getByRole('button', { name: 'SQLite' }).click();
  await page.getByLabel('Your answer').fill('is small');
  await page.getByRole('button', { name: 'Answer' }).click();
  expect((await client.waitForChain(chain_id)).steps[0]?.result?.memo).toBe('SQLite is small');
});
