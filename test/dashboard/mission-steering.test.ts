import type { Page } from 'playwright-core';
import { beforeAll, expect, onTestFinished, vi } from 'vitest';
import { LocalMesh } from '../../src/cli/mesh/local-mesh.js';
import type { SocietyClient } from '../../src/operations/client.js';
import { cli, PATIENTLY, startDaemon, type TestDaemon, tempFolder } from '../support/daemon.js';
import { task } from '../support/sim.js';
import { browserTest, look, openDashboard } from './browser.js';

const HOUR_MS = 3_600_000;
const steps = [task('look')];

let ada: TestDaemon;
beforeAll(async () => {
  ada = await startDaemon(['--name', 'ada']);
});

const button = (page: Page, name: string) => page.getByRole('button', { name, exact: true });
const follow = (page: Page, name: string) => page.getByRole('link', { name, exact: true }).click();
const field = (page: Page, label: string) => page.getByLabel(label, { exact: true });
const controls = (page: Page) => page.locator('header.page-head :is(button, a)').allInnerTexts();
const textOf = (page: Page, name: string) =>
  expect.poll(() => page.getByRole('region', { name, exact: true }).innerText(), PATIENTLY);
const goTo = (page: Page, path: string) => page.evaluate(`location.hash = ${JSON.stringify(path)}`);
/** The text that a screen reader gives with the field. */
const faultOf = (page: Page, label: string) =>
  expect.poll(async () => {
    const [id] = (await field(page, label).getAttribute('aria-describedby'))?.split(' ') ?? [];
    return id?.endsWith('-fault') ? page.locator(`[id="${id}"]`).innerText() : undefined;
  }, PATIENTLY);

async function started(spec: Parameters<SocietyClient['createMission']>[0]): Promise<string> {
  const { id } = await ada.client.createMission(spec);
  onTestFinished(async () => void (await ada.client.completeMission(id)));
  return id;
}

function working(handler: Parameters<SocietyClient['work']>[0]) {
  const worker = ada.client.work(handler);
  onTestFinished(() => worker.stop());
  return worker;
}

browserTest('a mission at its budget says so, is renewed from its page, and then shows what is left', async () => {
  const worker = working(() => ({ cost: 0.25, tokens: 100 }));
  const budget = { maxSteps: 4, maxCost: 1, maxTokens: 400 };
  const chain = ['a', 'b', 'c', 'd', 'e'].map((id, at, ids) => task(id, ids.slice(Math.max(0, at - 1), at)));
  const id = await started({ goal: 'Keep it cheap', steps: chain, budget });
  const page = await openDashboard(ada.home, '/missions');
  await page.getByRole('row', { name: /Keep it cheap.*budget/is }).waitFor();
  expect(await page.getByRole('row', { name: 'Keep it cheap' }).innerText()).not.toMatch(/approval/);
  await goTo(page, `/missions/${id}`);
  await page.getByText('Paused because it has spent its budget of 4 steps').waitFor();
  await expect.poll(() => controls(page), PATIENTLY).toEqual(['Run now…', 'Edit', 'Complete…']);
  expect((await ada.client.getChain(`${id}.1`)).steps.at(-1)?.waiting?.reason).toBe('paused');
  await look(page, 'mission-at-budget');

  await button(page, 'Renew the budget').click();
  await textOf(page, 'Budget').toMatch(
    /3 left of 8, 5 spent.*grants 4\..*\$0\.75 left of \$2\.00, \$1\.25 spent.*300 left of 800, 500 spent/s,
  );
  await worker.stop();
  await button(page, 'Pause').waitFor();
  expect((await cli(ada.home, 'mission', 'show', id)).stdout).toMatch(
    /Budget +8 steps, 3 left\n +\$2\.00, \$0\.75 left\n +800 tokens, 300 left/,
  );
  await look(page, 'mission-renewed');
});

browserTest('times count down to the true value, and a confidence of 0.996 is not certain', async () => {
  const worker = working(() => ({ hypotheses: [{ statement: 'The cache is cold', confidence: 0.996 }] }));
  const id = await started({ goal: 'Count down', steps, cadence: { intervalMs: 2 * HOUR_MS } });
  await ada.client.waitForChain(`${id}.1`);
  await worker.stop();
  const due = (await ada.client.getMission(id)).nextCycleAt as number;
  const page = await openDashboard(ada.home);
  await page.clock.setFixedTime(due - 2 * HOUR_MS + 30_000);
  await goTo(page, `/missions/${id}`);
  await textOf(page, 'Schedule').toMatch(/in 1 h 59 min/);
  await textOf(page, 'Hypotheses').toMatch(/99\.6%/);
  for (const seconds of [5, 4]) {
    await page.clock.setFixedTime(due - seconds * 1_000);
    await page.getByText(`Cycle 2 starts in ${seconds} s.`).waitFor();
  }
});

