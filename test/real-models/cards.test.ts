/** Card search with the local embedder, which a node finds by itself. */
import { expect, onTestFinished, test } from 'vitest';
import { createNode } from '../../src/index.js';

/** No query shares a word with its card. */
const CARDS = {
  'doctor gives sick patient drugs': 'The physician prescribed medication for her illness.',
  'car will not start': 'A flat battery left the automobile unable to turn its engine over.',
  'borrowing got more expensive': 'The central bank raised interest rates on loans in March.',
  'trouble sleeping': 'Insomnia is common among people who work night shifts.',
};

test('a paraphrase finds its card, and a query about nothing in the pool finds none', async () => {
  const client = await createNode({ listen: [] });
  onTestFinished(() => client.close());
  for (const content of Object.values(CARDS)) await client.addCard({ content });
  const found = async (query: string) => (await client.searchCards({ query })).map(({ content }) => content);

  for (const [query, content] of Object.entries(CARDS))
    await expect.poll(() => found(query), { timeout: 30_000 }).toEqual([content]);
  for (const query of ['volcano', 'sourdough bread recipe', 'Raft leader election', 'xqzzy plorf'])
    expect(await found(query), query).toEqual([]);
});
