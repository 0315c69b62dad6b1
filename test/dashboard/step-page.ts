/** Opening a step's panel, and taking things from it. */
import { readFileSync } from 'node:fs';
import type { BrowserContextOptions, Locator } from 'playwright-core';
import { afterAll } from 'vitest';
import { LocalMesh, type MeshAgent } from '../../src/cli/mesh/local-mesh.js';
import { tempFolder } from '../support/daemon.js';
import { openDashboard } from './browser.js';

/** Two daemons for a whole file, started by the first test that asks. A person sits at ada, and ben does the work. */
export function sharedPair(args: () => string[] = () => []): () => Promise<{ ada: MeshAgent; ben: MeshAgent }> {
  let starting: Promise<LocalMesh> | undefined;
  afterAll(async () => (await starting)?.close());
  return async () => {
    starting ??= LocalMesh.start(tempFolder(), [
      { name: 'ada', args: args() },
      { name: 'ben', args: args() },
    ]);
    const mesh = await starting;
    return { ada: mesh.agent('ada'), ben: mesh.agent('ben') };
  };
}

export async function openStep(home: string, chainId: string, stepId: string, options?: BrowserContextOptions) {
  const page = await openDashboard(home, `/chains/${chainId}?step=${stepId}`, options);
  const panel = page.getByRole('complementary', { name: 'Step' });
  return { page, panel, button: (name: string) => panel.getByRole('button', { name, exact: true }) };
}

export async function downloadBy(button: Locator): Promise<{ name: string; bytes: Buffer; url: string }> {
  const [download] = await Promise.all([button.page().waitForEvent('download'), button.click()]);
  return { name: download.suggestedFilename(), bytes: readFileSync(await download.path()), url: download.url() };
}

export async function copiedBy(button: Locator): Promise<string> {
  await button.page().context().grantPermissions(['clipboard-read', 'clipboard-write']);
  await button.click();
  await button.locator('..').getByText('Copied.').waitFor();
  return button.page().evaluate('navigator.clipboard.readText()');
}
