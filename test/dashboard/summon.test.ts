/** The form that summons a chain, and the room that it goes to. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Page } from 'playwright-core';
import { beforeAll, expect, vi } from 'vitest';
import { readPlanFile } from '../../src/input/plan-file.js';
import { PATIENTLY, startDaemon, type TestDaemon, tempFolder } from '../support/daemon.js';
import { browserTest, look, openDashboard } from './browser.js';

vi.setConfig({ testTimeout: 120_000 });

const PLAN = `goal: Ship the release
params:
  repo: { type: string, description: Where the code is. }
  limit: { type: integer, default: 20, minimum: 1 }
  target: { enum: [staging, prod], default: staging }
  dry: { type: boolean, default: true }
  tags: { type: array, default: [] }
steps:
  - { step_id: list, description: List the bugs., output: { type: array } }
  - step_id: fix
    depends_on: [list]
    for_each: steps.list.output
    steps:
      - { step_id: patch, description: Fix this bug. }
      - { step_id: push, description: Push it., depends_on: [patch] }
  - { step_id: page, depends_on: [list], when: params.limit > 30, description: Page the person on call. }
`;

let ada: TestDaemon;
let lab: { room_id: string; invite: string };
let home: string;
beforeAll(async () => {
  ada = await startDaemon(['--name', 'ada']);
  lab = await ada.client.createRoom('lab');
  ({ room_id: home } = await ada.client.useRoom('private'));
}, 120_000);

const field = (page: Page, label: string) => page.getByLabel(label, { exact: true });
const summon = (page: Page) => page.getByRole('button', { name: 'Summon', exact: true }).click();
const alert = (page: Page, text: string | RegExp) => page.getByRole('alert').filter({ hasText: text }).waitFor();

async function paste(text: string): Promise<Page> {
  const page = await openDashboard(ada.home, '/chains/new');
  await field(page, 'Template').selectOption('');
  await field(page, 'Plan').fill(text);
  return page;
}

async function summoned(goal: string) {
  const find = async () => (await ada.client.listChains()).find((chain) => chain.goal === goal);
  await expect.poll(find, PATIENTLY).toBeDefined();
  return ada.client.getChain((await find())?.chain_id ?? '');
}

browserTest('a pasted plan goes to the room that it names, and is refused if that is not joined', async () => {
  const plan = (room: string) => `goal: For the lab\nroom: ${room}\ntemplate: simple_task\n`;
  const page = await paste(plan('lba'));
  await summon(page);
  await alert(page, /^Plan: line 2: room: this node is not in a room "lba"/);
  await field(page, 'Plan').fill(plan(''));
  await summon(page);
  await alert(page, 'room: has no value');
  expect([await ada.client.listChains(), (await ada.client.listRooms()).length]).toEqual([[], 2]);

  for (const reference of ['lab', lab.room_id, lab.invite]) {
    await field(page, 'Plan').fill(plan('private'));
    await page.getByText('The plan names its room. It goes to the private room private.').waitFor();
    await field(page, 'Plan').fill(plan(reference));
    await page.getByText('The plan names its room. It goes to the private room lab.').waitFor();
  }
  await summon(page);
  expect((await summoned('For the lab')).room_id).toBe(lab.room_id);
});

browserTest('forms start on the default room whoever is online, and say who is there', async () => {
  const bob = await startDaemon(['--name', 'bob', '--room', lab.invite]);
  await ada.client.waitForPeers(1, { room: lab.room_id });
  const page = await openDashboard(ada.home, '/chains/new');
  await page.getByText('It goes to the private room private. Nobody else is there now.').waitFor();
  expect(await field(page, 'Room').inputValue()).toBe(home);
  await field(page, 'Room').selectOption(lab.room_id);
  await page.getByText(/room lab\. There now: bob/).waitFor();

  await bob.stop();
  await ada.client.useRoom('lab');
  await page.evaluate('location.hash = "/missions/new"');
  await page.getByRole('heading', { name: 'New mission' }).waitFor();
  await page.getByText('It goes to the private room lab. Nobody else is there now.').waitFor();
  await field(page, 'Goal').fill('Keep watch');
  await page.getByRole('button', { name: 'Create mission' }).click();
  await expect
    .poll(async () => (await ada.client.listMissions()).map(({ room }) => room), PATIENTLY)
    .toEqual([lab.room_id]);
});

browserTest('the pages of chains and missions show their room', async () => {
  const given = { goal: 'Somewhere', template: 'simple_task', room: lab.room_id };
  const [{ id }, { chain_id }] = [await ada.client.createMission(given), await ada.client.summon(given)];
  for (const path of ['/missions', `/missions/${id}`, '/chains', `/chains/${chain_id}`]) {
    const other = await openDashboard(ada.home, path);
    await other.getByRole('main').getByText('room lab').locator('visible=true').first().waitFor();
  }
});

browserTest('a chosen room that is left is not replaced, and with no default the form asks', async () => {
  const { room_id } = await ada.client.createRoom('annex');
  const page = await openDashboard(ada.home, '/chains/new');
  await field(page, 'Room').selectOption(room_id);
  await ada.client.useRoom('annex');
  await ada.client.leaveRoom('annex');
  await page.getByText('This node has left the chosen room.').waitFor();
  await page.getByRole('button', { name: 'Clear the form' }).click();
  await page.getByText('This node has no default room.').waitFor();
  expect(await page.locator('select:invalid').count()).toBe(1);
  await ada.client.useRoom('lab');
});

browserTest('a pasted plan has the faults of a plan file, under the Plan field', async () => {
  const page = await paste('');
  const file = join(tempFolder(), 'plan.yaml');
  for (const text of [
    'goal: g\nsteps:\n  - { step_id: a, description: A., depends_on: [b] }\n',
    'goal: g\nsteps:\n  - step_id: a\n    description: Fix issue #412\n',
    '{"goal": "g",\n"stesp": []}',
  ]) {
    writeFileSync(file, text);
    const fault = await readPlanFile(file).then(String, ({ message }: Error) => message.replace(/^.*?yaml: /, ''));
    await field(page, 'Plan').fill(text);
    await page.getByText(fault).waitFor();
    await summon(page);
    await alert(page, `Plan: ${fault}`);
  }
  await field(page, 'Plan').fill('- { step_id: a, description: A. }');
  await summon(page);
  await alert(page, /^Goal: /);
});

browserTest('params become fields, the graph is previewed, and a half-filled form is kept', async () => {
  const page = await paste(PLAN);
  const node = (name: string) =>
    page.getByRole('region', { name: 'Preview' }).getByRole('button', { name, exact: true });
  await node('page, runs if params.limit > 30').click();
  await page.getByRole('region', { name: 'Preview' }).getByText('Page the person on call.').waitFor();
  await page.getByText('Where the code is. (text, required)').waitFor();
  expect(await field(page, 'target').locator('option').allTextContents()).toEqual([
    'Default: staging',
    'staging',
    'prod',
  ]);
  expect(await field(page, 'limit').getAttribute('placeholder')).toBe('20');
  await field(page, 'repo').fill('007');
  await field(page, 'limit').fill('many');
  await field(page, 'target').selectOption('prod');
  await field(page, 'dry').selectOption('false');
  await field(page, 'tags').fill('["a"]');

  await page.getByRole('link', { name: 'Agents' }).click();
  await page.reload();
  await page.goBack();
  await expect.poll(() => field(page, 'repo').inputValue(), PATIENTLY).toBe('007');
  await summon(page);
  await alert(page, /^limit: /);
  await node('fix, fan-out, for each of steps.list.output').waitFor();
  await look(page, 'summon');
  await node('Unfold fix').click();
  await node('fix/push, Push it.').waitFor();
  expect((await ada.client.listChains()).map(({ goal }) => goal)).not.toContain('Ship the release');

  await field(page, 'limit').fill('');
  await summon(page);
  const { args } = await summoned('Ship the release');
  expect(args).toEqual({ repo: '007', limit: 20, target: 'prod', dry: false, tags: ['a'] });
  await expect.poll(() => field(page, 'Plan').count(), PATIENTLY).toBe(0);
  await page.getByRole('link', { name: 'Agents' }).click();
  await page.evaluate('location.hash = "/chains/new"');
  await expect.poll(() => field(page, 'Template').inputValue(), PATIENTLY).toBe('simple_task');
  await field(page, 'Template').selectOption('second_opinion');
  await expect.poll(() => page.locator('.step-node').count(), PATIENTLY).toBe(4);
  await look(page, 'summon-template');
});

browserTest('an open room is not mistaken for a private one of the same name', async () => {
  await ada.client.joinRoom('twin');
  const other = await startDaemon();
  await ada.client.joinRoom((await other.client.createRoom('twin')).invite);
  const page = await openDashboard(ada.home, '/chains/new');
  await field(page, 'Room').selectOption('twin');
  await page.getByText('It goes to the open room twin#open.').waitFor();
  await field(page, 'Goal').fill('In the open');
  await summon(page);
  expect((await summoned('In the open')).room_id).toBe('twin');
});