browserTest('a mission outside its hours says when they begin, and shows a pause by a person beside that', async () => {
  const hour = (later: number) => new Date(Date.now() + later * HOUR_MS).toISOString().slice(11, 16);
  const window = { recurrence: { type: 'daily' as const, startTime: hour(3), endTime: hour(4) }, timeZone: 'UTC' };
  const id = await started({ goal: 'Work later', steps, window });
  const page = await openDashboard(ada.home, `/missions/${id}`);
  await page.getByText(/Paused outside its working hours\. They begin in (2 h 5\d min|3 h).*by itself/).waitFor();
  expect(await controls(page)).not.toContain('Pause');
  await button(page, 'Hold until resumed').click();
  await page.getByText(/Paused by ada/).waitFor();
  await look(page, 'mission-paused');
  await button(page, 'Resume').click();

  // The new cron line falls outside the old hours, so the two have to change in one call.
  await follow(page, 'Change the hours');
  await field(page, 'Cadence').selectOption('cron');
  await field(page, 'Cron line').fill(`0 ${Number(hour(12).slice(0, 2))} * * *`);
  await field(page, 'Time zone').fill('UTC');
  await button(page, 'Save changes').click();
  await faultOf(page, 'Cadence').toMatch(/^Cadence: the cron line .* never falls inside the window/);
  await field(page, 'Opens').fill('00:00');
  await field(page, 'Closes').fill('00:00');
  await button(page, 'Save changes').click();
  await textOf(page, 'Schedule').toMatch(/Every day at .*Every day, all day \(UTC\)/s);
  await button(page, 'Pause').waitFor();
});

browserTest('a step that is out of retries is named, with a way to it', async () => {
  working(() => ({ status: 'failed' }));
  const id = await started({ goal: 'Fail', steps: [task('look', [], { max_retries: 0 })] });
  const page = await openDashboard(ada.home, `/missions/${id}`);
  await page.getByText('Step “look” of cycle 1 is out of retries').waitFor();
  await follow(page, 'Open the step');
  expect(page.url()).toContain(`#/chains/${id}.1?step=look`);
});

browserTest("an edit survives a reload, and sends only what was changed, so another's edit stays", async () => {
  const budget = { maxSteps: 9, maxCost: 5, maxTokens: 900 };
  const id = await started({ goal: 'Old goal', steps, cadence: 'manual', budget, hypotheses: ['It is DNS'] });
  const page = await openDashboard(ada.home, `/missions/${id}`);
  await follow(page, 'Edit');
  await button(page, 'Save changes').click();
  await page.getByText('Nothing has been changed.').waitFor();
  await field(page, 'Goal').fill('New goal');
  await field(page, 'Max cost (US$)').fill('7.5');
  await field(page, 'Max tokens').fill('');
  await field(page, 'Hypotheses to add').fill('It is the disk');
  await page.reload();
  await page.getByText('Reword a hypothesis').click();
  await field(page, 'Hypothesis h1').fill('It is always DNS');
  await page.getByText('Plan, gates, team and approvers').click();
  await field(page, 'New plan').fill('steps:\n  - step_id: dig\n    depends_on: [nothing]\n    description: Dig.');
  await button(page, 'Save changes').click();
  await faultOf(page, 'New plan').toMatch(/^New plan: .*nothing/);
  const elsewhere = await ada.client.createRoom('elsewhere');
  await field(page, 'New plan').fill(`room: ${elsewhere.room_id}\nsteps:\n  - step_id: dig\n    description: Dig.`);
  await button(page, 'Save changes').click();
  await faultOf(page, 'New plan').toMatch(/names another room/);
  await ada.client.leaveRoom(elsewhere.room_id);
  await field(page, 'New plan').fill('steps:\n  - step_id: dig\n    description: Dig.');

  await ada.client.updateMission(id, { budget: { maxSteps: 20, maxCost: 6 }, maxCycles: 3 });
  await page.getByText('Someone else has changed a field').waitFor();
  expect(await field(page, 'Max steps').inputValue()).toBe('20');
  await look(page, 'mission-edit');
  const sent = page.waitForRequest('**/updateMission');
  await field(page, 'Max cost (US$)').press('Enter');
  expect((await sent).postDataJSON()).toEqual({
    id,
    goal: 'New goal',
    budget: { maxCost: 7.5, maxTokens: null },
    hypotheses: [{ id: 'h1', statement: 'It is always DNS' }, 'It is the disk'],
    steps: [expect.objectContaining({ step_id: 'dig' })],
    params: null,
  });
  await page.getByRole('heading', { name: 'New goal' }).waitFor();
  const mission = await ada.client.getMission(id);
  expect([mission.budget, mission.maxCycles]).toEqual([{ maxSteps: 20, maxCost: 7.5 }, 3]);
  expect(mission.hypotheses.map(({ statement }) => statement)).toEqual(['It is always DNS', 'It is the disk']);
  await follow(page, 'Edit');
  expect(await field(page, 'Hypotheses to add').inputValue()).toBe('');
});

