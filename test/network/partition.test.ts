import { expect, test } from 'vitest';
import {
  createRoom,
  expectCompleted,
  peersOf,
  society,
  start,
  startWorker,
  summon,
  UNHURRIEDLY,
} from './support/society.js';
import { Lan, partition } from './support/topology.js';

test('work submitted on either side of a silent partition completes on both once it heals', async () => {
  const lan = new Lan();
  const [ada, bob] = [lan.host('ada'), lan.host('bob')];
  await startWorker(ada, '--listen', '/ip4/0.0.0.0/tcp/0');
  await start(bob, '--room', await createRoom(ada, 'lab'));
  const begunBefore = await summon(ada, 'lab', [bob, ada]);
  await society(bob, 'step', 'claim', '--wait', '30s');
  expect(bob.connectedIps()).toContain(ada.ip);

  const cut = partition(ada, bob);
  const [ledByAda, ledByBob] = await Promise.all([summon(ada, 'lab', [ada, bob]), summon(bob, 'lab', [ada])]);
  expect(await society(bob, 'step', 'submit', 'bob', '--memo', 'while cut off')).toEqual({ state: 'queued' });
  // Until both ends have given the connection up, TCP alone would heal it.
  await expect.poll(() => bob.connectedIps(), UNHURRIEDLY).not.toContain(ada.ip);
  await expect.poll(() => ada.connectedIps(), UNHURRIEDLY).not.toContain(bob.ip);
  await expect.poll(() => Promise.all([peersOf(ada), peersOf(bob)]), UNHURRIEDLY).toEqual([[], []]);

  cut.heal();
  await expectCompleted([ada, bob], begunBefore, ['while cut off', 'ada']);
  await expectCompleted([ada, bob], ledByBob, ['ada']);
  expect(await society(bob, 'step', 'claim', '--wait', '30s')).toMatchObject({ chain_id: ledByAda });
  await society(bob, 'step', 'submit', 'bob', '--memo', 'afterwards');
  await expectCompleted([ada, bob], ledByAda, ['ada', 'afterwards']);
});
