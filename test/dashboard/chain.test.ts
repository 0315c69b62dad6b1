/** The page of one chain, on two real daemons. A person sits at ada, who leads, and ben does the work. */
import type { Locator, Page } from 'playwright-core';
import { afterAll, describe, expect, onTestFinished } from 'vitest';
import { LocalMesh } from '../../src/cli/mesh/local-mesh.js';
import type { WorkHandler } from '../../src/index.js';
import { PATIENTLY, tempFolder } from '../support/daemon.js';
import { browserTest, openDashboard } from './browser.js';

const HOSTILE = '<img src=x onerror=alert(1)><script>alert(2)</script><a href="javascript:alert(3)">x</a>';
const BEN = `ben ${HOSTILE}`.replaceAll('/', '');

const task = (step_id: string, ...depends_on: string[]) => ({ step_id, description: `Do ${step_id}.`, depends_on });
const node = (page: Page, name: string): Locator =>
  page.getByRole('region', { name: 'Graph of steps' }).getByRole('button', { name, exact: true });
const button = (page: Page, name: string): Locator => page.getByRole('button', { name, exact: true });
const panel = (page: Page): Locator => page.getByRole('complementary', { name: 'Step' });

/** Presses Tab until it reaches the control, and so fails if the keyboard cannot. */
async function tabTo(control: Locator): Promise<void> {
  await control.waitFor();
  for (let presses = 0; presses < 60; presses++) {
    if (await control.evaluate((element) => element.matches(':focus'))) return;
    await control.page().keyboard.press('Tab');
  }
  throw new Error(`The keyboard does not reach ${control}.`);
}

async function press(control: Locator): Promise<void> {
  await tabTo(control);
  await control.page().keyboard.press('Enter');
}

