import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Page } from 'playwright-core';
import { beforeAll, expect, test } from 'vitest';
import { dashboardLink } from '../../src/api/dashboard/link.js';
import { issuePass } from '../../src/api/dashboard/passes.js';
import { findEndpoint } from '../../src/api/home-files.js';
import { cli, PATIENTLY, startDaemon, type TestDaemon, tempFolder } from '../support/daemon.js';
import { task } from '../support/sim.js';
import { browserTest, look, openDashboard, openTab } from './browser.js';

const home = tempFolder();
let daemon: TestDaemon;
let token: string;
let issuer: { token: string; port: number; run: string };
let chainId: string;
beforeAll(async () => {
  daemon = await startDaemon(['--name', 'ada'], home);
  token = readFileSync(join(home, 'api-token'), 'utf8').trim();
  issuer = { token, port: Number(new URL(daemon.api).port), run: (await findEndpoint(home)).run };
  chainId = (await daemon.client.summon({ goal: 'Paint the fence', steps: [task('paint')] })).chain_id;
});

const until = (time: number) => ({ expiresAt: time, renewableUntil: time, tokenId: 'home' });
const signedIn = (page: Page) => page.getByRole('banner').getByText('ada').waitFor();
const signedOut = (page: Page) => page.getByRole('heading', { name: 'This page is signed out' }).waitFor();
const onChain = (page: Page) => page.getByRole('heading', { name: 'Paint the fence' }).waitFor();

const statusWith = async (pass: string) =>
  (await fetch(`${daemon.api}/v1/getStatus`, { method: 'POST', headers: { authorization: `Bearer ${pass}` } })).status;

test('the link carries a pass that expires and cannot be stretched, and never the token', async () => {
  const { stdout } = await cli(home, 'dashboard');
  const [, origin, expiresAt, mac] = /^(.+)\/#pass=(\d+)\.(\S+)\n$/.exec(stdout) ?? [];
  expect([origin, stdout.includes(token)]).toEqual([daemon.api, false]);
  const passes = [
    `${expiresAt}.${mac}`,
    `${expiresAt}0.${mac}`,
    `0${expiresAt}.${mac}`,
    issuePass(issuer, until(Date.now() - 1)),
    ...[{ token: 'other' }, { port: issuer.port + 1 }, { run: 'other' }].map((other) =>
      issuePass({ ...issuer, ...other }, until(Date.now() + 60_000)),
    ),
  ];
  expect(await Promise.all(passes.map(statusWith))).toEqual([200, 401, 401, 401, 401, 401, 401]);
});

test('a link is traded for a key, which the pass of a page cannot fetch again', async () => {
  const trade = async (pass: string) =>
    (
      await fetch(`${daemon.api}/v1/createPass`, { method: 'POST', headers: { authorization: `Bearer ${pass}` } })
    ).json();
  const traded = await trade((await dashboardLink(home)).split('#pass=')[1] as string);
  expect(traded.key).toMatch(/^[\w-]{43}$/);
  expect(await trade(traded.pass)).toEqual({ pass: traded.pass, expiresAt: traded.expiresAt });
});

test('the page is served under a strict policy, and no other file is', async () => {
  const page = await fetch(daemon.api);
  expect([page.status, page.headers.get('content-type')]).toEqual([200, 'text/html; charset=utf-8']);
  const policy = page.headers.get('content-security-policy');
  expect(policy).toMatch(/^default-src 'none'; script-src 'self';.*frame-ancestors 'none'/);
  expect(policy).not.toMatch(/unsafe|\*|https?:|data:/);
  for (const path of ['/assets/..%2f..%2findex.js', '/assets/%2e%2e%5cindex.html', '/index.js'])
    expect((await fetch(daemon.api + path)).status).toBe(401);
});

test('the command links to a section, to a chain by the start of its ID, or to an address', async () => {
  const pageOf = async (typed: string) =>
    new URLSearchParams((await cli(home, 'dashboard', typed)).stdout.trim().split('#')[1]).get('page');
  const route = `/chains/${chainId}?step=paint`;
  const typed = ['missions', chainId.slice(6, 14), `http://127.0.0.1:1/#${route}`];
  expect(await Promise.all(typed.map(pageOf))).toEqual(['/missions', `/chains/${chainId}`, route]);
  expect((await cli(home, 'dashboard', 'nothing')).stderr).toContain('No chain or mission matches "nothing"');
});

browserTest(
  'a link opens its page, leaves nothing to copy in the address or storage, and survives a reload',
  async () => {
    const page = await openTab();
    const route = `/chains/${chainId}?step=paint`;
    await page.goto(await dashboardLink(home, route));
    await onChain(page);
    expect(page.url()).toBe(`${daemon.api}/#${route}`);
    await page.reload();
    await onChain(page);
    expect(await page.evaluate('JSON.stringify([localStorage, sessionStorage, document.cookie])')).toBe('[{},{},""]');
  },
);

