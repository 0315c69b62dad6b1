import { createHash, randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { Diagnosis } from '../../src/operations/rooms.js';
import type { HeldStep } from '../../src/operations/shapes.js';
import { tempFolder } from '../support/daemon.js';
import type { Host } from './support/host.js';
import {
  createRoom,
  expectCompleted,
  expectToWorkTogether,
  society,
  start,
  startRelay,
  startWorker,
  summon,
  UNHURRIEDLY,
} from './support/society.js';
import { Internet, Nat } from './support/topology.js';

const ARTIFACT_BYTES = 20_000_000;
const PORT = '4100';
const LISTEN = ['--listen', `/ip4/0.0.0.0/tcp/${PORT}`];

const knock = (from: Host, ip: string) => from.program('knock', ip, PORT).firstLine();
const digestOf = (text = '') => createHash('sha256').update(text).digest('hex');

/** What `doctor` says of each connection to `peer`. */
async function waysTo(peer: Host, from: Host): Promise<string[]> {
  const { connections } = await society<Diagnosis>(from, 'doctor');
  return connections.filter(({ name }) => name === peer.name).map(({ relayed }) => (relayed ? 'relayed' : 'direct'));
}

test('a NAT lets a connection out, and lets none in to a node that listens behind it', async () => {
  const internet = new Internet();
  const [home, office] = [new Nat(internet, '192.168.1'), new Nat(internet, '192.168.2')];
  const [ada, neighbour, bob] = [home.host('ada'), home.host('neighbour'), office.host('bob')];
  const server = internet.host('server');
  await Promise.all([start(ada, ...LISTEN), start(server, ...LISTEN)]);
  expect(await Promise.all([knock(neighbour, ada.ip), knock(bob, server.ip)])).toEqual(['open', 'open']);
  expect(await Promise.all([knock(bob, ada.ip), knock(bob, home.publicIp)])).toEqual(['silence', 'silence']);
});

test('two hosts behind separate NATs finish a chain with a 20 MB artifact through a relay', async () => {
  const internet = new Internet();
  const [home, office] = [new Nat(internet, '192.168.1'), new Nat(internet, '192.168.2')];
  const [ada, bob, relay] = [home.host('ada'), office.host('bob'), internet.host('relay')];
  await start(ada, '--relay', (await startRelay(relay)).ticket);
  await start(bob, '--room', await createRoom(ada, 'lab'));
  const chainId = await summon(ada, 'lab', [bob, ada]);

  const content = randomBytes(ARTIFACT_BYTES).toString('base64').slice(0, ARTIFACT_BYTES);
  const file = join(tempFolder(), 'artifact.txt');
  writeFileSync(file, content);
  await society(bob, 'step', 'claim', '--wait', '30s');
  await society(bob, 'step', 'submit', 'bob', '--memo', 'sent', '--artifact', `data=${file}`);
  const { inputs } = await society<HeldStep>(ada, 'step', 'claim', '--wait', '30s');
  expect(digestOf(inputs[0]?.artifacts[0]?.content)).toBe(digestOf(content));
  await society(ada, 'step', 'submit', 'ada', '--memo', 'received');
  await expectCompleted([ada, bob], chainId, ['sent', 'received']);

  expect(relay.bytesSent()).toBeGreaterThan(ARTIFACT_BYTES);
  expect(ada.connectedIps()).toEqual([relay.ip]);
  expect(bob.connectedIps()).toEqual([relay.ip]);
  expect(await waysTo(ada, bob)).toEqual(['relayed']);
});

test('a member that anyone can reach is dialled back from behind a NAT, and the relay is then not needed', async () => {
  const internet = new Internet();
  const [ada, bob] = [new Nat(internet, '192.168.1').host('ada'), internet.host('bob')];
  const relay = await startRelay(internet.host('relay'));
  await startWorker(ada, '--relay', relay.ticket);
  await startWorker(bob, ...LISTEN, '--room', await createRoom(ada, 'lab'));
  await expect.poll(() => ada.connectedIps(), UNHURRIEDLY).toContain(bob.ip);
  await expect.poll(() => waysTo(bob, ada), UNHURRIEDLY).toContain('direct');
  await relay.stop();
  await expectToWorkTogether(ada, bob, 'lab');
});
