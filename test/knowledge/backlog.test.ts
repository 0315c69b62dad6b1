import { expect, test } from 'vitest';
import { Events } from '../../src/node/events.js';
import { CardIndex } from '../../src/node/projections/card-index.js';
import { Watch } from '../../src/node/shared/watch.js';
import { World } from '../sim/world.js';

test('an index that nobody reads does not keep every update waiting in memory', async () => {
  const world = new World();
  const { clock } = world.machine('a').boot();
  const index = new CardIndex({ clock, watch: new Watch(clock), events: new Events() }, 'lab', Promise.resolve([]));
  let waiting = 0;
  let mostWaiting = 0;
  function* removalOf(id: string) {
    yield { id, card: undefined };
    waiting--;
  }

  for (let n = 0; n < 1_000; n++) {
    mostWaiting = Math.max(mostWaiting, ++waiting);
    index.update(removalOf(`card_${n}`));
    await world.advance(1);
  }
  expect(mostWaiting).toBeLessThan(300);
});
