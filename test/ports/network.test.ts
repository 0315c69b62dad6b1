/** The same contract for both networks, which is what makes a simulated run say something about a real one. */
import { describe, expect, test } from 'vitest';
import { LIMITS } from '../../src/protocol/limits.js';
import { BareWorld } from '../sim/bare-world.js';
import { eventually, Member, startLibp2p, TOPIC, textsOf, withoutPeerId } from './member.js';

interface Rig {
  start(topic?: string): Promise<Member>;
  /** With the key and address of one that has closed. */
  startAgain(member: Member): Promise<Member>;
  until(condition: () => unknown): Promise<unknown>;
}

function realRig(): Rig {
  return {
    start: (topic) => startLibp2p({ topic }),
    startAgain: ({ identity, address }) => startLibp2p({ identity, listen: withoutPeerId(address) }),
    until: eventually,
  };
}

function simulatedRig(): Rig {
  const world = new BareWorld();
  const names: string[] = [];
  const start = (name: string, topic?: string) => {
    const machine = world.machine(name);
    return new Member(machine.identity, machine.boot().network).start(topic);
  };
  return {
    start: (topic) => start(`m${names.push('')}`, topic),
    startAgain: ({ address }) => start(address.slice(address.lastIndexOf('/') + 1)),
    until: world.until,
  };
}

const bytes = (text: string) => Buffer.from(text);

async function connect(rig: Rig, from: Member, to: Member): Promise<void> {
  from.network.keepConnected(to.address);
  await rig.until(() => from.timesMet(to) && to.timesMet(from));
}

describe.each([
  ['libp2p', realRig],
  ['simulated', simulatedRig],
])('the %s network', (_name, createRig) => {
  async function pair(): Promise<{ rig: Rig; a: Member; b: Member }> {
    const rig = createRig();
    const [a, b] = [await rig.start(), await rig.start()];
    await connect(rig, a, b);
    return { rig, a, b };
  }

  test.each(['one side dials', 'both dial at once'])(
    'delivers from the instant of `subscribed` when %s',
    async (how) => {
      const rig = createRig();
      const [a, b] = [await rig.start(), await rig.start()];
      for (const member of [a, b]) {
        member.onSubscribed = (peer) => {
          member.network.publish(TOPIC, bytes('to all'));
          member.network.send(peer, bytes('to you'));
        };
      }
      a.network.keepConnected(b.address);
      if (how === 'both dial at once') b.network.keepConnected(a.address);
      await rig.until(() => [a, b].every(({ gossiped, received }) => gossiped.length && received.length));
      expect(a.gossiped).toEqual([{ from: b.did, frame: bytes('to all') }]);
      expect(b.received).toEqual([{ from: a.did, frame: bytes('to you') }]);
      expect([...a.disconnects, ...b.disconnects]).toEqual([]);
    },
  );

  test('passes gossip along a line of subscribers, and not to a neighbour on another topic', async () => {
    const { rig, a, b } = await pair();
    const [c, outsider] = [await rig.start(), await rig.start('elsewhere')];
    b.network.subscribe('elsewhere');
    outsider.network.keepConnected(b.address);
    await connect(rig, c, b);
    await rig.until(() => b.timesMet(outsider, 'elsewhere'));

    a.network.publish(TOPIC, bytes('far'));
    await rig.until(() => c.gossiped.length);
    b.network.publish('elsewhere', bytes('marker'));
    await rig.until(() => outsider.gossiped.length);
    expect(c.gossiped).toEqual([{ from: b.did, frame: bytes('far') }]);
    expect(textsOf(outsider.gossiped)).toEqual(['marker']);
    expect(a.gossiped).toEqual([]);
  });

  test('delivers equal bytes as often as they are published', async () => {
    const { rig, a, b } = await pair();
    a.network.publish(TOPIC, bytes('again'));
    a.network.publish(TOPIC, bytes('again'));
    await rig.until(() => b.gossiped.length === 2);
    expect(textsOf(b.gossiped)).toEqual(['again', 'again']);
  });

  test('reports peers that were on a topic first, and again after leaving and rejoining it', async () => {
    const { rig, a, b } = await pair();
    b.network.unsubscribe(TOPIC);
    b.network.send(a.did, bytes('left'));
    await rig.until(() => a.received.length);
    a.network.publish(TOPIC, bytes('missed'));
    a.network.send(b.did, bytes('marker'));
    await rig.until(() => b.received.length);
    expect(b.gossiped).toEqual([]);

    b.network.subscribe(TOPIC);
    await rig.until(() => a.timesMet(b) === 2 && b.timesMet(a) === 2);
    a.network.publish(TOPIC, bytes('back'));
    await rig.until(() => textsOf(b.gossiped).includes('back'));
  });

  test('carries the largest frame, and drops a larger one without harm', async () => {
    const { rig, a, b } = await pair();
    for (const size of [LIMITS.frameBytes + 1, LIMITS.frameBytes, 1]) {
      a.network.publish(TOPIC, new Uint8Array(size));
      a.network.send(b.did, new Uint8Array(size));
    }
    await rig.until(() => b.gossiped.length === 2 && b.received.length === 2);
    for (const heard of [b.gossiped, b.received]) {
      expect(heard.map(({ frame }) => frame.length)).toEqual([LIMITS.frameBytes, 1]);
    }
    expect(b.disconnects).toEqual([]);
  });

  test('carries the largest blob, sent all at once in chunks', async () => {
    const { rig, a, b } = await pair();
    const count = LIMITS.contentBytes / LIMITS.blobChunkBytes;
    const chunk = (at: number) => Buffer.alloc(LIMITS.blobChunkBytes, at);
    for (let at = 0; at < count; at++) a.network.send(b.did, chunk(at));
    await rig.until(() => b.received.length === count);
    expect(b.received.every(({ frame }, at) => frame.equals(chunk(at)))).toBe(true);
  });

  test('lets the last frames out as it closes, and is redialled when it returns', async () => {
    const { rig, a, b } = await pair();
    b.network.publish(TOPIC, bytes('goodbye all'));
    b.network.send(a.did, bytes('goodbye'));
    await b.network.close();
    await rig.until(() => a.disconnects.length);
    expect([textsOf(a.gossiped), textsOf(a.received), a.disconnects]).toEqual([['goodbye all'], ['goodbye'], [b.did]]);

    const returned = await rig.startAgain(b);
    await rig.until(() => a.timesMet(b) === 2);
    a.network.publish(TOPIC, bytes('welcome'));
    await rig.until(() => returned.gossiped.length);
  });

  test('never throws for want of a peer, or once closed, and never meets itself', async () => {
    const rig = createRig();
    const [a, b] = [await rig.start(), await rig.start()];
    a.network.keepConnected(a.address);
    a.network.keepConnected(withoutPeerId(a.address));
    a.network.publish(TOPIC, bytes('to nobody'));
    a.network.send(b.did, bytes('to a stranger'));
    await connect(rig, a, b);
    await Promise.all([a.network.close(), a.network.close()]);
    a.network.publish(TOPIC, bytes('late'));
    a.network.send(b.did, bytes('late'));
    await rig.until(() => b.disconnects.length);
    expect([a.subscriptions, b.received]).toEqual([[[b.did, TOPIC]], []]);
  });

  test('refuses a bad address and a busy one by name', async () => {
    const rig = createRig();
    const a = await rig.start();
    expect(() => a.network.keepConnected('localhost:4001')).toThrow(expect.objectContaining({ code: 'invalid_input' }));
    await expect(rig.startAgain(a)).rejects.toMatchObject({ code: 'address_in_use' });
  });
});