browserTest('a mission is run now with values for its parameters, for as long as it has a cycle left', async () => {
  const params = { tag: { type: 'string' }, depth: { type: 'integer', default: 1 } } as const;
  const id = await started({ goal: 'Write the notes', steps, cadence: 'manual', params, maxCycles: 1 });
  const page = await openDashboard(ada.home, `/missions/${id}/edit`);
  await page.getByText('Plan, gates, team and approvers').click();
  await field(page, 'depth').fill('2');
  await button(page, 'Save changes').click();
  await page.getByText('It starts a cycle only when it is run.').waitFor();
  expect((await ada.client.getMission(id)).args).toEqual({ depth: 2 });

  await button(page, 'Run now…').click();
  await field(page, 'tag').fill('1.10');
  await field(page, 'depth').fill('deep');
  await page.keyboard.press('Enter');
  await faultOf(page, 'depth').toMatch(/^depth: /);
  await look(page, 'mission-run');
  await field(page, 'depth').fill('3');
  await page.keyboard.press('Enter');
  await page.getByText('Your run is cycle 1.').waitFor();
  expect((await ada.client.getChain(`${id}.1`)).args).toEqual({ tag: '1.10', depth: 3 });
  await expect.poll(() => controls(page), PATIENTLY).toEqual(['Pause', 'Edit', 'Complete…']);
});

browserTest("a new mission's form is kept, names its room, and shows each error under its field", async () => {
  const page = await openDashboard(ada.home, '/missions/new');
  await field(page, 'Goal').fill('Half a thought');
  await field(page, 'Max cost (US$)').fill('0');
  await field(page, 'Work only at certain hours').check();
  await page.getByText('More options').click();
  await field(page, 'Approvers').fill('bob');
  await page.getByRole('navigation').getByRole('link', { name: 'Agents' }).click();
  await page.goBack();
  await button(page, 'Create mission').click();
  await faultOf(page, 'Max cost (US$)').toBe('Max cost (US$): must be more than 0.');
  await faultOf(page, 'Approvers').toMatch(/^Approvers: /);
  expect(await field(page, 'Approvers').isVisible()).toBe(true);
  expect(await page.locator('main').innerText()).not.toMatch(/maxCost|approvers\./);
  await look(page, 'mission-new');

  await field(page, 'Approvers').fill('');
  await field(page, 'Max cost (US$)').fill('1');
  await field(page, 'Cadence').selectOption('manual');
  await button(page, 'Create mission').click();
  await page.getByRole('heading', { name: 'Half a thought' }).waitFor();
  const { rooms } = await ada.client.getStatus();
  await page.getByText(`room ${rooms.find((room) => room.default)?.name}`).waitFor();
  await button(page, 'Complete…').click();
  await page.keyboard.type('Thought better of it');
  await page.keyboard.press('Enter');
  await page.getByText('Why it ended: Thought better of it').waitFor();
  await goTo(page, '/missions/new');
  expect(await field(page, 'Goal').inputValue()).toBe('');
});

browserTest('with its leader away, an approver can queue a run or abandon it, and nothing else', async () => {
  const mesh = await LocalMesh.start(tempFolder(), [{ name: 'lea' }, { name: 'ben' }]);
  onTestFinished(() => mesh.close());
  const [lea, ben] = [mesh.agent('lea'), mesh.agent('ben')];
  const { id } = await lea.client.createMission({
    goal: 'Go on',
    steps,
    cadence: 'manual',
    approvers: [ben.client.did],
  });
  const leaders = await openDashboard(lea.home, `/missions/${id}/edit`);
  await leaders.getByText('You lead it, but are no approver.').waitFor();
  expect([await field(leaders, 'Goal').isDisabled(), await field(leaders, 'Cadence').isDisabled()]).toEqual([
    true,
    false,
  ]);
  await leaders.close();

  await vi.waitFor(() => ben.client.getMission(id), PATIENTLY);
  const page = await openDashboard(ben.home, `/missions/${id}`);
  await expect.poll(() => controls(page), PATIENTLY).toEqual(['Pause', 'Run now…', 'Edit', 'Complete…']);
  await mesh.stop('lea');
  await expect.poll(() => controls(page), PATIENTLY).toEqual(['Run now…', 'Abandon…']);
  await button(page, 'Run now…').click();
  await button(page, 'Run a cycle').click();
  await page.getByText('Your run is queued on this node until the leader is back.').waitFor();
  await button(page, 'Abandon…').click();
  await page.getByText('It ends for everyone in the room.').waitFor();
  await look(page, 'mission-abandon');
  await field(page, 'Reason (optional)').fill('Lea has left');
  await page.keyboard.press('Enter');
  await page.getByText(/Why it ended: abandoned by .*: Lea has left/).waitFor();
  expect(await controls(page)).toEqual([]);
});
