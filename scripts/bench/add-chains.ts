import { type ChainSpec, createNode } from 'society-node';

const CHAINS_AT_ONCE = 100;

/** Fills a home with completed chains, on a node in this process that does its own steps. */
export async function addChains(
  home: string,
  count: number,
  planOf: (number: number) => ChainSpec,
  signal: AbortSignal,
): Promise<void> {
  const node = await createNode({ home });
  try {
    node.work(() => 'done', { concurrency: 32 });
    let started = 0;
    const runChains = async (): Promise<void> => {
      while (started < count) {
        signal.throwIfAborted();
        const { chain_id } = await node.summon(planOf(++started));
        const { status } = await node.waitForChain(chain_id);
        if (status !== 'completed') throw new Error(`A chain ended as ${status}.`);
      }
    };
    await Promise.all(Array.from({ length: CHAINS_AT_ONCE }, runChains));
  } finally {
    await node.close();
  }
}
