/** What can go wrong only on real sockets. */
import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { multiaddr } from '@multiformats/multiaddr';
import { expect, onTestFinished, test, vi } from 'vitest';
import { stopHost } from '../../src/node/adapters/libp2p/host.js';
import { DIRECT_PROTOCOL, MAX_UNSENT_BYTES } from '../../src/node/adapters/libp2p/link.js';
import { planNetwork } from '../../src/node/adapters/libp2p/plan.js';
import { createStack } from '../../src/node/adapters/libp2p/stack.js';
import { LIMITS } from '../../src/protocol/limits.js';
import { runScript } from '../support/script.js';
import {
  eventually,
  expectBothWays,
  type Member,
  newIdentity,
  startLibp2p,
  TOPIC,
  textsOf,
  withoutPeerId,
} from './member.js';

const bytes = (text: string) => Buffer.from(text);
const portOf = ({ address }: Member) => Number(address.split('/')[4]);

/** A TCP proxy that can stop carrying its connections without closing them, as a pulled cable does. */
async function startCable(to: Member) {
  const sockets: Socket[] = [];
  const server = createServer((near) => {
    const far = connect(portOf(to), '127.0.0.1');
    for (const socket of [near, far]) sockets.push(socket.on('error', () => 'expected when a node hangs up'));
    near.pipe(far).pipe(near);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const cut = () => {
    for (const socket of sockets) socket.destroy();
  };
  onTestFinished(() => {
    cut();
    server.close();
  });
  return {
    address: `/ip4/127.0.0.1/tcp/${(server.address() as AddressInfo).port}`,
    connections: () => sockets.length / 2,
    bytesFromTarget: () => sockets[1].bytesRead,
    cut,
    stall() {
      for (const socket of sockets) socket.unpipe().pause();
    },
  };
}

test('a peer that restarts behind a half-open connection hears gossip again', async () => {
  const [a, b] = [await startLibp2p(), await startLibp2p()];
  const cable = await startCable(a);
  b.network.keepConnected(cable.address);
  await eventually(() => a.timesMet(b) && b.timesMet(a));
  cable.stall();
  await b.network.close();
  expect(a.disconnects).toEqual([]);

  const returned = await startLibp2p({ identity: b.identity });
  returned.network.keepConnected(a.address);
  await eventually(() => a.timesMet(b) >= 2);
  cable.cut();
  await expectBothWays(a, returned);
});

test('a connection that falls silent is dropped, and one that is merely idle is kept', async () => {
  const [a, idle, silent] = [await startLibp2p(), await startLibp2p(), await startLibp2p()];
  a.network.keepConnected(idle.address);
  await eventually(() => a.timesMet(idle));
  const cable = await startCable(silent);
  a.network.keepConnected(cable.address);
  await eventually(() => a.timesMet(silent));
  cable.stall();
  await eventually(() => a.disconnects.length);
  expect([a.disconnects, idle.disconnects]).toEqual([[silent.did], []]);
});

test('gossip survives the older of two connections closing', async () => {
  const [a, b] = [await startLibp2p(), await startLibp2p()];
  const [older, newer] = [await startCable(a), await startCable(a)];
  b.network.keepConnected(older.address);
  await eventually(() => a.timesMet(b) && b.timesMet(a));
  b.network.keepConnected(newer.address);
  await eventually(() => newer.connections());
  older.cut();
  await eventually(() => a.timesMet(b) >= 2);
  await expectBothWays(a, b);
});

test('an address with no peer ID is dialled until somebody answers, whoever it is', async () => {
  const [a, first] = [await startLibp2p(), await startLibp2p()];
  const listen = withoutPeerId(first.address);
  a.network.keepConnected(listen);
  await eventually(() => a.timesMet(first));
  await first.network.close();
  const second = await startLibp2p({ listen });
  await eventually(() => a.timesMet(second));
  expect(a.disconnects).toEqual([first.did]);
});

test('an address with a peer ID accepts only that peer', async () => {
  const [a, expected, other] = [await startLibp2p(), await startLibp2p(), await startLibp2p()];
  const cable = await startCable(other);
  a.network.keepConnected(expected.address.replace(withoutPeerId(expected.address), cable.address));
  await eventually(() => cable.connections() >= 2);
  expect(a.subscriptions).toEqual([]);
});

test('twenty peers on one host arrive at once, and all hear one another through a hub', async () => {
  const hub = await startLibp2p();
  const spokes = await Promise.all(Array.from({ length: 20 }, () => startLibp2p()));
  for (const spoke of spokes) spoke.network.keepConnected(hub.address);
  await eventually(() => spokes.every((spoke) => hub.timesMet(spoke) && spoke.timesMet(hub)));
  for (const member of [hub, ...spokes]) member.network.publish(TOPIC, bytes(member.did));
  await eventually(() => [hub, ...spokes].every(({ gossiped }) => gossiped.length === spokes.length));
  expect(hub.disconnects).toEqual([]);
});

test('frames beyond the buffer are dropped, and the link carries on', async () => {
  const [a, b] = [await startLibp2p(), await startLibp2p()];
  a.network.keepConnected(b.address);
  await eventually(() => a.timesMet(b));
  const frame = new Uint8Array(LIMITS.frameBytes);
  const room = MAX_UNSENT_BYTES / frame.length;
  for (let sent = 0; sent < 2 * room; sent++) a.network.send(b.did, frame);
  a.network.send(b.did, bytes('last'));
  await eventually(() => b.received.at(-1)?.frame.length === 4);
  // The start of the first frame left at once, which makes room for the length of one more.
  expect(b.received).toHaveLength(room + 1);
  expect(a.disconnects).toEqual([]);
});

test('rubbish on a socket or a stream is cut off, and harms no other peer', async () => {
  const [a, b] = [await startLibp2p(), await startLibp2p()];
  b.network.keepConnected(a.address);
  await eventually(() => a.timesMet(b));

  const socket = connect(portOf(a), '127.0.0.1').on('error', () => 'a reset is a fair answer');
  await new Promise((resolve) => socket.end('GET / HTTP/1.1\r\n\r\n').resume().on('close', resolve));

  for (const protocol of [DIRECT_PROTOCOL, '/meshsub/1.2.0']) {
    const rogue = await createStack(newIdentity(), planNetwork({}));
    await rogue.handle(DIRECT_PROTOCOL, () => undefined);
    await rogue.start();
    onTestFinished(() => stopHost(rogue));
    const stream = await rogue.dialProtocol(multiaddr(a.address), protocol);
    // A length far over the limit, in either framing.
    stream.send(Buffer.alloc(64, 0xfe).fill(1, 4));
    await eventually(() => stream.remoteWriteStatus === 'closed');
  }
  await expectBothWays(a, b);
  expect(b.disconnects).toEqual([]);
});

test('small frames are not each answered with a window update', async () => {
  const [a, b] = [await startLibp2p(), await startLibp2p()];
  const cable = await startCable(b);
  a.network.keepConnected(cable.address);
  await expectBothWays(a, b);
  const [frames, before] = [200, cable.bytesFromTarget()];
  for (let sent = 0; sent < frames; sent++) {
    a.network.send(b.did, bytes(`${sent}`));
    await eventually(() => textsOf(b.received).includes(`${sent}`));
  }
  // An encrypted window update is 30 bytes. Pings and gossip add a few hundred in all.
  expect(cable.bytesFromTarget() - before).toBeLessThan(frames * 15);
});

test('no error is made for each frame that is read', async () => {
  const [a, b] = [await startLibp2p(), await startLibp2p()];
  a.network.keepConnected(b.address);
  await expectBothWays(a, b);
  const made = vi.fn((type: typeof RangeError, _this: unknown, [text]: string[]) => type(text));
  vi.stubGlobal('RangeError', new Proxy(RangeError, { apply: made }));
  onTestFinished(() => void vi.unstubAllGlobals());
  for (const [from, to] of [
    [a, b],
    [b, a],
  ] as const) {
    from.network.send(to.did, bytes('counted'));
    await eventually(() => textsOf(to.received).includes('counted'));
  }
  expect(made).not.toHaveBeenCalled();
});

test("an exception from the listener is not swallowed, or taken for the peer's fault", async () => {
  const output = await runScript(`
    import { Identity } from './src/identity/identity.ts';
    import { createLibp2pNetwork } from './src/node/adapters/libp2p/network.ts';
    import { planNetwork } from './src/node/adapters/libp2p/plan.ts';
    const [a, b] = await Promise.all([1, 2].map((n) => createLibp2pNetwork(new Identity(Buffer.alloc(32, n)), planNetwork({}))));
    const uncaught = new Promise((resolve) => process.once('uncaughtException', resolve));
    await a.start({ subscribed: (peer) => a.send(peer, Buffer.from('frame')), disconnected() {} });
    await b.start({ subscribed() {}, disconnected() {}, direct() { throw new Error('a bug'); } });
    for (const network of [a, b]) network.subscribe('room');
    a.keepConnected(b.addresses()[0]);
    console.log((await uncaught).message, b.reach().connections.length);
    await Promise.all([a.close(), b.close()]);
  `);
  expect(output).toBe('a bug 1');
});

test.each([
  '',
  '127.0.0.1',
  '/ip4/127.0.0.1',
  '/ip4/127.0.0.1/udp/1',
  '/ip4/127.0.0.1/tcp/99999',
  '/ip4/127.0.0.1/tcp/1/p2p/x',
])('%j is refused as an address', async (listen) => {
  await expect(startLibp2p({ listen })).rejects.toMatchObject({ code: 'invalid_input' });
});

test('a busy port is named in one line, and port 0 cannot be dialled', async () => {
  const a = await startLibp2p();
  const listen = withoutPeerId(a.address);
  await expect(startLibp2p({ listen })).rejects.toThrow(new RegExp(`^${listen} is already in use[^\\n]*$`));
  expect(() => a.network.keepConnected('/ip4/127.0.0.1/tcp/0')).toThrow('port 0');
});

test('a process whose networks have closed holds no handle, even in the middle of redialling', async () => {
  const output = await runScript(`
    import { Identity } from './src/identity/identity.ts';
    import { createLibp2pNetwork } from './src/node/adapters/libp2p/network.ts';
    import { planNetwork } from './src/node/adapters/libp2p/plan.ts';
    const [a, b] = await Promise.all([1, 2].map((n) => createLibp2pNetwork(new Identity(Buffer.alloc(32, n)), planNetwork({}))));
    const [met, parted] = [Promise.withResolvers(), Promise.withResolvers()];
    await a.start({ subscribed: met.resolve, disconnected: parted.resolve });
    await b.start({ subscribed() {}, disconnected() {} });
    for (const network of [a, b]) network.subscribe('room');
    a.keepConnected(b.addresses()[0]);
    await met.promise;
    await b.close();
    await parted.promise;
    await a.close();
    await new Promise((resolve) => setImmediate(() => setImmediate(resolve)));
    console.log(process.getActiveResourcesInfo().filter((kind) => /TCP|Timeout/.test(kind)).join());
  `);
  expect(output).toBe('');
});
