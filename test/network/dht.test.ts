import { test } from 'vitest';
import { expectToWorkTogether, startRelay, startWorker } from './support/society.js';
import { Internet, Nat } from './support/topology.js';

const LISTEN = ['--listen', '/ip4/0.0.0.0/tcp/0'];

test('a node finds a room by its ID through a bootstrap peer', async () => {
  const internet = new Internet();
  const [ada, bob] = [internet.host('ada'), internet.host('bob')];
  const { address } = await startRelay(internet.host('relay'));
  const flags = [...LISTEN, '--bootstrap', address, '--room', 'lab'];
  await startWorker(ada, ...flags);
  await startWorker(bob, ...flags);
  await expectToWorkTogether(ada, bob, 'lab');
});

test('two nodes that start at once behind separate NATs find each other by the ID of their room', async () => {
  const internet = new Internet();
  const [ada, bob] = [new Nat(internet, '192.168.1').host('ada'), new Nat(internet, '192.168.2').host('bob')];
  const { address, ticket } = await startRelay(internet.host('relay'));
  // Listening gives each an address that the other tries in vain.
  const flags = [...LISTEN, '--relay', ticket, '--bootstrap', address, '--room', 'lab'];
  await Promise.all([startWorker(ada, ...flags), startWorker(bob, ...flags)]);
  await expectToWorkTogether(ada, bob, 'lab');
});
