import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { inspect } from 'node:util';
import { generateKeyPair } from '@libp2p/crypto/keys';
import { peerIdFromPrivateKey, peerIdFromString } from '@libp2p/peer-id';
import { Point } from '@noble/ed25519';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { didOf, publicKeyOf } from '../src/identity/did.js';
import { Identity, isSignedBy } from '../src/identity/identity.js';
import * as sodium from '../src/identity/sodium.js';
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

describe.each(['with', 'without'])('%s libsodium', (having) => {
  function choose(): void {
    expect(sodium.loadSodium()).toBeDefined();
    const spy = having === 'without' ? vi.spyOn(sodium, 'loadSodium').mockReturnValue(undefined) : undefined;
    onTestFinished(() => spy?.mockRestore());
  }

  const [order, secret, nonce] = [Point.CURVE().n, 123_456_789n, 99n];
  const key = Point.BASE.multiply(secret).toBytes();
  const R = Point.BASE.multiply(nonce);

  /** What the key's holder can make, given the bytes of R and its logarithm. */
  function crafted(bytes: Uint8Array, logarithm: bigint, excess = 0n): Buffer {
    const hash = createHash('sha512').update(bytes).update(key).update(message).digest();
    const s = ((logarithm + BigInt(`0x${hash.reverse().toString('hex')}`) * secret) % order) + excess;
    return Buffer.concat([bytes, hex(s.toString(16).padStart(64, '0')).reverse()]);
  }

  test.each([
    ['is ordinary', crafted(R.toBytes(), nonce), true],
    ['has the neutral point for R', crafted(NEUTRAL, 0n), true],
    ['writes that point in another way', crafted(hex(`ee${'ff'.repeat(30)}7f`), 0n), false],
    ['has an R of small order', crafted(ORDER_TWO, 0n), false],
    // A verifier that multiplies by the cofactor accepts this one.
    ['has an R of mixed order', crafted(R.add(Point.fromBytes(ORDER_TWO)).toBytes(), nonce), false],
    ['has an S past the order of the group', crafted(R.toBytes(), nonce, order), false],
    ['has a byte too many', Buffer.concat([crafted(R.toBytes(), nonce), hex('00')]), false],
  ])('a signature that %s gets the same answer', (_what, signature, isGood) => {
    choose();
    expect(isSignedBy(didOf(key), message, signature)).toBe(isGood);
  });

  test('a signature is that of RFC 8032', () => {
    choose();
    const identity = new Identity(hex('9d61b19deffd5a60ba844af492ec2cc44449c5697b326919703bac031cae7f60'));
    expect(Buffer.from(identity.sign(new Uint8Array())).toString('hex')).toBe(
      'e5564300c360ac729086e2cc806e828a84877f1eb8e5d974d873e065224901555fb8821590a33bacc61e39701cf9b46bd25bf5f0595bbe24655141438e7a100b',
    );
  });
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
