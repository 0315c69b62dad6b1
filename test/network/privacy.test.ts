import { multiaddr } from '@multiformats/multiaddr';
import { base32 } from 'multiformats/bases/base32';
import { expect, test } from 'vitest';
import { decodeInvite, encodeInvite } from '../../src/protocol/invite.js';
import type { Host, Program } from './support/host.js';
import { createRoom, peersOf, start, UNHURRIEDLY } from './support/society.js';
import { Internet, Lan } from './support/topology.js';

const ROOM = 'takeover-of-initech';

/** Starts both with `flags`, in a private room whose invite has no address. Resolves to its secret once they meet. */
async function meetByDiscovery(founder: Host, colleague: Host, flags: string[]): Promise<Uint8Array> {
  await start(founder, ...flags);
  const { key } = decodeInvite(await createRoom(founder, ROOM));
  await start(colleague, ...flags, '--room', encodeInvite({ key, addresses: [] }));
  await expect.poll(() => peersOf(founder), UNHURRIEDLY).toEqual([colleague.name]);
  return key.secret;
}

function recorded({ output }: Program, sender: Host, protocol = /./): Buffer {
  const pieces = output.stdout.split('\n').map((line) => line.split(' '));
  const wanted = pieces.filter(([ip, spoken = '']) => ip === sender.ip && protocol.test(spoken));
  return Buffer.from(wanted.map(([, , hex]) => hex).join(''), 'hex');
}

function spellingsOf(bytes: Buffer): (Buffer | string)[] {
  const base64 = bytes.toString('base64').replace(/=+$/, '');
  return [bytes, bytes.toString('hex'), base64, bytes.toString('base64url'), base32.baseEncode(bytes)];
}

function leaksIn(recording: Buffer, secret: Uint8Array): string[] {
  return Object.entries({ name: Buffer.from(ROOM), secret: Buffer.from(secret) })
    .filter(([, bytes]) => spellingsOf(bytes).some((spelling) => recording.includes(spelling)))
    .map(([what]) => what);
}

test("mDNS announcements hold neither a private room's name nor its secret", async () => {
  const lan = new Lan();
  const [ada, bob] = [lan.host('ada'), lan.host('bob')];
  const listener = lan.host('listener').program('record-mdns');
  await listener.firstLine();
  const secret = await meetByDiscovery(ada, bob, ['--lan']);

  for (const host of [ada, bob]) {
    await expect.poll(() => recorded(listener, host).toString(), UNHURRIEDLY).toContain(`dnsaddr=/ip4/${host.ip}/`);
    expect(leaksIn(recorded(listener, host), secret)).toEqual([]);
  }
});

test("a bootstrap peer is told neither a private room's name nor its secret", async () => {
  const internet = new Internet();
  const [ada, bob, server] = [internet.host('ada'), internet.host('bob'), internet.host('server')];
  const bootstrap = server.program('record-dht', server.ip, server.home);
  const flags = ['--listen', '/ip4/0.0.0.0/tcp/0', '--bootstrap', await bootstrap.firstLine()];
  const secret = await meetByDiscovery(ada, bob, flags);

  for (const host of [ada, bob]) {
    // Of all DHT requests, only a provider record holds its sender's address.
    const ownAddress = Buffer.from(multiaddr(`/ip4/${host.ip}`).bytes);
    await expect.poll(() => recorded(bootstrap, host, /kad/).includes(ownAddress), UNHURRIEDLY).toBe(true);
    expect(leaksIn(recorded(bootstrap, host), secret)).toEqual([]);
  }
});
