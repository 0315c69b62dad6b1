/** Relays on loopback, with the DHT off. Nodes that listen nowhere stand in for nodes behind NAT. */
import {
  circuitRelayServer,
  circuitRelayTransport,
  RELAY_V2_HOP_CODEC,
  RELAY_V2_STOP_CODEC,
} from '@libp2p/circuit-relay-v2';
import { multiaddr } from '@multiformats/multiaddr';
import { expect, onTestFinished, test } from 'vitest';
import { createNode } from '../../src/index.js';
import { createHost, type Host, stopHost } from '../../src/node/adapters/libp2p/host.js';
import { listenOn } from '../../src/node/adapters/libp2p/listen.js';
import { planNetwork } from '../../src/node/adapters/libp2p/plan.js';
import * as server from '../../src/node/adapters/libp2p/relay-server.js';
import { LIMITS } from '../../src/protocol/limits.js';
import { startCli, tempFolder } from '../support/daemon.js';
import { runScript } from '../support/script.js';
import {
  ANY_PORT,
  eventually,
  expectBothWays,
  failureOf,
  type Member,
  newIdentity,
  startLibp2p,
  withoutPeerId,
} from './member.js';

/** With the same home, it has the same address. */
async function startRelay(home = tempFolder(), announce: string[] = []) {
  const relay = await server.startRelay({ home, listen: [ANY_PORT], announce, dht: false });
  onTestFinished(() => relay.close());
  return { ...relay, home, address: relay.addresses.at(-1) ?? '' };
}

async function relayedPair() {
  const relay = await startRelay();
  const [a, b] = [await startLibp2p({ listen: [] }), await startLibp2p({ listen: [], relays: [relay.address] })];
  a.network.keepConnected(b.address);
  await eventually(() => a.timesMet(b) && b.timesMet(a));
  return { relay, a, b };
}

async function startBareHost(): Promise<Host> {
  const host = await createHost(newIdentity(), {
    givenOut: () => [],
    transports: [circuitRelayTransport()],
    services: {},
  });
  onTestFinished(() => stopHost(host));
  await host.start();
  return host;
}

const paths = ({ network }: Member) => network.reach().connections.map((one) => (one.isRelayed ? 'relayed' : 'direct'));

test('two nodes that listen nowhere finish a chain with a 20 MB artifact', async () => {
  const relay = await startRelay();
  const leader = await createNode({ rooms: ['lab'], listen: [], relays: [relay.address] });
  onTestFinished(() => leader.close());
  const worker = await createNode({ rooms: ['lab'], listen: [], peers: leader.addresses });
  onTestFinished(() => worker.close());
  const content = 'a'.repeat(20_000_000);
  worker.work(() => ({ memo: 'done', artifacts: [{ artifact_type: 'data', content }] }));
  const { chain_id } = await leader.summon({ goal: 'Cross the relay', template: 'simple_task' });
  const { status, steps } = await leader.waitForChain(chain_id);
  expect(status).toBe('completed');
  expect((await leader.getArtifact(steps[0].result?.artifacts[0].cid ?? '')).content === content).toBe(true);
});

test('the largest blob crosses a relay, and the relay is never taken for a member', async () => {
  const { a, b } = await relayedPair();
  const count = LIMITS.contentBytes / LIMITS.blobChunkBytes;
  for (let at = 0; at < count; at++) a.network.send(b.did, Buffer.alloc(LIMITS.blobChunkBytes, at));
  await eventually(() => b.received.length === count);
  expect([a.disconnects, b.disconnects, paths(a), paths(b)]).toEqual([[], [], ['relayed'], ['relayed']]);
});

test('a slot and its connections come back after the relay restarts', async () => {
  const { relay, a, b } = await relayedPair();
  await relay.close();
  expect(await failureOf(a, b.address)).toMatchObject({ fault: 'relay_unreachable', peer: b.did });
  expect(await failureOf(b, relay.address)).toMatchObject({ fault: 'refused' });
  expect([b.network.addresses(), b.network.reach().relays]).toEqual([
    [],
    [{ address: relay.address, isReserved: false }],
  ]);

  await startRelay(relay.home);
  await eventually(() => a.timesMet(b) === 2);
  await expectBothWays(a, b);
  expect(b.network.addresses()).toEqual([b.address]);
});

test('a node starts while one of its relays is down, and takes a slot when it comes up', async () => {
  const [first, second, late] = [await startRelay(), await startRelay(), await startRelay()];
  await late.close();
  const a = await startLibp2p({ listen: [], relays: [late.address, first.address, second.address] });
  expect(a.network.reach().relays.map(({ isReserved }) => isReserved)).toEqual([false, true, true]);
  await startRelay(late.home);
  await eventually(() => a.network.addresses().length === 3);
});

test('addresses that work from furthest away come first', async () => {
  const relay = await startRelay(tempFolder(), ['/dns4/relay.invalid/tcp/1']);
  const a = await startLibp2p({ relays: [relay.address], announce: ['/dns4/node.invalid/tcp/2'] });
  expect(a.network.addresses().map((address) => address.replace(/\/p2p\/\w+/g, ''))).toEqual([
    '/dns4/relay.invalid/tcp/1/p2p-circuit',
    `${withoutPeerId(relay.address)}/p2p-circuit`,
    '/dns4/node.invalid/tcp/2',
    expect.stringMatching(/^\/ip4\/127\.0\.0\.1\/tcp\/\d+$/),
  ]);
});

