/** How soon a long list of chains opens and answers a search, on a daemon that has only just started. */
import type { Page } from 'playwright-core';
import { dashboardLink } from '../../src/api/dashboard/link.js';
import { spawnDaemon } from '../../src/cli/mesh/daemon-process.js';
import { addChains } from './add-chains.js';

const TARGET_MS = 500;
const RESTARTS = 3;

const goalOf = (number: number): string => `Look into ticket #${number}: say what went wrong, and how to mend it`;

/** `shown` resolves to the time of the frame after the first row shows `text`. As text, since it runs in the page. */
const WATCH_ROWS = `{
  window.shown = (text) => new Promise((resolve, reject) => {
    setTimeout(() => reject(new Error('The first row never showed: ' + text)), 30000);
    const frame = () => document.querySelector('tbody tr')?.textContent.includes(text)
      ? requestAnimationFrame(() => resolve(performance.now()))
      : requestAnimationFrame(frame);
    frame();
  });
  window.opened = shown('ticket');
  window.timed = async (label, value, text) => {
    const control = document.querySelector('[aria-label="' + label + '"]');
    const startedAt = performance.now();
    control.value = value;
    for (const type of ['input', 'change']) control.dispatchEvent(new Event(type, { bubbles: true }));
    return (await shown(text)) - startedAt;
  };
}`;

async function timesOnNewDaemon(page: Page, home: string, chains: number): Promise<Record<string, number>> {
  const link = await dashboardLink(home, '/chains');
  const open = async (address: string): Promise<number> => {
    await page.goto('about:blank');
    await page.goto(address);
    return page.evaluate<number>('opened');
  };
  const timed = (...args: string[]) => page.evaluate<number>(`timed(...${JSON.stringify(args)})`);
  const sought = `#${Math.ceil(chains / 2)}:`;
  const first = await open(link);
  const search = await timed('Search chains', `ticket ${sought}`, sought);
  const again = await open(new URL('/#/chains', link).href);
  return { 'first opening': first, search, 'next opening': again, sort: await timed('Order', 'name', '#1:') };
}

export async function measureList(page: Page, home: string, chains: number, signal: AbortSignal): Promise<void> {
  const startedAt = performance.now();
  const steps = [{ step_id: 'look', description: 'Nothing.' }];
  await addChains(home, chains, (number) => ({ goal: goalOf(number), steps }), signal);
  console.log(
    `${chains.toLocaleString('en')} chains, made in ${((performance.now() - startedAt) / 1_000).toFixed(1)} s`,
  );

  await page.addInitScript(WATCH_ROWS);
  let slowest = 0;
  for (let round = 0; round < RESTARTS; round++) {
    const daemon = await spawnDaemon({ home });
    const times = await timesOnNewDaemon(page, home, chains).finally(() =>
      page.goto('about:blank').finally(() => daemon.stop()),
    );
    slowest = Math.max(slowest, ...Object.values(times));
    const figures = Object.entries(times).map(([name, ms]) => `${name} ${Math.round(ms)} ms`);
    console.log(`After a restart: ${figures.join(', ')}`);
  }
  console.log(`The slowest took ${Math.round(slowest)} ms, and the target is ${TARGET_MS} ms.`);
  if (slowest > TARGET_MS) process.exitCode = 1;
}
