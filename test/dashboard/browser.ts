/** A real Chromium for tests, from `CHROMIUM` or the `PATH`. Without one, the tests that need it say so and skip. */
import { type Browser, type BrowserContextOptions, chromium, type Page } from 'playwright-core';
import { expect, onTestFinished, test } from 'vitest';
import { findChromium } from '../../scripts/support/chromium.js';
import { dashboardLink } from '../../src/api/dashboard/link.js';
import { atEachFileEnd } from '../support/file-end.js';

export { look } from './look.js';

const executablePath = findChromium();
if (!executablePath)
  process.stderr.write('Skipped: the dashboard tests need Chromium on the PATH, or named in CHROMIUM.\n');

export const browserTest = test.skipIf(!executablePath);

let browser: Promise<Browser> | undefined;
atEachFileEnd(async () => {
  await (await browser)?.close();
  browser = undefined;
});

/** A tab in a new profile. The test fails if any of its tabs throws, opens a dialog or breaks its own policy. */
export async function openTab(options: BrowserContextOptions = {}): Promise<Page> {
  browser ??= chromium.launch({
    executablePath,
    args: ['--disable-quic', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
  });
  const context = await (await browser).newContext({ viewport: { width: 1200, height: 800 }, ...options });
  const faults: string[] = [];
  context.on('weberror', (fault) => faults.push(fault.error().message));
  context.on('dialog', (dialog) => faults.push(dialog.message()) && dialog.dismiss());
  context.on('console', (message) => message.text().includes('Content Security Policy') && faults.push(message.text()));
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  return context.newPage();
}

/** The dashboard of a daemon, at `path`. */
export async function openDashboard(home: string, path = '/', options: BrowserContextOptions = {}): Promise<Page> {
  const page = await openTab(options);
  await page.goto(await dashboardLink(home));
  await page.getByRole('navigation', { name: 'Sections' }).waitFor();
  if (path !== '/') await page.evaluate(`location.hash = ${JSON.stringify(path)}`);
  return page;
}
