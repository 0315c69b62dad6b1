import { expect, vi } from 'vitest';
import { PATIENTLY, startDaemon } from '../support/daemon.js';
import { task } from '../support/sim.js';
import { browserTest, openDashboard } from './browser.js';

browserTest('a renewed budget shows the limit in force, and a worker that keeps failing shows as failing', async () => {
  const { client, home } = await startDaemon();
  const worker = client.work(() => ({ status: 'failed', cost: 1 }));
  const steps = [task('t', [], { max_retries: 20, retry_delay_ms: 1 })];
  const { id } = await client.createMission({ goal: 'g', steps, budget: { maxSteps: 4, maxCost: 10 } });
  const request = await vi.waitUntil(async () => (await client.listApprovals())[0], PATIENTLY);
  await worker.stop();
  await client.approve(request.id);

  const page = await openDashboard(home, `/missions/${id}`);
  const budget = page.getByRole('region', { name: 'Budget' });
  await expect
    .poll(() => budget.innerText(), PATIENTLY)
    .toMatch(/4 left of 8, 4 spent.*Cost\s+\$6\.00 left of \$10\.00, \$4\.00 spent/s);
  await page.getByRole('navigation').getByRole('link', { name: 'Agents' }).click();
  await expect
    .poll(() => page.locator('td.health').innerText(), PATIENTLY)
    .toMatch(/failing\s+last 4 attempts failed/i);
});
