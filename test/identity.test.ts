import { readFileSync } from 'node:fs';
import { inspect } from 'node:util';
import { generateKeyPair } from '@libp2p/crypto/keys';
import { peerIdFromPrivateKey, peerIdFromString } from '@libp2p/peer-id';
import { Point } from '@noble/ed25519';
import { expect, test } from 'vitest';
import { didOf, publicKeyOf } from '../src/identity/did.js';
import { Identity, isSignedBy } from '../src/identity/identity.js';
import { didOfPeer } from '../src/node/adapters/libp2p/peer-id.js';
import { newIdentity, startLibp2p } from './ports/member.js';
import { findData } from './support/data.js';

const hex = (text: string) => Buffer.from(text, 'hex');
const message = Buffer.from('a claim');
const vectors = findData('did-key-vectors.json');

test.skipIf(!vectors)('a DID has the suffix of the published did:key for its seed', () => {
  const cases: { seed_hex: string; did_key: string }[] = JSON.parse(readFileSync(vectors ?? '', 'utf8'));
  expect(cases.length).toBeGreaterThan(0);
  for (const { seed_hex, did_key } of cases) {
    expect(new Identity(hex(seed_hex)).did).toBe(did_key.replace('did:key:', 'did:society:'));
  }
});

test('a signature holds for its signer and its message only', () => {
  const identity = newIdentity();
  const signature = identity.sign(message);
  expect(isSignedBy(identity.did, message, signature)).toBe(true);
  expect(isSignedBy(newIdentity().did, message, signature)).toBe(false);
  expect(isSignedBy(identity.did, Buffer.from('another'), signature)).toBe(false);
  expect(isSignedBy(identity.did, message, signature.subarray(1))).toBe(false);
});

const NEUTRAL = hex(`01${'00'.repeat(31)}`);
const ORDER_TWO = hex(`ec${'ff'.repeat(30)}7f`);

test.each([
  ['the neutral point', NEUTRAL],
  ['of small order', ORDER_TWO],
  ['of mixed order', Point.BASE.add(Point.fromBytes(ORDER_TWO)).toBytes()],
  ['not canonical', hex(`ee${'ff'.repeat(30)}7f`)],
  ['off the curve', hex(`02${'00'.repeat(31)}`)],
])('a key that is %s is no identity', (_what, key) => {
  // Under the neutral point, `node:crypto` accepts this signature for every message.
  const universal = Buffer.concat([NEUTRAL, Buffer.alloc(32)]);
  expect(publicKeyOf(didOf(key))).toBeUndefined();
  expect(isSignedBy(didOf(key), message, universal)).toBe(false);
});

test('text that is no DID has no key', () => {
  const { did } = newIdentity();
  const misspelt = ['', did.slice(0, -1), `${did}1`, `${did.slice(0, -1)}0`, did.replace('society', 'key')];
  expect(misspelt.filter(publicKeyOf)).toEqual([]);
});

test('the peer ID in an address is the key in the DID, and no other type of key has a DID', async () => {
  const { address, did } = await startLibp2p();
  const peer = peerIdFromString(address.split('/p2p/')[1] ?? '');
  expect(peer.publicKey?.raw).toEqual(publicKeyOf(did));
  expect(didOfPeer(peer)).toBe(did);
  expect(didOfPeer(peerIdFromPrivateKey(await generateKeyPair('secp256k1')))).toBeUndefined();
});

test('printing an identity shows only its DID', () => {
  const identity = newIdentity();
  expect(JSON.parse(JSON.stringify(identity))).toEqual({ did: identity.did });
  expect(inspect(identity, { showHidden: true })).not.toMatch(/Buffer|Uint8Array|KeyObject/);
});
