/** How long a search of a large pool takes, and what its index costs after a restart. */
import { join } from 'node:path';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { createNode, type SocietyClient } from 'society-node';
import { startChild } from '../child.js';
import { inScope } from '../scope.js';
import type { Figure, ScaleBenchmark } from './benchmark.js';
import type { Filler } from './knowledge-filler.js';
import { commonWords, Prose, wordAt } from './prose.js';
import { median, type Stamp, timed } from './stopwatch.js';

const CARDS = 100_000;
const CARDS_PER_STEP = 250;
const ROUNDS = 21;
const TARGET = { atMost: 100 };

type Search = Parameters<SocietyClient['searchCards']>[0];

const SEARCHES: Record<string, (prose: Prose, round: number) => Search> = {
  'a rare word': (prose) => ({ query: wordAt(prose.between(20_000, 100_000)) }),
  'a common word': (_, round) => ({ query: commonWords(round + 1).split(' ')[round] }),
  'a word in every card': () => ({ query: 'the' }),
  'a sentence': (prose) => ({ query: prose.words(12) }),
  'the 64 commonest words': () => ({ query: commonWords(64) }),
  'common words, limit 1,000': () => ({ query: commonWords(8), limit: 1_000 }),
  'common words, by type and tag': (_, round) => ({ query: commonWords(8), type: 'question', tags: [`topic${round}`] }),
  'common words, by a tag that none has': () => ({ query: commonWords(8), tags: ['absent'] }),
  'no query': () => ({}),
  'no query, by tag': (_, round) => ({ tags: [`topic${20 * round}`] }),
  'no query, offset 5,000': () => ({ offset: 5_000 }),
};

function megabytesHeld(): number {
  setFlagsFromString('--expose-gc');
  const collect = runInNewContext('gc');
  // Buffers are freed only after the collection that finds them dead.
  collect();
  collect();
  const { heapUsed, external } = process.memoryUsage();
  return (heapUsed + external) / 1e6;
}

async function firstSearch(client: SocietyClient): Promise<Figure[]> {
  const before = megabytesHeld();
  const delays = monitorEventLoopDelay({ resolution: 1 });
  delays.enable();
  const { wall, processor } = await timed(() => client.searchCards({ query: commonWords(1) }));
  // The monitor sees the last stall only once a timer has run.
  await sleep(5);
  delays.disable();
  return [
    { name: 'first search after a restart', value: wall, unit: 'ms' },
    { name: 'first search after a restart, processor time', value: processor, unit: 'ms' },
    { name: 'longest stall during it', value: delays.max / 1e6, unit: 'ms' },
    { name: 'memory held by the cards and their index', value: megabytesHeld() - before, unit: 'MB' },
  ];
}

export const knowledge: ScaleBenchmark = async ({ folder, signal, size, log }) => {
  const home = join(folder, 'node');
  const steps = Math.ceil((CARDS * size) / CARDS_PER_STEP);
  const cards = steps * CARDS_PER_STEP;
  log(
    `${cards} cards from results, of 20 to 140 words with a title and tags. Each kind of search runs ${ROUNDS} times.`,
  );
  // In another process, or what that node left behind would be in the baseline for memory, and be freed after it.
  await inScope(signal, async (scope) => {
    const filler = await startChild<Filler>(scope, new URL('./knowledge-filler.ts', import.meta.url), { home });
    await filler.call('fill', { steps, cardsPerStep: CARDS_PER_STEP });
  });

  const client = await createNode({ home });
  try {
    const figures = await firstSearch(client);
    const prose = new Prose();
    for (const [kind, make] of Object.entries(SEARCHES)) {
      signal.throwIfAborted();
      const spans: Stamp[] = [];
      for (let round = 0; round < ROUNDS; round++) {
        const search = make(prose, round);
        spans.push(await timed(() => client.searchCards(search)));
      }
      const times = spans.map(({ wall }) => wall);
      figures.push(
        { name: `${kind}, median`, value: median(times), unit: 'ms' },
        { name: `${kind}, worst`, value: Math.max(...times), unit: 'ms', target: TARGET },
        { name: `${kind}, worst processor time`, value: Math.max(...spans.map((span) => span.processor)), unit: 'ms' },
      );
    }
    const last = await client.searchCards({ offset: cards - 1 });
    if (last.length !== 1) throw new Error(`The pool does not hold ${cards} cards.`);
    return figures;
  } finally {
    await client.close();
  }
};
