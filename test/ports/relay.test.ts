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
import { decodeInvite } from '../../src/protocol/invite.js';
import { withoutInvites } from '../../src/protocol/invite-text.js';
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
async function startRelay(home = tempFolder(), options = {}) {
  const entries = [];
  const log = (entry) => entries.push(entry);
  const given = { home, listen: [ANY_PORT], dht: false, bytesPerSecond: 2 ** 30, log, ...options };
  const relay = await server.startRelay(given);
  onTestFinished(() => relay.close());
  return { ...relay, home, entries, address: relay.addresses.at(-1) ?? '' };
}

async function relayedPair(options = {}) {
  const relay = await startRelay(tempFolder(), options);
  const [a, b] = [await startLibp2p({ listen: [] }), await startLibp2p({ listen: [], relays: [relay.ticket] })];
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
  const leader = await createNode({ rooms: ['lab'], listen: [], relays: [relay.ticket] });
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

test.each([
  ['no_ticket', 'no ticket', ({ address }) => address],
  ['wrong_ticket', 'a wrong ticket', ({ address }) => `${address}/ticket/${'0123abcd'.repeat(4)}`],
])('a stranger gets no slot to send anything through, and both sides say why: %s', async (code, shown, given) => {
  const relay = await startRelay();
  const stranger = await createNode({ rooms: ['lab'], listen: [], relays: [given(relay)] });
  onTestFinished(() => stranger.close());
  const notices = [];
  stranger.on('notice', ({ message }) => notices.push(message));
  await eventually(() => notices.some((message) => /refuses this node a slot: .*ticket/.test(message)));
  expect(stranger.addresses).toEqual([]);
  const { findings } = await stranger.diagnose();
  expect(findings.filter((finding) => finding.code === code)).toMatchObject([{ level: 'problem' }]);
  expect(relay.entries).toMatchObject([{ message: `Refused a slot to ${stranger.did}, which showed ${shown}.` }]);
});

test('an open relay gives a slot for its address alone, and prints no secret', async () => {
  const relay = await startRelay(tempFolder(), { open: true });
  expect(relay.ticket).toBe(relay.address);
  expect((await startLibp2p({ listen: [], relays: [relay.address] })).network.addresses()).toHaveLength(1);
});

test("a ticket's secret is in no invite, address, result, diagnosis, error or log", async () => {
  const relay = await startRelay();
  const secret = relay.ticket.slice(-32);
  const node = await createNode({ listen: [], relays: [relay.ticket] });
  onTestFinished(() => node.close());
  const { addresses } = decodeInvite((await node.createRoom('lab')).invite);
  expect(addresses).toEqual([expect.stringContaining(`${relay.address}/p2p-circuit/`)]);
  const mistakes = [{ peers: [relay.ticket] }, { relays: [`${relay.ticket}.`] }, { relays: [`x${relay.ticket}`] }];
  const errors = await Promise.all(mistakes.map((options) => createNode(options).catch(({ message }) => message)));
  expect(errors.join()).toMatch(/the ticket of the relay.*is damaged.*is not an address/);
  const card = await node.addCard({ room: 'lab', content: `Use ${relay.ticket}` });
  const shown = [addresses, await node.getStatus(), await node.diagnose(), card, errors, relay.entries];
  expect(JSON.stringify([shown, withoutInvites(relay.ticket)])).not.toContain(secret);
});

test('a relay slows traffic to its cap, loses none of it, and logs who used it', async () => {
  const { relay, a, b } = await relayedPair({ bytesPerSecond: 2 ** 20 });
  const frames = Array.from({ length: 10 }, (_, at) => Buffer.alloc(2 ** 18, at));
  const startedAt = performance.now();
  for (const frame of frames) a.network.send(b.did, frame);
  await eventually(() => b.received.length === frames.length);
  // Only a lower bound, which load cannot break: 2.5 MiB, of which a second's worth may go at once.
  expect(performance.now() - startedAt).toBeGreaterThan(1_400);
  expect([a.disconnects, b.disconnects]).toEqual([[], []]);
  await relay.close();
  expect(relay.entries.slice(0, 2)).toMatchObject([
    { event: 'slot.granted', fields: { did: b.did } },
    { event: 'circuit.opened', fields: { from: a.did, to: b.did } },
  ]);
  const { fields } = relay.entries.find(({ event }) => event === 'relay.usage');
  expect([fields.capped, fields.most[b.did] > 10 * 2 ** 18]).toEqual([true, true]);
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
  const a = await startLibp2p({ listen: [], relays: [late.ticket, first.ticket, second.ticket] });
  expect(a.network.reach().relays.map(({ isReserved }) => isReserved)).toEqual([false, true, true]);
  await startRelay(late.home);
  await eventually(() => a.network.addresses().length === 3);
});

test('addresses that work from furthest away come first', async () => {
  const relay = await startRelay(tempFolder(), { announce: ['/dns4/relay.invalid/tcp/1'] });
  const ticket = relay.ticket.replace(relay.addresses[0], relay.address);
  const a = await startLibp2p({ relays: [ticket], announce: ['/dns4/node.invalid/tcp/2'] });
  expect(a.network.addresses().map((address) => address.replace(/\/p2p\/\w+/g, ''))).toEqual([
    '/dns4/relay.invalid/tcp/1/p2p-circuit',
    `${withoutPeerId(relay.address)}/p2p-circuit`,
    '/dns4/node.invalid/tcp/2',
    expect.stringMatching(/^\/ip4\/127\.0\.0\.1\/tcp\/\d+$/),
  ]);
});

test('a direct address is preferred to a relayed one', async () => {
  const relay = await startRelay();
  const [a, b] = [await startLibp2p(), await startLibp2p({ relays: [relay.ticket] })];
  for (const address of b.network.addresses()) a.network.keepConnected(address);
  // The first connection is checked, since a relayed one would soon be replaced by a direct one too.
  const first = await new Promise((resolve) => {
    a.onSubscribed = () => resolve(paths(a));
  });
  expect([first, a.disconnects]).toEqual([['direct'], []]);
});

test.each(['dialled', 'was dialled'])('a relayed link turns direct, once, from the side that %s', async (side) => {
  const relay = await startRelay();
  const [a, b] = [await startLibp2p(), await startLibp2p({ relays: [relay.ticket] })];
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
  const absent = await startLibp2p({ listen: [], relays: [relay.ticket] });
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
    const a = await createNode({ rooms: ['lab'], listen: [], relays: [relay.ticket] });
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
  const { relay, a, b } = await relayedPair({ open: true });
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

test('`relay` prints its ticket, keeps it, shares a home with a node, and stops cleanly', async () => {
  const home = tempFolder();
  async function runUntil(signal: NodeJS.Signals) {
    const { child, output, finished } = startCli(home, ['relay', '--json', '--no-dht', '--listen', ANY_PORT]);
    await eventually(() => output.stdout.endsWith('\n'));
    const ready = JSON.parse(output.stdout);
    const node = await createNode({ home, listen: [], relays: [ready.ticket] });
    expect(node.addresses).toEqual([expect.stringContaining(`${ready.addresses[0]}/p2p-circuit/`)]);
    child.kill(signal);
    const { code, stderr } = await finished.finally(() => node.close());
    expect([code, stderr]).toEqual([0, expect.stringContaining(`${node.did} took a slot.`)]);
    return ready;
  }
  expect(await runUntil('SIGINT')).toEqual(await runUntil('SIGTERM'));
});
