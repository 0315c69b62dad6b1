import { expect, test } from 'vitest';
import { CardIndex } from '../../src/rules/knowledge/card-index.js';

test('an index that nobody reads does not keep every update waiting in memory', async () => {
  const index = new CardIndex('lab', Promise.resolve([]));
  let waiting = 0;
  let mostWaiting = 0;
  function* removalOf(id: string) {
    yield { id, card: undefined };
    waiting--;
  }

  for (let n = 0; n < 1_000; n++) {
    mostWaiting = Math.max(mostWaiting, ++waiting);
    index.update(removalOf(`card_${n}`));
    await Promise.resolve();
  }
  expect(mostWaiting).toBeLessThan(300);
});
