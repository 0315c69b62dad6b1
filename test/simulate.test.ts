/** The simulator's scenario on the real node, and the checks that would tell if it went wrong. */
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { FAULTS } from '../scripts/simulate/faults.js';
import { addTo, type Totals } from '../scripts/simulate/findings.js';
import { MUTATIONS, mutated } from '../scripts/simulate/mutations.js';
import { type Report, runSeeds } from '../scripts/simulate/pool.js';
import { Acknowledgements } from '../scripts/support/acknowledged.js';
import type { Host } from './sim/world.js';
import { lab, task } from './support/sim.js';

async function reportsOf(first: number, last: number, signal: AbortSignal): Promise<Report[]> {
  const reports: Report[] = [];
  await runSeeds({ first, last, jobs: 1, signal, onReport: (report) => reports.push(report) > 0 });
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
  ])
    expect(totals[name], name).toBeGreaterThan(0);

  const busiest = reports.reduce((a, b) => ((b.totals.frames ?? 0) > (a.totals.frames ?? 0) ? b : a));
  const [replayed] = await reportsOf(busiest.seed, busiest.seed, signal);
  expect(replayed?.totals).toEqual(busiest.totals);
}, 300_000);

test.each(MUTATIONS)('the mutation that removes $without still applies, and fails once it does not', (mutation) => {
  const source = readFileSync(new URL(`../${mutation.file}`, import.meta.url), 'utf8');
  const mutant = mutated(source, mutation);
  expect(() => mutated(mutant, mutation)).toThrow('0 times');
});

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
