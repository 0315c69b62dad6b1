import { test } from 'vitest';
import { createRoom, expectToWorkTogether, startWorker } from './support/society.js';
import { Lan } from './support/topology.js';

test('an invite alone brings a colleague on the LAN into the room', async () => {
  const lan = new Lan();
  const [ada, bob] = [lan.host('ada'), lan.host('bob')];
  await startWorker(ada, '--listen', '/ip4/0.0.0.0/tcp/0');
  await startWorker(bob, '--room', await createRoom(ada, 'lab'));
  await expectToWorkTogether(ada, bob, 'lab');
});
