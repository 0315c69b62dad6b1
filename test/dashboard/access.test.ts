import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { issuePass } from '../../src/api/dashboard/passes.js';
import { cli, startDaemon, type TestDaemon, tempFolder } from '../support/daemon.js';
import { browserTest, openDashboard } from './browser.js';

const home = tempFolder();
let daemon: TestDaemon;
let token: string;
beforeAll(async () => {
  daemon = await startDaemon(['--name', 'ada'], home);
  token = readFileSync(join(home, 'api-token'), 'utf8').trim();
});

const statusWith = async (pass: string) =>
  (await fetch(`${daemon.api}/v1/getStatus`, { method: 'POST', headers: { authorization: `Bearer ${pass}` } })).status;

test('the link carries a pass that expires and cannot be stretched, and never the token', async () => {
  const { stdout } = await cli(home, 'dashboard');
  const [, origin, expiresAt, mac] = /^(.+)\/#pass=(\d+)\.(\S+)\n$/.exec(stdout) ?? [];
  expect([origin, stdout.includes(token)]).toEqual([daemon.api, false]);
  const port = Number(new URL(origin).port);
  const until = (time: number) => ({ expiresAt: time, renewableUntil: time, tokenId: 'home' });
  const passes = [
    `${expiresAt}.${mac}`,
    `${expiresAt}0.${mac}`,
    `0${expiresAt}.${mac}`,
    issuePass({ token, port }, until(Date.now() - 1)),
    issuePass({ token: 'other', port }, until(Date.now() + 60_000)),
    issuePass({ token, port: port + 1 }, until(Date.now() + 60_000)),
  ];
  expect(await Promise.all(passes.map(statusWith))).toEqual([200, 401, 401, 401, 401, 401]);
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

browserTest(
  'the pass leaves the address bar, a reload stays signed in, and a stranger is told what to run',
  async () => {
    const page = await openDashboard(home);
    await page.getByText('ada').waitFor();
    expect(page.url()).toBe(`${daemon.api}/#/`);
    await page.reload();
    await page.getByText('ada').waitFor();
    expect(await page.evaluate('JSON.stringify(localStorage)')).not.toContain(token);

    await page.evaluate('localStorage.clear()');
    await page.reload();
    await page.getByRole('heading', { name: 'This page is signed out' }).waitFor();
    await page.goto((await cli(home, 'dashboard')).stdout.trim());
    await page.getByText('ada').waitFor();
    expect(page.url()).toBe(`${daemon.api}/#/`);
  },
);

browserTest('the page says when the daemon has gone, and catches up when it is back', async () => {
  const page = await openDashboard(home);
  await page.getByText('ada').waitFor();
  await daemon.stop();
  await page.getByRole('alert').getByText('may be out of date').waitFor();
  daemon = await startDaemon(['--name', 'renamed', '--api-port', new URL(daemon.api).port], home);
  await page.getByText('renamed').waitFor();
  expect(await page.getByRole('alert').count()).toBe(0);
});
