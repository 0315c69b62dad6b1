/** An error or a warning about someone's absence goes when they are back, with no reload. */
import { beforeAll, expect } from 'vitest';
import { PATIENTLY, startDaemon, type TestDaemon } from '../support/daemon.js';
import { task } from '../support/sim.js';
import { browserTest, openDashboard } from './browser.js';

let ada: TestDaemon;
let invite: string;
beforeAll(async () => {
  ada = await startDaemon(['--name', 'ada']);
  const room = await ada.client.createRoom('lab');
  await ada.client.useRoom(room.room_id);
  ({ invite } = room);
});

browserTest('a warning goes once the missing agent is there, and another once the leader is back', async () => {
  const page = await openDashboard(ada.home, '/chains/new');
  await page.getByLabel('Goal').fill('Juggle');
  await page.getByLabel('Template', { exact: true }).selectOption('');
  const steps = [task('juggle', [], { requirements: { capabilities: ['juggling'] } })];
  await page.getByLabel('Plan', { exact: true }).fill(JSON.stringify(steps));
  await page.getByRole('button', { name: 'Summon' }).click();
  await page.getByRole('link', { name: /Watch/ }).waitFor();
  const warning = page.getByText('No agent in the room has all that "juggle" requires');
  await warning.waitFor();
  const args = ['--name', 'bob', '--capability', 'juggling', '--room', invite];
  const bob = await startDaemon(args);
  await warning.waitFor({ state: 'detached' });

  const spec = { goal: 'Wait', steps: [task('wait')], cadence: 'manual' as const, approvers: [ada.client.did] };
  const { id } = await bob.client.createMission(spec);
  await page.evaluate(`location.hash = '/missions/${id}'`);
  const pause = page.getByRole('button', { name: 'Pause' });
  await pause.waitFor();
  await bob.stop();
  const away = page.locator('main .note').filter({ hasText: /leader/i });
  await away.first().waitFor();
  await pause.waitFor({ state: 'detached' });
  await startDaemon(args, bob.home);
  await pause.waitFor();
  await expect.poll(() => away.allInnerTexts(), PATIENTLY).toEqual([]);
});

browserTest('the errors of a page and of a button go once the daemon is back', async () => {
  const { id } = await ada.client.addCard({ content: 'Tides follow the moon.' });
  const page = await openDashboard(ada.home, `/knowledge?card=${id}`);
  await page.getByRole('button', { name: 'Vote up', disabled: false }).waitFor();
  const { port } = new URL(page.url());
  await ada.stop();
  await page.getByRole('button', { name: 'Vote up' }).click();
  await page.getByRole('article').getByRole('alert').waitFor();
  await page.getByLabel('Find the other card').fill('moon');
  await page.getByRole('region', { name: 'Links' }).getByRole('alert').waitFor();

  await startDaemon(['--name', 'ada', '--api-port', port], ada.home);
  await page.getByText('No other card in this room matches').waitFor();
  await expect.poll(() => page.getByRole('alert').allInnerTexts(), PATIENTLY).toEqual([]);
});
