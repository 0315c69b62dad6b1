import type { Page } from 'playwright-core';
import { beforeAll, expect } from 'vitest';
import { PATIENTLY, startDaemon, type TestDaemon } from '../support/daemon.js';
import { browserTest, look, openDashboard } from './browser.js';

let ada: TestDaemon;
let lab: string;
beforeAll(async () => {
  ada = await startDaemon(['--name', 'ada']);
  ({ room_id: lab } = await ada.client.createRoom('lab'));
  await ada.client.useRoom('private');
});

const press = (page: Page, name: string) => page.getByRole('button', { name, exact: true }).click();

browserTest('a card is added, voted on, linked and retracted, and each form keeps its draft', async () => {
  const other = await ada.client.addCard({ room: lab, content: 'Aspirin is safe with warfarin.' });
  const page = await openDashboard(ada.home, '/knowledge');
  await page.getByRole('link', { name: 'Add a card' }).click();
  await page.getByLabel('Content').fill('Aspirin raises the bleeding risk.');
  await page.getByLabel('Type').selectOption('fact');
  await page.getByLabel('Confidence').fill('99.6');
  await page.getByLabel('Tags').fill('x'.repeat(101));
  await page.getByLabel('Room').selectOption(lab);
  await page.reload();
  await press(page, 'Add card');
  await page
    .getByRole('alert')
    .getByText(/Tags.*100/)
    .waitFor();
  await look(page, 'card-add');
  await page.getByLabel('Tags').fill('Warfarin, drugs,');
  await page.getByLabel('Tags').press('Enter');
  await page.getByText('99.6% confidence').waitFor();
  await page.getByRole('article').getByText('room lab').waitFor();
  const id = /card=(\w+)/.exec(page.url())?.[1] ?? '';
  const fields = { room_id: lab, type: 'fact', confidence: 0.996, tags: ['warfarin', 'drugs'] };
  expect(await ada.client.getCard(id)).toMatchObject(fields);

  await press(page, 'Vote down');
  await page.getByText('0 up, 1 down').waitFor();
  await page.reload();
  await page.getByRole('button', { name: 'Vote down', pressed: true }).click();
  await page.getByText('0 up, 0 down').waitFor();
  await press(page, 'Vote up');
  await page.getByText('You voted up').waitFor();

  await page.getByLabel('This card').selectOption('contradicts');
  await page.getByLabel('Find the other card').fill('aspirin');
  await press(page, other.title);
  await page.reload();
  await press(page, 'Add link');
  await page.getByRole('listitem').getByText(`This card contradicts ${other.title}`).waitFor();
  expect(await ada.client.getCard(other.id)).toMatchObject({ contested: true, links: [{ from: id }] });

  await press(page, 'Retract…');
  await page.getByLabel('Reason for retracting').fill('The cohort was too small.');
  await look(page, 'card-open');
  await page.reload();
  await page.getByLabel('Reason for retracting').press('Enter');
  await page.getByText('Retracted by its author: The cohort was too small.').waitFor();
  expect(await page.getByRole('main').getByRole('button').count()).toBe(0);

  await page.getByRole('link', { name: 'Back to the cards' }).click();
  await page.getByRole('link', { name: 'Add a card' }).click();
  expect(await page.getByLabel('Content').inputValue()).toBe('');
});

browserTest('the search, its filters, the page and the open card are in the address', async () => {
  const kelp = (content: string, more = {}) =>
    ada.client.addCard({ room: lab, type: 'insight', tags: ['sea'], content: `Kelp ${content}`, ...more });
  for (let number = 0; number < 21; number++) await kelp(`grows ${number} cm a day.`);
  await Promise.all([
    kelp('elsewhere', { room: 'private' }),
    kelp('fact', { type: 'fact' }),
    kelp('bare', { tags: [] }),
  ]);
  await ada.client.retractCard((await kelp('is a tree.')).id);

  const page = await openDashboard(ada.home, '/knowledge');
  const entries = page.getByRole('article');
  await page.getByRole('searchbox').pressSequentially('kelp');
  await page.getByLabel('Tags').fill('sea');
  await page.getByLabel('Type').selectOption('insight');
  await page.getByLabel('Room').selectOption(lab);
  await page.getByLabel('With retracted').check();
  await press(page, 'Next');
  await page.reload();
  await expect.poll(() => entries.count(), PATIENTLY).toBe(2);
  const address = page.url();
  const query = Object.fromEntries(new URLSearchParams(address.split('?')[1]));
  expect(query).toEqual({ q: 'kelp', tags: 'sea', type: 'insight', room: lab, retracted: '1', page: '2' });
  await look(page, 'cards');

  await entries.getByRole('link').first().click();
  await page.getByRole('region', { name: 'Links' }).waitFor();
  await page.getByRole('link', { name: 'Back to the cards' }).click();
  await page.getByText('Page 2').waitFor();
  await page.getByLabel('With retracted').uncheck();
  await press(page, 'Next');
  await expect.poll(() => entries.count(), PATIENTLY).toBe(1);
});
