/** Whether a step costs the same in a chain ten times as large. */
import { join } from 'node:path';
import { inScope } from '../scope.js';
import { startSociety } from '../society/start.js';
import { stepsIn, type Work } from '../workloads.js';
import type { Figure, ScaleBenchmark, ScaleContext } from './benchmark.js';

const SMALL_STEPS = 2_000;
const GROWTH = 10;

function measure(shape: Work['shape'], { folder, signal, size }: ScaleContext): Promise<Figure[]> {
  const small = Math.ceil(SMALL_STEPS * size);
  const large = GROWTH * small;
  return inScope(signal, async (scope) => {
    const society = await startSociety(scope, join(folder, shape));
    const msPerStep = async (steps: number): Promise<number> => {
      const work = { shape, size: steps, chains: 1 };
      return (await society.run(work)) / stepsIn(work);
    };
    await msPerStep(small);
    const before = await msPerStep(small);
    const atLarge = await msPerStep(large);
    const after = await msPerStep(small);

    const name = (steps: number) => `A ${shape} of ${steps.toLocaleString('en-US')}`;
    return [
      { name: `${name(small)}, before`, value: before, unit: 'ms a step' },
      { name: name(large), value: atLarge, unit: 'ms a step' },
      { name: `${name(small)}, after`, value: after, unit: 'ms a step' },
      // Use the faster run, because a cold first run or a second one slowed by history would make the ratio look
      // better.
      { name: `Large ${shape} ÷ small`, value: atLarge / Math.min(before, after), unit: '×', target: { atMost: 1.5 } },
    ];
  });
}

export const size: ScaleBenchmark = async (context) => {
  context.log('The same processes run a small chain to warm up, then a small, a large and a small one.');
  context.log('The large one is held against the faster of the small ones.');
  return [...(await measure('fan-out', context)), ...(await measure('sequence', context))];
};
