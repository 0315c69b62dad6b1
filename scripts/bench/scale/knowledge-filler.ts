/** The process that fills a home with the cards of results, and closes it. */
import { createNode } from 'society-node';
import { serve } from '../child.js';
import { times } from '../numbers.js';
import { runChain } from '../society/work.js';
import { Prose } from './prose.js';

export type Filler = { fill(work: { steps: number; cardsPerStep: number }): Promise<void> };

await serve(
  async ({ home }: { home: string }): Promise<Filler> => ({
    async fill({ steps, cardsPerStep }) {
      const node = await createNode({ home });
      const prose = new Prose();
      node.work(() => ({ memo: 'Read.', cards: times(cardsPerStep, () => prose.card()) }));
      for (let at = 0; at < steps; at++) await runChain(node, [{ step_id: 'read', description: 'Read.' }]);
      await node.close();
    },
  }),
);
