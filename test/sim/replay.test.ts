import { expect, test } from 'vitest';
import { World } from './world.js';

async function historyOf(seed: number) {
  const world = new World({ seed, faults: { loss: 0.05, duplication: 0.05, reordering: 0.1, skewMs: 60_000 } });
  const [a, b] = [await world.start('a'), await world.start('b'), await world.start('c')];
  for (const host of world.hosts) host.client.work(() => host.delay(200).then(() => 'done'));
  const { chain_id } = await world.run(a.client.summon({ goal: 'Replay', template: 'parallel_execution' }));
  await world.advance(300);
  await b.restart();
  await world.run(a.client.waitForChain(chain_id));
  const { text } = await world.run(a.client.exportLog(chain_id));
  return { text, elapsedMs: world.elapsedMs, traffic: world.switchboard.traffic };
}

test('the real node, under faults and a crash, writes the same bytes from the same seed', async () => {
  const first = await historyOf(1);
  expect(await historyOf(1)).toEqual(first);
  expect((await historyOf(2)).text).not.toBe(first.text);
});