test('a direct address is preferred to a relayed one', async () => {
  const relay = await startRelay();
  const [a, b] = [await startLibp2p(), await startLibp2p({ relays: [relay.address] })];
  for (const address of b.network.addresses()) a.network.keepConnected(address);
  // The first connection is checked, since a relayed one would soon be replaced by a direct one too.
  const first = await new Promise((resolve) => {
    a.onSubscribed = () => resolve(paths(a));
  });
  expect([first, a.disconnects]).toEqual([['direct'], []]);
});

test.each(['dialled', 'was dialled'])('a relayed link turns direct, once, from the side that %s', async (side) => {
  const relay = await startRelay();
  const [a, b] = [await startLibp2p(), await startLibp2p({ relays: [relay.address] })];
  a.network.keepConnected(b.address);
  await eventually(() => a.timesMet(b) && b.timesMet(a));
  expect(paths(a)).toEqual(['relayed']);

  const [from, to] = side === 'dialled' ? [a, b] : [b, a];
  from.network.keepInTouch(to.did, to.network.addresses());
  await eventually(() => a.timesMet(b) === 2 && b.timesMet(a) === 2);
  await relay.close();
  await expectBothWays(a, b);
  expect([paths(a), paths(b), a.disconnects, b.disconnects]).toEqual([['direct'], ['direct'], [b.did], [a.did]]);
});

test('a peer with no slot, a relay named as a peer, and a node named as a relay are each explained', async () => {
  const [relay, node] = [await startRelay(), await startLibp2p()];
  const absent = await startLibp2p({ listen: [], relays: [relay.address] });
  await absent.network.close();
  const a = await startLibp2p({ relays: [node.address] });
  expect(await failureOf(a, node.address)).toMatchObject({ fault: 'no_reservation', detail: 'It is not a relay.' });
  a.network.keepConnected(absent.address);
  expect(await failureOf(a, absent.address)).toMatchObject({ fault: 'no_reservation', peer: absent.did });
  a.network.keepConnected(relay.address);
  expect(await failureOf(a, relay.address)).toMatchObject({ fault: 'not_a_node' });
});

test('a relay that would cut the connection short is named as the cause', async () => {
  const limited = await createHost(newIdentity(), { givenOut: () => [], services: { relay: circuitRelayServer() } });
  onTestFinished(() => stopHost(limited));
  await limited.start();
  await listenOn(limited, planNetwork({}).listen);
  const [a, b] = [await startLibp2p(), await startLibp2p({ listen: [], relays: limited.getMultiaddrs().map(String) })];
  a.network.keepConnected(b.address);
  expect(await failureOf(a, b.address)).toMatchObject({ fault: 'other', detail: expect.stringContaining('limits') });
});

test('a process holds no handle once its relay and the nodes behind it have closed', async () => {
  const output = await runScript(`
    import { createNode } from './src/index.ts';
    import { startRelay } from './src/node/adapters/libp2p/relay-server.ts';
    const relay = await startRelay({ home: ${JSON.stringify(tempFolder())}, listen: ['${ANY_PORT}'], dht: false });
    const a = await createNode({ rooms: ['lab'], listen: [], relays: [...relay.addresses] });
    const b = await createNode({ rooms: ['lab'], listen: [], peers: a.addresses });
    b.work(() => 'done');
    await a.waitForChain((await a.summon({ goal: 'Try it', template: 'simple_task' })).chain_id);
    await relay.close();
    await Promise.all([a.close(), b.close()]);
    await new Promise((resolve) => setImmediate(() => setImmediate(resolve)));
    console.log(process.getActiveResourcesInfo().filter((kind) => /TCP|Timeout/.test(kind)).join());
  `);
  expect(output).toBe('');
});

test('a circuit whose far end stops reading is cut, and the relay carries on', async () => {
  const { relay, a, b } = await relayedPair();
  const [sender, reader] = [await startBareHost(), await startBareHost()];
  await reader.services.parts.transportManager.listen([multiaddr(`${relay.address}/p2p-circuit`)]);
  await sender.dial(multiaddr(`${relay.address}/p2p-circuit/p2p/${reader.peerId}`));
  const circuitOf = (host: Host, protocol: string) =>
    host
      .getConnections()
      .flatMap(({ streams }) => streams)
      .findLast((stream) => stream.protocol === protocol);
  await eventually(() => reader.getConnections(sender.peerId).length);
  circuitOf(reader, RELAY_V2_STOP_CODEC)?.pause();
  const circuit = circuitOf(sender, RELAY_V2_HOP_CODEC);
  circuit?.send(new Uint8Array(2 * server.RELAY_BOUNDS.backlogBytesPerCircuit));
  await eventually(() => circuit?.status === 'reset');
  await expectBothWays(a, b);
});

test('`relay` prints its address, keeps it, shares a home with a node, and stops cleanly', async () => {
  const home = tempFolder();
  async function runUntil(signal: NodeJS.Signals) {
    const { child, output, finished } = startCli(home, ['relay', '--json', '--no-dht', '--listen', ANY_PORT]);
    await eventually(() => output.stdout.endsWith('\n'));
    const ready = JSON.parse(output.stdout);
    const node = await createNode({ home, listen: [], relays: ready.addresses });
    expect(node.addresses).toEqual([expect.stringContaining(`${ready.addresses[0]}/p2p-circuit/`)]);
    child.kill(signal);
    expect(await finished.finally(() => node.close())).toMatchObject({ code: 0, stderr: '' });
    return ready;
  }
  expect(await runUntil('SIGINT')).toEqual(await runUntil('SIGTERM'));
});