describe('the page of a chain', { timeout: 120_000 }, () => {
  // Started by the first test that runs, so that none is started where there is no browser.
  let starting: Promise<LocalMesh> | undefined;
  afterAll(async () => (await starting)?.close());

  async function agents() {
    starting ??= LocalMesh.start(tempFolder(), [{ name: 'ada' }, { name: 'ben', args: [`--name=${BEN}`] }]);
    const mesh = await starting;
    const [ada, ben] = [mesh.agent('ada'), mesh.agent('ben')];
    function benWorks(handler: WorkHandler): void {
      const worker = ben.client.work(handler);
      onTestFinished(() => worker.stop());
    }
    return { ada, ben, benWorks };
  }

  browserTest('follows a chain to its end with no reload, past a gate that is approved in the inbox', async () => {
    const { ada, ben, benWorks } = await agents();
    const steps = [
      task('draft'),
      { ...task('post', 'draft'), action: 'publish' },
      task('announce', 'post'),
      task('file', 'draft'),
    ];
    const { chain_id } = await ada.client.summon({ goal: 'Release', steps });
    const follower = await openDashboard(ben.home, `/chains/${chain_id}`);
    const page = await openDashboard(ada.home, `/chains/${chain_id}`);
    let loads = 0;
    for (const each of [page, follower]) {
      await node(each, 'draft, pending').waitFor();
      each.on('load', () => loads++);
    }

    benWorks(({ step_id }) => `Did ${step_id}.`);
    await node(page, 'file, completed').waitFor();
    await node(follower, 'post, gate, needs approval').waitFor();
    await node(follower, 'announce, pending').waitFor();
    expect(await button(follower, 'Cancel chain').count()).toBe(0);
    await node(page, 'post, gate, needs approval').click();
    await page.getByRole('link', { name: 'Open the inbox' }).click();
    await button(page, 'Approve').click();

    await node(follower, 'announce, completed').waitFor();
    await follower.getByText('4 of 4 steps done in').waitFor();
    await node(follower, 'post, gate, completed').click();
    await panel(follower).getByText('Did post.').waitFor();
    await panel(follower).getByText('Signers').click();
    await follower
      .getByRole('list', { name: 'Signers' })
      .getByText(/approve\s+ada/)
      .waitFor();
    expect(loads).toBe(0);
  });

  browserTest('lets a person take a review by keyboard, request a revision and then approve', async () => {
    const { ada, ben } = await agents();
    const steps = [task('draft'), { ...task('check', 'draft'), kind: 'review' as const }];
    const { chain_id } = await ada.client.summon({ goal: 'Write', steps });
    async function benDelivers(memo: string) {
      const [held] = await ben.client.getPendingSteps({ waitMs: PATIENTLY.timeout });
      await ben.client.submitStep('draft', { memo, chain_id });
      return held;
    }
    await benDelivers('First draft.');

    const leaver = await openDashboard(ada.home, `/chains/${chain_id}`);
    await node(leaver, 'check, review, pending').click();
    await button(leaver, 'Take this review').click();
    await node(leaver, 'check, review, claimed').waitFor();
    await leaver.close();

    const page = await openDashboard(ada.home, `/chains/${chain_id}`);
    await press(node(page, 'check, review, pending'));
    await press(button(page, 'Take this review'));
    await panel(page).getByText('First draft.').waitFor();
    await tabTo(page.getByLabel('Feedback'));
    await page.keyboard.type('Add the date.');
    await press(button(page, 'Request revision'));
    await page.getByText('Your verdict is recorded.').waitFor();
    expect((await benDelivers('Dated draft.'))?.feedback.join()).toContain('Add the date.');

    await page.getByRole('list', { name: 'Attempts' }).getByText('asked for a revision').waitFor();
    await press(button(page, 'Take this review'));
    await panel(page).getByText('Dated draft.').waitFor();
    await tabTo(page.getByLabel('Feedback'));
    await page.keyboard.type('Good now.');
    await press(button(page, 'Approve'));
    await press(node(page, 'draft, completed'));
    await page.getByRole('list', { name: 'Attempts' }).getByText('Add the date.').waitFor();
    await page
      .getByRole('list', { name: 'Verdicts' })
      .getByText(/approved\s*ada.*Good now\./)
      .waitFor();
    await page.keyboard.press('Escape');
    await node(page, 'draft, completed').and(page.locator(':focus')).waitFor();
  });

  browserTest('shows markup from the room as text, and retries, skips and cancels', async () => {
    const { ada, benWorks } = await agents();
    const marked = (what: string) => `${what} ${HOSTILE}`;
    const steps = [
      { step_id: marked('id'), description: marked('description') },
      { ...task('broken'), max_retries: 0 },
      { ...task('held', 'broken'), action: 'publish' },
    ];
    const { chain_id } = await ada.client.summon({ goal: marked('goal'), steps, on_max_retries: 'escalate' });
    benWorks(({ step_id }) => {
      if (step_id === 'broken') throw new Error(marked('error'));
      return { memo: marked('memo'), artifacts: [{ artifact_type: marked('type'), content: marked('artifact') }] };
    });
    const page = await openDashboard(ada.home, `/chains/${chain_id}`);
    async function expectAsText(...texts: string[]): Promise<void> {
      for (const text of texts) await page.getByText(text).first().waitFor();
      expect(await page.locator('main :is(img, script, a[href^="javascript"])').count()).toBe(0);
    }

    await node(page, `${marked('id')}, completed`).click();
    await panel(page).getByText('Artifact:').click();
    await expectAsText(...['goal', 'id', 'description', 'memo', 'type', 'artifact'].map(marked), BEN);
    await node(page, 'broken, failed').click();
    await expectAsText(marked('error'));

    await button(page, 'Retry').click();
    await page.getByRole('list', { name: 'Attempts' }).getByText(marked('error')).nth(1).waitFor();
    await button(page, 'Skip…').click();
    await button(page, 'Skip for good').click();
    await node(page, 'broken, skipped').waitFor();
    await button(page, 'Cancel chain').click();
    await page.getByLabel('Reason for cancelling').fill(marked('reason'));
    await button(page, 'Cancel for good').click();
    await node(page, 'held, gate, cancelled').waitFor();
    await expectAsText(marked('reason'));
  });

  browserTest('follows a large chain by its events, and finds a step by name or status', async () => {
    const { ada, ben } = await agents();
    const parts = Array.from({ length: 1_500 }, (_, at) => task(`part ${at}`));
    const { chain_id } = await ada.client.summon({
      goal: 'Many',
      steps: [...parts, task('join', ...parts.map(({ step_id }) => step_id))],
    });
    await expect
      .poll(async () => (await ben.client.listChains()).map((chain) => chain.chain_id), PATIENTLY)
      .toContain(chain_id);
    const page = await openDashboard(ada.home, `/chains/${chain_id}`);
    await page.locator('canvas[data-drawn]').click();
    await panel(page)
      .getByRole('heading', { name: /^part \d+$/ })
      .waitFor();
    await button(page, 'Close').click();
    await button(page, 'Fit').click();

    await ben.client.claimStep('part 777');
    await ben.client.submitStep('part 777', { memo: 'The one.' });
    await button(page, '1 completed').click();
    await page.getByRole('list', { name: 'Steps found' }).getByRole('button', { name: 'part 777' }).click();
    await panel(page).getByText('The one.').waitFor();
    await node(page, 'part 777, completed').waitFor();

    await button(page, '1 completed').click();
    await page.getByLabel('Find a step').fill('JOIN');
    await page.keyboard.press('Enter');
    await panel(page).getByText('1,492 more').waitFor();
    await ada.client.cancelChain(chain_id);
  });
});
