/** Whether a mission's cycles get slower as its history grows. */
import { join } from 'node:path';
import { createNode, type SocietyClient } from 'society-node';
import type { Figure, ScaleBenchmark, ScaleContext } from './benchmark.js';
import { commonWords, Prose } from './prose.js';
import { median, type Stamp, stamp, timed } from './stopwatch.js';

const CYCLES = 10_000;
const WINDOW = 100;
/** A window, and the cycles in which the node waits for a new one and then settles. */
const STRIDE = WINDOW + 10;
/** Each cost is the median of this many windows. */
const WINDOWS = 7;
/** So that the early window is centred on cycle 100. */
const YOUNG_CYCLES = 150;

/** Of one cycle, on average over the `length` that end with cycle `last`. */
const costOf = (ends: Stamp[], clock: keyof Stamp, last: number, length = WINDOW) =>
  ((ends[last] as Stamp)[clock] - (ends[last - length] as Stamp)[clock]) / length;

/** On a node of its own. Returns when each cycle ended. */
async function runMission(
  { folder, signal }: ScaleContext,
  home: string,
  maxCycles: number,
  hooks: { during?(cycle: number): Promise<void>; afterwards?(client: SocietyClient, id: string): Promise<void> } = {},
): Promise<Stamp[]> {
  const client = await createNode({ home: join(folder, home) });
  try {
    const prose = new Prose();
    const ends = [stamp()];
    client.on('mission', ({ endedCycle }) => {
      if (endedCycle) ends[endedCycle] = stamp();
    });
    // Every card is on the mission's subject, so every one matches the search that each step is given.
    const subject = commonWords(3);
    client.work(async ({ cycle = 0 }) => {
      await hooks.during?.(cycle);
      const card = prose.card();
      return {
        memo: prose.words(30),
        cards: [{ ...card, content: `${subject} ${card.content}` }],
        hypotheses: [{ id: 'h1', evidence: [{ stance: cycle % 2 ? 'for' : 'against', text: prose.words(12) }] }],
        frontier: [prose.words(10)],
      };
    });
    const { id } = await client.createMission({
      goal: `${subject} ${prose.words(8)}`,
      steps: [{ step_id: 'study', description: prose.words(12) }],
      hypotheses: [prose.words(10)],
      cadence: { intervalMs: 1 },
      maxCycles,
    });
    const { status, reason, knowledgeCards } = await client.waitForMission(id, { signal });
    if (status !== 'completed' || knowledgeCards !== maxCycles)
      throw new Error(`The mission ended as ${status}, with ${knowledgeCards} cards of ${maxCycles}: ${reason}`);
    await hooks.afterwards?.(client, id);
    return ends;
  } finally {
    await client.close();
  }
}

async function timeCall(name: string, call: () => Promise<unknown>, rounds = 5): Promise<Figure> {
  const spans: Stamp[] = [];
  for (let round = 0; round < rounds; round++) spans.push(await timed(call));
  return { name: `${name}, processor time`, value: median(spans.map(({ processor }) => processor)), unit: 'ms' };
}

export const cycles: ScaleBenchmark = async (context) => {
  const last = Math.max(2 * STRIDE * WINDOWS, Math.round(CYCLES * context.size));
  const windowEnds = Array.from({ length: WINDOWS }, (_, at) => last - at * STRIDE);
  const unbroken = last - WINDOWS * STRIDE;
  context.log('One step a cycle, which adds a card, moves a hypothesis and replaces the frontier, with a listener.');
  context.log(`The last ${WINDOWS} windows of ${WINDOW} cycles take turns with cycles 51 to 150 of as many new nodes.`);

  const young: Stamp[][] = [];
  const calls: Figure[] = [];
  // Each mission has one cycle more, so that its end is in no window.
  const old = await runMission(context, 'old', last + 1, {
    // The two alternate, so that they are equally warmed up and meet the same load on the machine.
    async during(cycle) {
      if (windowEnds.includes(cycle - 1)) young.push(await runMission(context, `young-${cycle}`, YOUNG_CYCLES + 1));
    },
    async afterwards(client, id) {
      calls.push(await timeCall('getMission at the end', () => client.getMission(id)));
      calls.push(await timeCall('waitForMission at the end', () => client.waitForMission(id)));
      calls.push(await timeCall('listCheckpoints at the end', () => client.listCheckpoints(id), 1));
    },
  });

  const compared = (['wall', 'processor'] as const).flatMap((clock): Figure[] => {
    const early = median(young.map((ends) => costOf(ends, clock, YOUNG_CYCLES)));
    const late = median(windowEnds.map((end) => costOf(old, clock, end)));
    return [
      { name: `cycle 100, ${clock} time`, value: early, unit: 'ms' },
      { name: `cycle ${last}, ${clock} time`, value: late, unit: 'ms' },
      { name: `cycle ${last} over cycle 100, ${clock} time`, value: late / early, unit: '×', target: { atMost: 1.3 } },
      // A median of windows hides work that is done rarely, such as a snapshot.
      {
        name: `mean of the ${unbroken >> 2} cycles before the windows, ${clock} time`,
        value: costOf(old, clock, unbroken, unbroken >> 2),
        unit: 'ms',
      },
    ];
  });
  const slowest = old.slice(1, unbroken).reduce((most, _, at) => Math.max(most, costOf(old, 'wall', at + 1, 1)), 0);
  return [...compared, { name: 'slowest cycle', value: slowest, unit: 'ms' }, ...calls];
};
