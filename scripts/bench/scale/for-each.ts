/** Whether a fan-out that the leader makes as the chain runs costs more than the same steps written out. */
import { median } from '../numbers.js';
import { inScope } from '../scope.js';
import { startSociety } from '../society/start.js';
import type { Figure, ScaleBenchmark } from './benchmark.js';

const ITEMS = 10_000;
const ROUNDS = 3;

export const forEach: ScaleBenchmark = ({ folder, signal, size, log }) => {
  const items = Math.ceil(ITEMS * size);
  log(`1 → ${items.toLocaleString('en-US')} → 1, as a for_each over the first step's output and written out.`);
  log(`The same processes take turns at both, and each figure is the median of ${ROUNDS} rounds after one to warm up.`);
  return inScope(signal, async (scope): Promise<Figure[]> => {
    const society = await startSociety(scope, folder);
    const times = { written: [] as number[], forEach: [] as number[] };
    for (let round = 0; round <= ROUNDS; round++) {
      times.written.push(await society.run({ shape: 'fan-out', size: items, chains: 1 }));
      times.forEach.push(await society.run({ shape: 'fan-out', size: items, chains: 1, isForEach: true }));
    }
    const [written, made] = [median(times.written.slice(1)), median(times.forEach.slice(1))];
    return [
      { name: 'Written out', value: written / 1_000, unit: 's' },
      { name: 'for_each', value: made / 1_000, unit: 's' },
      { name: 'for_each ÷ written out', value: made / written, unit: '×', target: { atMost: 1.3 } },
    ];
  });
};
