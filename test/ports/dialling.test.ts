/** Which addresses the real network dials, and what it says of those that fail. */
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { createNode } from '../../src/index.js';
import { planNetwork } from '../../src/node/adapters/libp2p/plan.js';
import { tempFolder } from '../support/daemon.js';
import { eventually, failureOf, type Member, startLibp2p, withoutPeerId } from './member.js';

const peerPartOf = ({ address }: Member) => address.slice(address.lastIndexOf('/p2p/'));

/** A TCP server that is no node. By default it says nothing, as an address behind a firewall does. */
async function startServer(answer: (socket: Socket) => unknown = () => {}, port = 0) {
  const sockets: Socket[] = [];
  const server = createServer((socket) => {
    sockets.push(socket.on('error', () => 'expected when a node hangs up').resume());
    answer(socket);
  }).listen(port, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  return { address: `/ip4/127.0.0.1/tcp/${(server.address() as AddressInfo).port}`, sockets };
}

test('several addresses of one peer make one connection, and those that hang delay it little', async () => {
  const [a, b] = [await startLibp2p(), await startLibp2p({ listen: Array(3).fill('/ip4/127.0.0.1/tcp/0') })];
  const silent = [await startServer(), await startServer()];
  const startMs = performance.now();
  for (const { address } of silent) a.network.keepConnected(address + peerPartOf(b));
  for (const address of b.network.addresses()) a.network.keepConnected(address);
  await eventually(() => a.timesMet(b) && b.timesMet(a));
  expect(performance.now() - startMs).toBeLessThan(5_000);
  await eventually(() => silent.every(({ sockets }) => sockets[0]?.closed));
  expect(a.network.reach()).toMatchObject({ connections: [{ peer: b.did, isRelayed: false }], failures: [] });
});

test('a peer that comes up is dialled while another of its addresses still hangs', async () => {
  const [a, b] = [await startLibp2p(), await startLibp2p()];
  await b.network.close();
  const silent = await startServer();
  a.network.keepConnected(silent.address + peerPartOf(b));
  a.network.keepConnected(b.address);
  await failureOf(a, b.address);
  await startLibp2p({ identity: b.identity, listen: withoutPeerId(b.address) });
  await eventually(() => a.timesMet(b));
  expect(silent.sockets).toHaveLength(1);
});

test('an address is wanted until the last who asked for it cancels, and its connection outlasts that', async () => {
  const [a, b, gone] = [await startLibp2p(), await startLibp2p(), await startLibp2p()];
  await gone.network.close();
  const [first, second] = [a.network.keepConnected(gone.address), a.network.keepInTouch(gone.did, [gone.address])];
  await failureOf(a, gone.address);
  first();
  first();
  expect(a.network.reach().failures).toHaveLength(1);
  second();
  expect(a.network.reach().failures).toEqual([]);

  const cancel = a.network.keepConnected(b.address);
  await eventually(() => a.timesMet(b));
  cancel();
  a.network.send(b.did, Buffer.from('still here'));
  await eventually(() => b.received.length);
  expect(a.disconnects).toEqual([]);
});

test('cancelling ends a dial that is under way', async () => {
  const [a, silent] = [await startLibp2p(), await startServer()];
  const cancel = a.network.keepConnected(silent.address);
  await eventually(() => silent.sockets.length);
  cancel();
  await once(silent.sockets[0], 'close', { signal: AbortSignal.timeout(5_000) });
});

test('of the addresses that a peer gives, only its own are dialled', async () => {
  const [a, b, other] = [await startLibp2p(), await startLibp2p(), await startLibp2p()];
  const bystander = await startServer();
  const claimed = ['rubbish', bystander.address, bystander.address + peerPartOf(other), other.address, b.address];
  a.network.keepInTouch(b.did, claimed);
  await eventually(() => a.timesMet(b));
  expect([bystander.sockets, other.subscriptions]).toEqual([[], []]);
});

test('two members that hear of each other at once make one connection', async () => {
  const [a, b] = [await startLibp2p(), await startLibp2p()];
  a.network.keepInTouch(b.did, [b.address]);
  b.network.keepInTouch(a.did, [a.address]);
  await eventually(() => a.timesMet(b) && b.timesMet(a));
  expect(a.network.reach().connections).toHaveLength(1);
});

test('each failure is put down to its cause', async () => {
  const [a, gone, other] = [await startLibp2p(), await startLibp2p(), await startLibp2p()];
  const [web, silent] = [await startServer((socket) => socket.end('HTTP/1.1 400 No\r\n\r\n')), await startServer()];
  await gone.network.close();
  const addresses = {
    refused: gone.address,
    not_a_node: web.address + peerPartOf(gone),
    wrong_peer: withoutPeerId(other.address) + peerPartOf(gone),
    timeout: silent.address + peerPartOf(gone),
  };
  for (const address of Object.values(addresses)) a.network.keepConnected(address);
  for (const [fault, address] of Object.entries(addresses)) {
    expect(await failureOf(a, address)).toMatchObject({ fault, peer: gone.did });
  }
});

test('a host name is resolved', async () => {
  const [a, b] = [await startLibp2p(), await startLibp2p()];
  a.network.keepConnected(b.address.replace('/ip4/127.0.0.1', '/dns4/localhost'));
  await eventually(() => a.timesMet(b));
});

test('a node with a home takes its port again if that is free, and another if not', async () => {
  const home = tempFolder();
  async function addressAtStart(): Promise<string> {
    const node = await createNode({ home });
    const [address] = node.addresses;
    await node.close();
    return address;
  }
  const first = await addressAtStart();
  expect(await addressAtStart()).toBe(first);

  await startServer(undefined, Number(first.split('/')[4]));
  const second = await addressAtStart();
  expect(second).not.toBe(first);
  expect(await addressAtStart()).toBe(second);

  writeFileSync(join(home, 'ports'), '99999 rubbish');
  expect(await addressAtStart()).toMatch(/^\/ip4\/127\.0\.0\.1\/tcp\/\d+\//);
});

const PEER = '/p2p/12D3KooWD3eckifWpRn9wQpMG9R9hX3sD158z7EqHWmweQAJU5SA';
const HOST = '/ip4/127.0.0.1/tcp/4001';

test.each([
  [{ relays: [HOST] }, 'not the address of a relay'],
  [{ relays: [`${HOST}${PEER}/p2p-circuit${PEER}`] }, 'not the address of a relay'],
  [{ bootstrap: [HOST] }, 'not the address of a bootstrap peer'],
  [{ listen: [`${HOST}${PEER}/p2p-circuit${PEER}`] }, 'Cannot listen'],
  [{ announce: ['/ip4/0.0.0.0/tcp/4001'] }, 'Cannot announce'],
  [{ announce: [HOST + PEER] }, 'Cannot announce'],
  [{ announce: [HOST], listen: [] }, 'listening nowhere'],
])('%j is refused', (options, message) => {
  expect(() => planNetwork(options)).toThrow(message);
});
