/** The simulator's scenario on the real node, and the checks that would tell if it went wrong. */
import { expect, test } from 'vitest';
import { COMMON_FAULTS } from '../scripts/simulate/faults.js';
import { range } from '../scripts/simulate/options.js';
import { type Report, runSeeds } from '../scripts/simulate/pool.js';
import { addTo, type Totals } from '../scripts/simulate/recorder.js';
import { drawScenario, type Scenario } from '../scripts/simulate/scenario.js';
import { Acknowledgements } from '../scripts/support/acknowledged.js';
import { DECISION_TYPES } from '../src/rules/chain/records.js';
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
    ...Object.keys(COMMON_FAULTS),
    'forgeries',
    'elections',
    'handovers',
    'gated actions',
    ...['questions asked in place', 'results that need input', 'answers received'],
    'acknowledged calls',
    'runs with many chains',
    'private rooms',
    ...['added', 'linked', 'voted on', 'retracted'].map((change) => `cards ${change}`),
    ...['chains parked', 'chains unparked'],
    'logs pruned',
    'pruned logs refetched',
    'secrets quoted',
    'nodes that lack a feature',
    'upgrades',
    ...['clock', 'entropy', 'disk', 'network'].map((port) => `exceptions thrown by the ${port}`),
  ])
    expect(totals[name], name).toBeGreaterThan(0);
  // Most signatures reach two or more other nodes, and each of those checks for itself.
  expect(totals['signatures verified']).toBeGreaterThan(totals['signatures made'] as number);

  const busiest = reports.reduce((a, b) => ((b.totals.frames ?? 0) > (a.totals.frames ?? 0) ? b : a));
  const [replayed] = await reportsOf(busiest.seed, busiest.seed, signal);
  expect(replayed?.totals).toEqual(busiest.totals);
}, 300_000);

const ONCE_EACH = (names: string[]): Totals => Object.fromEntries(names.map((name) => [name, 1]));

const CONSTRUCTS = [
  ...[
    'fan-outs',
    'repeats',
    'groups',
    'used plans',
    'steps that expand',
    'waits for signals',
    'sleeps',
    'named commands',
  ].map((form) => `completed ${form}`),
  ...['items', 'groups', 'reviews', 'other steps'].map((steps) => `false conditions on ${steps}`),
  ...['fan-outs with max_parallel', 'used templates', 'checks', 'added actions', 'constructs nested three deep'],
  ...['outputs that did not fit', 'expressions that failed'],
  ...['waits that timed out', 'repeats that ran out of rounds'],
];

const PATHS: [string, (scenario: Scenario) => boolean, Totals][] = [
  [
    'restores',
    ({ first }) => first === 'snapshots' || first === 'backups',
    {
      ...{ 'restores detected': 3, 'restores not detected': 3 },
      ...{ 'restores of leaders': 3, 'restores of deputies': 1, 'restores of workers': 1 },
      ...{ 'forks resolved': 5, 'forks resolved in agent logs': 1 },
      ...{ 'results carried over': 1, 'results superseded': 1 },
    },
  ],
  [
    'damage',
    ({ first }) => ['flipped bits', 'garbled text', 'truncations'].includes(first ?? ''),
    { 'flipped bits': 2, 'garbled text': 2, truncations: 2, rebuilds: 4 },
  ],
  [
    'removals',
    ({ first }) => first === 'removals' || first === 'replacements',
    {
      ...{ 'keys removed': 1, 'keys replaced': 1, 'removed keys invited again': 1 },
      ...{ 'founders restored from before a removal': 1, 'logs cut back': 1, abandonments: 1 },
    },
  ],
  ['compaction', ({ hasPruning, hasMission }) => hasPruning && hasMission, { 'logs compacted': 1 }],
  [
    'plans that decide as they run',
    ({ hasDynamicPlans }) => hasDynamicPlans,
    ONCE_EACH([
      ...CONSTRUCTS.map((name) => `plans: ${name}`),
      ...DECISION_TYPES.map((type) => `decisions to ${type}`),
      ...['signals sent awaited', 'signals sent unasked', 'calls repeated with their keys', 'cycles run on request'],
      ...['missions updated', 'reruns', 'chains cancelled', 'files read back'],
    ]),
  ],
];

test.for(PATHS)(
  'every guarantee holds through %s, and no more than 60 seeds reach each path there',
  { timeout: 300_000 },
  async ([, isWanted, least], { signal }) => {
    const seeds = [...range(101, 3_000)].filter((seed) => isWanted(drawScenario(seed))).slice(0, 60);
    const totals: Totals = {};
    const violations: string[] = [];
    const unreached = () => Object.keys(least).filter((name) => (totals[name] ?? 0) < (least[name] as number));
    await runSeeds({
      seeds,
      jobs: 1,
      signal,
      onReport(report) {
        addTo(totals, report.totals);
        if (report.violation) violations.push(`npm run simulate -- --seed ${report.seed}: ${report.violation}`);
        return unreached().length > 0;
      },
    });
    expect(violations).toEqual([]);
    expect(unreached()).toEqual([]);
  },
);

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
