/**
 * `npm run bench:dashboard [-- WORKFLOW.json | STEPS | --chains N]`: how a large chain's page opens and keeps up, and
 * how a long list opens and is searched, in Chromium. With no argument it measures both.
 */
import { readFile } from 'node:fs/promises';
import { availableParallelism, cpus } from 'node:os';
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { chromium, type Page } from 'playwright-core';
import { dashboardLink } from '../../src/api/dashboard/link.js';
import { LocalMesh } from '../../src/cli/mesh/local-mesh.js';
import { SocietyError } from '../../src/errors.js';
import type { PlanStepInput } from '../../src/index.js';
import { findChromium } from '../support/chromium.js';
import { inTemporaryFolder, runMain, USER_CWD } from '../support/script.js';
import { measureList } from './dashboard-list.js';

const DEFAULT_STEPS = '2122';
const DEFAULT_CHAINS = 10_000;
const OPENINGS = 3;
const CONCURRENCY = 8;

interface Workflow {
  goal: string;
  steps: PlanStepInput[];
}

/** As text, because the compiler's helpers do not exist in the page. */
const WATCH_FRAMES = `{
  window.gaps = [];
  window.tasks = [];
  new PerformanceObserver((list) => tasks.push(...list.getEntries().map((task) => task.duration))).observe({ type: 'longtask' });
  let last;
  const frame = (now) => {
    if (last) gaps.push(now - last);
    last = now;
    if (document.querySelector('canvas[data-drawn]')) window.drawnAt ??= performance.now();
    requestAnimationFrame(frame);
  };
  requestAnimationFrame(frame);
}`;

/** Shaped like an image mosaic: sources, many pairs of them, one step that needs every pair, and a last fan. */
function generated(size: number): Workflow {
  const sources = Math.ceil(size / 20);
  const named = (name: string, length: number) => Array.from({ length }, (_, at) => `${name}_${at}`);
  const step = (step_id: string, depends_on: string[]) => ({ step_id, description: 'Nothing.', depends_on });
  const pairs = named('compare', size - 2 * sources - 2);
  const corrections = named('correct', sources);
  const steps = [
    ...named('project', sources).map((id) => step(id, [])),
    ...pairs.map((id, at) =>
      step(id, [...new Set([at, Math.floor(at / 18)].map((nth) => `project_${nth % sources}`))]),
    ),
    step('fit', pairs),
    ...corrections.map((id, at) => step(id, ['fit', `project_${at}`])),
    step('assemble', corrections),
  ];
  return { goal: 'A generated workflow', steps };
}

async function workflowOf(source: string): Promise<Workflow> {
  return /^\d+$/.test(source)
    ? generated(Number(source))
    : JSON.parse(await readFile(resolve(USER_CWD, source), 'utf8'));
}

async function pausesSinceLastAsked(page: Page): Promise<string> {
  const [gaps, tasks] = await page.evaluate<[number[], number[]]>('[gaps.splice(0), tasks.splice(0)]');
  gaps.sort((a, b) => a - b);
  const gapAt = (share: number) => Math.round(gaps[Math.floor(share * (gaps.length - 1))] ?? 0);
  const longest = tasks.length > 0 ? `${Math.round(Math.max(...tasks))} ms` : 'under 50 ms';
  return `longest task ${longest}; frame gaps: median ${gapAt(0.5)} ms, 99th percentile ${gapAt(0.99)} ms, longest ${gapAt(1)} ms`;
}

async function measure(page: Page, mesh: LocalMesh, workflow: Workflow): Promise<void> {
  const { client, home } = mesh.agent('a');
  const { chain_id } = await client.summon(workflow);
  await page.addInitScript(WATCH_FRAMES);
  await page.goto(await dashboardLink(home));
  await page.getByRole('navigation').waitFor();
  const address = new URL(`/#/chains/${chain_id}`, page.url()).href;

  for (let round = 0; round < OPENINGS; round++) {
    await page.goto('about:blank');
    await page.goto(address);
    await page.locator('canvas[data-drawn]').waitFor();
    const drawnAt = await page.evaluate<number>('window.drawnAt ?? performance.now()');
    console.log(`Drawn ${Math.round(drawnAt)} ms after navigation; ${await pausesSinceLastAsked(page)}`);
  }

  let requests = 0;
  page.on('request', (request) => {
    if (request.url().endsWith('/getChain')) requests++;
  });
  const startedAt = performance.now();
  const workers = mesh.agents.map((agent) => agent.client.work(() => 'Done.', { concurrency: CONCURRENCY }));
  try {
    await page.locator('.chain-summary .badge', { hasText: 'completed' }).waitFor({ timeout: 0 });
    const seconds = ((performance.now() - startedAt) / 1_000).toFixed(1);
    console.log(`Ran in ${seconds} s, with ${requests} requests for the chain; ${await pausesSinceLastAsked(page)}`);
  } finally {
    await Promise.all(workers.map((worker) => worker.stop()));
  }
}

async function measureChain(page: Page, folder: string, workflow: Workflow): Promise<void> {
  console.log(`${workflow.steps.length} steps on two daemons`);
  const mesh = await LocalMesh.start(folder, [{ name: 'a' }, { name: 'b' }]);
  await measure(page, mesh, workflow).finally(() => mesh.close());
}

await runMain(async (interrupted) => {
  const executablePath = findChromium();
  if (!executablePath) throw new SocietyError('not_found', 'This needs Chromium on the PATH, or named in CHROMIUM.');
  const { values, positionals } = parseArgs({ options: { chains: { type: 'string' } }, allowPositionals: true });
  if (values.chains !== undefined && !/^[1-9]\d*$/.test(values.chains))
    throw new SocietyError('invalid_input', `--chains takes a whole number above 0, and got "${values.chains}".`);
  const source = positionals[0] ?? (values.chains ? undefined : DEFAULT_STEPS);
  const chains = values.chains ?? (positionals[0] ? undefined : DEFAULT_CHAINS);
  const workflow = source === undefined ? undefined : await workflowOf(source);

  console.log(`${availableParallelism()} cores of ${cpus()[0]?.model}`);
  const args = ['--disable-quic', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'];
  const browser = await chromium.launch({ executablePath, args, handleSIGINT: false });
  interrupted.addEventListener('abort', () => void browser.close());
  const inNewPage = (task: (page: Page, folder: string) => Promise<void>) =>
    inTemporaryFolder(async (folder) => {
      const page = await browser.newPage({ viewport: { width: 1200, height: 800 } });
      await task(page, folder).finally(() => page.close());
    });
  try {
    if (workflow) await inNewPage((page, folder) => measureChain(page, folder, workflow));
    if (chains) await inNewPage((page, folder) => measureList(page, folder, Number(chains), interrupted));
  } finally {
    await browser.close();
  }
});