browserTest('the address of a page survives signing in, in the same tab or in another', async () => {
  const address = `${daemon.api}/#/chains/${chainId}?step=paint`;
  for (const isSameTab of [true, false]) {
    const page = await openTab();
    await page.goto(address);
    await signedOut(page);
    await expect.poll(() => page.evaluate('localStorage.length'), PATIENTLY).toBe(1);
    const linked = isSameTab ? page : await page.context().newPage();
    await linked.goto(await dashboardLink(home));
    await Promise.all([page, linked].map(onChain));
    expect([page.url(), linked.url()]).toEqual([address, address]);
  }
});

browserTest('a link that is cut, expired or altered says why, and signs no tab out', async () => {
  const link = await dashboardLink(home);
  const bad = [
    [link.slice(0, -10), 'Its pass is incomplete'],
    [`${daemon.api}/#pass=`, 'Its pass is incomplete'],
    [`${daemon.api}/#pass=${issuePass(issuer, until(Date.now() - 1))}`, 'The pass has expired'],
    [`${link.slice(0, -4)}AAAA`, 'or has been altered'],
  ];
  const first = await openTab();
  await first.goto(bad[0][0]);
  await signedOut(first);
  await first.getByRole('alert').getByText(bad[0][1]).waitFor();
  await look(first, 'signed-out');

  // A terminal may take the punctuation after a link for part of it.
  await first.goto(`${link}).`);
  await signedIn(first);
  expect(await first.getByRole('alert').count()).toBe(0);
  for (const [address, why] of bad) {
    const tab = await first.context().newPage();
    await tab.goto(address);
    await tab.getByRole('alert').getByText(why).waitFor();
    await signedIn(tab);
    if (why.includes('expired')) await look(tab, 'bad-link');
    await tab.close();
  }
  await first.reload();
  await signedIn(first);
});

browserTest('when its pass expires a page says so and stops calling, until another tab signs in', async () => {
  const page = await openTab();
  await page.clock.install();
  await page.goto(await dashboardLink(home, `/chains/${chainId}`));
  await onChain(page);
  const end = Date.now() + 4_000;
  await page.goto(`${daemon.api}/#pass=${issuePass(issuer, { ...until(end), expiresAt: end - 1 })}`);
  await signedOut(page);
  await page.getByRole('alert').getByText('The pass has expired').waitFor();

  await page.evaluate('window.calls = 0; { const real = fetch; window.fetch = (...all) => (calls++, real(...all)); }');
  for (let turn = 0; turn < 3; turn++) await page.clock.runFor(60_000);
  expect(await page.evaluate('calls')).toBe(0);

  await (await page.context().newPage()).goto(await dashboardLink(home));
  await onChain(page);
});

browserTest('Back and Forward go through the pages and their queries', async () => {
  const page = await openDashboard(home, `/chains/${chainId}?step=paint`);
  await onChain(page);
  await page.getByRole('navigation', { name: 'Sections' }).getByRole('link', { name: 'Agents' }).click();
  await page.getByRole('heading', { name: 'Agents', level: 1 }).waitFor();
  expect(page.url()).toBe(`${daemon.api}/#/agents`);
  await page.goBack();
  await onChain(page);
  expect(page.url()).toBe(`${daemon.api}/#/chains/${chainId}?step=paint`);
  await page.goForward();
  await page.getByRole('heading', { name: 'Agents', level: 1 }).waitFor();
});

browserTest(
  'ten tabs share one stream, and hidden ones keep their count when the tab that read it closes',
  async () => {
    const first = await openDashboard(home);
    await signedIn(first);
    let streams = 0;
    first.context().on('request', (request) => {
      if (request.url().endsWith('/v1/events')) streams++;
    });
    const tabs: Page[] = [];
    for (let count = 1; count < 10; count++) {
      const tab = await first.context().newPage();
      await tab.goto(`${daemon.api}/#/chains`);
      await tab.getByText('Paint the fence').waitFor();
      tabs.push(tab);
    }
    // On a busy machine, a tab may take the stream over from one that is slow to answer.
    expect(streams).toBeLessThan(5);
    const setHidden = (tab: Page, value: boolean) =>
      tab.evaluate(`Object.defineProperty(document, 'hidden', { value: ${value}, configurable: true });
      document.dispatchEvent(new Event('visibilitychange'))`);
    await Promise.all(tabs.map((tab) => setHidden(tab, true)));
    const counts = async () => new Set(await Promise.all(tabs.map(async (tab) => (await tab.title()).slice(0, 3))));
    const ask = (goal: string) => daemon.client.summon({ goal, steps: [task('post', [], { action: 'publish' })] });

    await ask('The first post');
    await expect.poll(counts, PATIENTLY).toEqual(new Set(['(1)']));
    await first.close();
    await ask('The second post');
    await expect.poll(counts, PATIENTLY).toEqual(new Set(['(2)']));

    // The rest of a hidden page asks for nothing until it is shown.
    expect(await tabs[0].getByText('The second post').count()).toBe(0);
    await setHidden(tabs[0], false);
    await tabs[0].getByText('The second post').waitFor();
  },
);
