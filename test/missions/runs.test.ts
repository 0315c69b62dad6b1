import { expect, test } from 'vitest';
import { task, team } from '../plans/support.js';

test('a manual mission runs one cycle for each key', async () => {
  const { a, given, ended, run } = await team();
  const { id } = await run(
    a.client.createMission({
      goal: 'g',
      steps: [task('t')],
      cadence: 'manual',
      params: { n: { type: 'integer' } },
    }),
  );
  const runs = await run(Promise.all([1, 1, 2].map((n) => a.client.runMission(id, { args: { n }, key: `k${n}` }))));
  expect(runs.map(({ cycle }) => cycle)).toEqual([1, 1, 2]);
  await ended(runs[2].chain_id);
  expect(given.map(({ params }) => params)).toEqual([{ n: 1 }, { n: 2 }]);
  const both = await run(Promise.all([1, 2].map(() => a.client.summon({ goal: 'g', key: 'k' }))));
  expect(both[0].chain_id).toBe(both[1].chain_id);
});
