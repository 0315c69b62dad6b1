import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { browserTest, openDashboard } from '../dashboard/browser.js';
import { startDaemon } from '../support/daemon.js';
import { task } from '../support/sim.js';
import { folderWith } from './support.js';

browserTest(
  'a file is listed and downloaded, and never shown as a page',
  async () => {
    const { client, home } = await startDaemon();
    const content = Buffer.from('<script>alert(1)</script>\0');
    const { chain_id } = await client.summon({ goal: 'Files', steps: [task('make')] });
    await client.claimStep('make');
    await client.submitStep('make', {
      memo: 'Here they are.',
      artifacts: [
        { artifact_type: 'page', name: 'a\u202etxt.html', media_type: 'text/html', content },
        { artifact_type: 'site', name: 'public', path: folderWith({ a: 'a' }) },
        { artifact_type: 'note', name: 'note.md', content: 'Text.' },
      ],
    });
    const page = await openDashboard(home, `/chains/${chain_id}`);
    await page.getByRole('region', { name: 'Graph of steps' }).getByRole('button', { name: /^make/ }).click();
    await page.getByText('Artifact: page a_txt.html text/html, 26 B').waitFor();
    const [download] = await Promise.all([
      page.waitForEvent('download'),
      page.getByRole('button', { name: 'Download' }).click(),
    ]);
    expect(download.suggestedFilename()).toBe('a_txt.html');
    expect(readFileSync(await download.path())).toEqual(content);
  },
  60_000,
);
