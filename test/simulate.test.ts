/** The simulator's scenario on the real node, and the checks that would tell if it went wrong. */
import { expect, test } from 'vitest';
import { FAULTS } from '../scripts/simulate/faults.js';
import { range } from '../scripts/simulate/options.js';
import { type Report, runSeeds } from '../scripts/simulate/pool.js';
import { addTo, type Totals } from '../scripts/simulate/recorder.js';
import { Acknowledgements } from '../scripts/support/acknowledged.js';
import type { Host } from './sim/world.js';
import { lab, task } from './support/sim.js';

async function reportsOf(first: number, last: number, signal: AbortSignal): Promise<Report[]> {
  const reports: Report[] = [];
  await runSeeds({ seeds: range(first, last), jobs: 1, signal, onReport: (report) => reports.push(report) > 0 });
  return reports;
}

test('every guarantee holds through 100 seeds, and a seed replays alone as it ran among them', async ({ signal }) => {
  const reports = await reportsOf(1, 100, signal);
  expect(reports).toHaveLength(100);
  expect(
    reports.flatMap(({ seed, violation }) => (violation ? `npm run simulate -- --seed ${seed}: ${violation}` : [])),
  ).toEqual([]);

  const totals: Totals = {};
  for (const report of reports) addTo(totals, report.totals);
  for (const name of [
    ...Object.keys(FAULTS),
    'forgeries',
    'elections',
    'handovers',
    'gated actions',
    'acknowledged calls',
    'runs with many chains',
    'private rooms',
    ...['added', 'linked', 'voted on', 'retracted'].map((change) => `cards ${change}`),
    'logs pruned',
    'pruned logs refetched',
    'secrets quoted',
    ...['clock', 'entropy', 'disk', 'network'].map((port) => `exceptions thrown by the ${port}`),
  ])
    expect(totals[name], name).toBeGreaterThan(0);
  // Most signatures reach two or more other nodes, and each of those checks for itself.
  expect(totals['signatures verified']).toBeGreaterThan(totals['signatures made'] as number);

  const busiest = reports.reduce((a, b) => ((b.totals.frames ?? 0) > (a.totals.frames ?? 0) ? b : a));
  const [replayed] = await reportsOf(busiest.seed, busiest.seed, signal);
  expect(replayed?.totals).toEqual(busiest.totals);
}, 300_000);

test('acknowledged calls are missed by a node that has lost them', async () => {
  const { world, run, summon } = await lab({ a: {} });
  const a = world.hosts[0] as Host;
  const acknowledged = new Acknowledgements();
  const empty = a.backup();
  const id = await summon([task('t')]);
  acknowledged.record({ call: 'summon', id, by: a.did });
  await run(a.client.claimStep('t'));
  const beforeSubmitting = a.backup();
  await run(a.client.submitStep('t', { memo: 'kept' }));
  acknowledged.record({ call: 'submitStep', id, by: a.did, step_id: 't', memo: 'kept' });
  expect(await run(acknowledged.lostBy(a.client))).toEqual([]);

  a.restore(beforeSubmitting);
  await a.restart();
  expect(await run(acknowledged.lostBy(a.client))).toEqual([expect.stringMatching(/submitStep.*is gone/)]);
  a.restore(empty);
  await a.restart();
  expect(await run(acknowledged.lostBy(a.client))).toHaveLength(2);
});
