/** Reading and steering one chain, on real daemons. ada summons, ben works, and cyd only watches. */
import { readFileSync } from 'node:fs';
import type { Locator, Page } from 'playwright-core';
import { afterAll, describe, expect, onTestFinished } from 'vitest';
import { LocalMesh } from '../../src/cli/mesh/local-mesh.js';
import type { WorkHandler } from '../../src/index.js';
import { PATIENTLY, startDaemon, tempFolder } from '../support/daemon.js';
import { review, stepOf, task } from '../support/sim.js';
import { git, repository, write } from '../workspaces/support.js';
import { browserTest, look, openDashboard } from './browser.js';

const button = (page: Page, name: string): Locator => page.getByRole('button', { name, exact: true });
const panel = (page: Page): Locator => page.getByRole('complementary', { name: 'Step' });
const list = (page: Page, name: string): Locator => page.getByRole('list', { name, exact: true });
const goTo = (page: Page, path: string) => page.evaluate(`location.hash = ${JSON.stringify(path)}`);

describe('steering a chain', { timeout: 120_000 }, () => {
  let starting: Promise<LocalMesh> | undefined;
  afterAll(async () => (await starting)?.close());

  async function agents() {
    starting ??= LocalMesh.start(tempFolder(), [{ name: 'ada' }, { name: 'ben' }, { name: 'cyd' }]);
    const mesh = await starting;
    const [ada, ben, cyd] = [mesh.agent('ada'), mesh.agent('ben'), mesh.agent('cyd')];
    function benWorks(handler: WorkHandler): void {
      const worker = ben.client.work(handler);
      onTestFinished(() => worker.stop());
    }
    async function summon(plan: Parameters<typeof ada.client.summon>[0]): Promise<string> {
      const { chain_id } = await ada.client.summon(plan);
      onTestFinished(() => ada.client.cancelChain(chain_id).then(nothing, nothing));
      return chain_id;
    }
    return { mesh, ada, ben, cyd, benWorks, summon };
  }
  const nothing = (): void => {};

  browserTest('offers a review to whoever may take it, keeps feedback, and shows every rejected draft', async () => {
    const { ada, ben, benWorks, summon } = await agents();
    const id = await summon({
      goal: 'Write the notice',
      steps: [task('draft', [], { max_retries: 1, retry_delay_ms: 1 }), review('check', ['draft'])],
      on_max_retries: 'escalate',
    });
    benWorks(({ attempt }) => `Notice, version ${attempt}.`);
    const author = await openDashboard(ben.home, `/chains/${id}?step=check`);
    await author.getByText(/You cannot take this review: .*their own work/).waitFor();
    await author.getByText('waits to be claimed by hand').waitFor();
    expect(await button(author, 'Take this review').count()).toBe(0);
    await author.close();

    const page = await openDashboard(ada.home, `/chains/${id}?step=check`);
    await page.getByText('You can take this review').waitFor();
    expect(await page.getByText('No agent').count()).toBe(0);
    await button(page, 'Take this review').click();
    await page.getByLabel('Feedback').fill('Too vague.');
    await page.reload();
    await page.getByText('The feedback that you typed is kept.').waitFor();
    await button(page, 'Take this review').click();
    expect(await page.getByLabel('Feedback').inputValue()).toBe('Too vague.');
    await button(page, 'Reject').click();

    await button(page, 'Take this review').click();
    await panel(page).getByText('Notice, version 2.').waitFor();
    await list(page, 'Earlier drafts').getByText('Notice, version 1.').waitFor();
    await list(page, 'Earlier drafts').getByText('Too vague.').waitFor();
    expect(await page.getByLabel('Feedback').inputValue()).toBe('');
    await look(page, 'chain-second-review');
    await page.getByLabel('Feedback').fill('Still no date.');
    await button(page, 'Reject').click();
    await page.getByText('Your verdict is recorded.').waitFor();

    await goTo(page, `/chains/${id}?step=draft`);
    await button(page, 'Retry').waitFor();
    const attempts = list(page, 'Attempts').locator('> li');
    await attempts.nth(1).getByText('Notice, version 2.').waitFor();
    await attempts.first().getByText('The work that was sent back').click();
    await expect
      .poll(() => attempts.allInnerTexts(), PATIENTLY)
      .toEqual([
        expect.stringMatching(/version 1\..*rejected the work.*ada.*Too vague\./s),
        expect.stringMatching(/version 2\..*rejected the work.*ada.*Still no date\./s),
      ]);
    await look(page, 'chain-rejected');
  });

  browserTest('gives the approver its controls after a handover, and says what a skip will do', async () => {
    const { ada, ben, cyd, benWorks, summon } = await agents();
    const id = await summon({
      goal: 'Release',
      steps: [
        task('build', [], { max_retries: 0 }),
        task('notes', ['build']),
        task('post', ['notes'], { action: 'publish' }),
        review('check', ['build']),
        task('wipe', ['check'], { action: 'delete_data' }),
      ],
      on_max_retries: 'escalate',
    });
    await ada.client.handOver(id, ben.client.did);
    benWorks(({ step_id }) => (step_id === 'build' ? { status: 'failed', memo: 'No compiler.' } : 'Done.'));
    const bystander = await openDashboard(cyd.home, `/chains/${id}?step=build`);
    await bystander.getByText('Only the leader or an approver').waitFor();
    expect(await bystander.getByRole('button', { name: /Retry|Skip|Cancel|Abandon/ }).count()).toBe(0);
    await bystander.close();

    const page = await openDashboard(ada.home, `/chains/${id}?step=build`);
    await button(page, 'Retry').click();
    await page.getByText('Attempt 2').waitFor();
    await list(page, 'Attempts').getByText('No compiler.').nth(1).waitFor();
    await button(page, 'Skip…').click();
    await button(page, 'Skip for good').waitFor();
    expect(await list(page, 'These go on without its result').getByRole('listitem').allInnerTexts()).toEqual([
      expect.stringMatching(/^post does publish, once it is approved/),
      expect.stringMatching(/^notes/),
    ]);
    expect(await list(page, 'These are skipped too').getByRole('listitem').allInnerTexts()).toEqual([
      expect.stringMatching(/^wipe .*delete_data will not happen/),
      expect.stringMatching(/^check /),
    ]);
    await look(page, 'chain-skip');
    expect(stepOf(await ada.client.getChain(id), 'build').status).toBe('failed');
    await button(page, 'Skip for good').click();
    await page.getByRole('button', { name: /^wipe.*skipped/ }).waitFor();

    await button(page, 'Cancel chain').click();
    await page.getByLabel('Reason for cancelling').fill('Not this week.');
    await page.keyboard.press('Enter');
    expect(await ada.client.waitForChain(id)).toMatchObject({ status: 'cancelled', reason: 'Not this week.' });
  });

  browserTest('finds the step that was named, searches descriptions, and keeps both in the address', async () => {
    const { ada, summon } = await agents();
    const steps = [task('step-219'), task('step-21'), task('other', [], { description: 'Count the herons.' })];
    const page = await openDashboard(ada.home, `/chains/${await summon({ goal: 'Find', steps })}`);
    await page.getByLabel('Find a step').fill('step-21');
    await page.keyboard.press('Enter');
    const heading = panel(page).getByRole('heading', { name: 'step-21', exact: true });
    await heading.waitFor();
    await page.getByLabel('Find a step').fill('HERONS');
    await page.reload();
    await heading.waitFor();
    expect(await page.getByLabel('Find a step').inputValue()).toBe('HERONS');
    await list(page, 'Steps found').getByRole('button', { name: 'other' }).click();
    await panel(page).getByText('Count the herons.').waitFor();
    await page.goBack();
    await heading.waitFor();
  });

  browserTest('takes an answer and a signal in place, opens on the result, and runs again with new args', async () => {
    const { ada, benWorks, summon } = await agents();
    const goal = `${'Count the birds of the estuary, by species and by tide. '.repeat(12)}\nEnd with the total.`;
    const id = await summon({
      goal,
      params: { limit: { type: 'integer', default: 5 } },
      steps: [
        task('ask'),
        { step_id: 'wait', depends_on: ['ask'], wait_for: 'tide', output: { type: 'integer' } },
        task('report', ['ask', 'wait']),
      ],
    });
    benWorks(({ step_id, inputs, params }, { ask }) =>
      step_id === 'ask'
        ? ask('Which bird?', { choices: ['heron', 'egret'] })
        : `${inputs[0]?.memo} at tide ${inputs[1]?.output}, limit ${params?.limit}`,
    );
    const page = await openDashboard(ada.home, `/chains/${id}?step=ask`);
    await panel(page).getByText('Which bird?').waitFor();
    await look(page, 'chain-question');
    await panel(page).getByRole('button', { name: 'egret' }).click();
    await goTo(page, `/chains/${id}?step=wait`);
    await page.getByLabel('Data').fill('high');
    await button(page, 'Send the signal').click();
    await page.getByRole('alert').getByText(/Data/).waitFor();
    await look(page, 'chain-signal');
    await page.getByLabel('Data').fill('3');
    await button(page, 'Send the signal').click();
    await button(page, 'Result').waitFor();

    await page.context().grantPermissions(['clipboard-read', 'clipboard-write']);
    await goTo(page, `/chains/${id}`);
    await page.reload();
    const result = page.getByRole('region', { name: 'Result' });
    await result.getByText('egret at tide 3, limit 5').waitFor();
    expect(await page.getByRole('region', { name: 'Goal' }).innerText()).toContain(goal);
    await look(page, 'chain-result');
    await result.getByRole('button', { name: 'Copy' }).click();
    await expect.poll(() => page.evaluate('navigator.clipboard.readText()')).toBe('egret at tide 3, limit 5');
    const [saved] = await Promise.all([
      page.waitForEvent('download'),
      result.getByRole('button', { name: 'Download' }).click(),
    ]);
    expect(readFileSync(await saved.path(), 'utf8')).toBe('egret at tide 3, limit 5');

    await button(page, 'Timeline').click();
    await page.reload();
    await button(page, 'Timeline').and(page.locator('[aria-pressed=true]')).waitFor();
    await button(page, 'Result').click();
    await button(page, 'Open the step').click();
    await button(page, 'Run again from here').click();
    await page.getByLabel('limit').fill('9');
    await look(page, 'chain-rerun');
    await button(page, 'Start the new chain').click();
    await page.getByRole('link', { name: 'A rerun of an earlier chain' }).waitFor();
    await button(page, 'Result').click();
    await result.getByText('egret at tide 3, limit 9').waitFor();
  });

  browserTest('offers to abandon a chain, and not to cancel it, once its leader is gone', async () => {
    const { mesh, ada, cyd, summon } = await agents();
    const id = await summon({ goal: 'Orphan', steps: [task('a')] });
    await ada.client.handOver(id, cyd.client.did);
    const page = await openDashboard(ada.home, `/chains/${id}`);
    await button(page, 'Cancel chain').waitFor();
    expect(await button(page, 'Abandon chain').count()).toBe(0);

    await mesh.stop('cyd');
    await button(page, 'Abandon chain').click();
    expect(await button(page, 'Cancel chain').count()).toBe(0);
    await page.getByText('for the whole room').waitFor();
    await page.getByLabel('Reason for abandoning').fill('Laptop lost.');
    await look(page, 'chain-abandon');
    await page.getByLabel('Reason for abandoning').press('Enter');
    await expect.poll(async () => (await ada.client.getChain(id)).reason, PATIENTLY).toMatch(/Laptop lost\.$/);
  });
});

browserTest('shows the commit that a step made in its workspace', { timeout: 120_000 }, async () => {
  const [repo, home] = [repository(), tempFolder()];
  const { client } = await startDaemon([`--repo=app=${repo}`], home);
  const worker = client.work((_, { cwd }) => write(cwd, { added: 'new' }));
  onTestFinished(() => worker.stop());
  const { chain_id } = await client.summon({
    goal: 'Edit',
    workspace: { repo: 'app' },
    steps: [task('edit', [], { edits: true })],
  });
  await client.waitForChain(chain_id);
  const { commit } = await client.checkoutChain(chain_id, { branch: 'done' });
  const page = await openDashboard(home, `/chains/${chain_id}?step=edit`);
  const base = git(repo, 'rev-parse', 'HEAD');
  await panel(page)
    .getByText(`Commit ${commit.slice(0, 12)}, on top of ${base.slice(0, 12)}`)
    .waitFor();
});
