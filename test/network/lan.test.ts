import { expect, test } from 'vitest';
import { decodeInvite } from '../../src/protocol/invite.js';
import { createRoom, expectToWorkTogether, startWorker } from './support/society.js';
import { Lan } from './support/topology.js';

test('an invite alone brings a colleague on the LAN into the room', async () => {
  const lan = new Lan();
  const [ada, bob] = [lan.host('ada'), lan.host('bob')];
  await startWorker(ada, '--listen', '/ip4/0.0.0.0/tcp/0');
  await startWorker(bob, '--room', await createRoom(ada, 'lab'));
  await expectToWorkTogether(ada, bob, 'lab');
});

test('two hosts that are given no address meet by mDNS', async () => {
  const lan = new Lan();
  const [ada, bob] = [lan.host('ada'), lan.host('bob')];
  await Promise.all([ada, bob].map((host) => startWorker(host, '--lan', '--room', 'lab')));
  await expectToWorkTogether(ada, bob, 'lab');
});

test('mDNS finds a private room whose founder has moved since making the invite', async () => {
  const lan = new Lan();
  const [ada, bob] = [lan.host('ada'), lan.host('bob')];
  const beforeMoving = await startWorker(ada, '--lan');
  const invite = await createRoom(ada, 'lab');
  const invitesToAda = () => decodeInvite(invite).addresses.some((address) => address.includes(`/${ada.ip}/`));
  expect(invitesToAda()).toBe(true);
  await beforeMoving.stop();
  lan.renumber(ada);
  expect(invitesToAda()).toBe(false);

  await Promise.all([startWorker(ada, '--lan'), startWorker(bob, '--lan', '--room', invite)]);
  await expectToWorkTogether(ada, bob, 'lab');
});
