/** Another implementation, in small: it follows `docs/protocol.md`, and must import nothing from `src`. */
import * as crypto from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { decode, encode } from '@ipld/dag-cbor';
import { varint } from 'multiformats';
import { base32 } from 'multiformats/bases/base32';
import { base58btc } from 'multiformats/bases/base58';
import { describe, expect, test } from 'vitest';
import * as Y from 'yjs';
import { RELEASES } from './releases.js';

const PAGE = readFileSync(new URL('../../docs/protocol.md', import.meta.url), 'utf8');
const HEADER = PAGE.match(/^\{"goal":.*$/m)[0];

const raw = (hex) => Buffer.from(hex, 'hex');
const hex = (bytes) => Buffer.from(bytes).toString('hex');
const times = (length, value) => Buffer.alloc(length, value);
const concat = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part)));
const H = (data) => crypto.createHash('sha256').update(data).digest('hex');
const J = (...parts) => H(JSON.stringify(parts));
const ID = (prefix, hash) => `${prefix}_${hash.slice(0, 32)}`;

/** `node:crypto` takes raw ed25519 keys behind the DER headers of RFC 8410. */
const SEED_HEADER = raw('302e020100300506032b657004220420');
const KEY_HEADER = raw('302a300506032b6570032100');

function agent(seed) {
  const key = crypto.createPrivateKey({ key: concat(SEED_HEADER, seed), format: 'der', type: 'pkcs8' });
  const publicKey = crypto.createPublicKey(key).export({ format: 'der', type: 'spki' }).subarray(KEY_HEADER.length);
  return { key, did: `did:society:z${base58btc.baseEncode(concat([0xed, 0x01], publicKey))}` };
}

function statement(kind, room, { body, path }) {
  const siblings = hex(path).match(/.{64}/g) ?? [];
  const root = siblings.reduce((soFar, sibling) => H([soFar, sibling].sort().join('')), H(body));
  return Buffer.from(`society/1/${kind}\n${root}\n${room}`);
}

function sign({ key }, kind, room, body, path = raw('')) {
  return { body, path, sig: crypto.sign(null, statement(kind, room, { body, path }), key) };
}

function isSigned(kind, room, item) {
  const key = base58btc.baseDecode(decode(item.body).by.slice('did:society:z'.length)).subarray(2);
  return crypto.verify(
    null,
    statement(kind, room, item),
    { key: concat(KEY_HEADER, key), format: 'der', type: 'spki' },
    item.sig,
  );
}

function updateOf(client, clock, table, key, json) {
  const number = (value) => varint.encodeTo(value, new Uint8Array(varint.encodingLength(value)));
  const text = (value) => concat(number(Buffer.byteLength(value)), value);
  return concat([1, 1], number(client), number(clock), [0x22, 1], text(table), text(key), [1], text(json), [0]);
}

const leader = agent(times(32, 1));
const worker = agent(times(32, 2));
const room = 'lab';
const common = { v: 1, room, by: leader.did, time: 1767225600000, term: 0, blobs: [] };

const first = encode({
  ...common,
  seq: 0,
  charter: { kind: 'chain', nonce: times(16, 3), voters: [leader.did], approvers: [leader.did], gates: 'every_action' },
  acts: [],
  updates: [{ doc: 'main', update: updateOf(7, 0, 'header', 'only', HEADER) }],
});
const log = ID('chain', H(first));
const intent = { type: 'claim', capabilities: ['writing'], boot: 'boot-1', standing: true };
const act = sign(
  worker,
  'act',
  room,
  encode({ v: 1, room, log, doc: 'main', by: worker.did, nonce: times(12, 4), intent }),
);
const claim = JSON.stringify({ act: H(act.body), capabilities: ['writing'] });
const second = encode({
  ...common,
  seq: 1,
  log,
  prev: H(first),
  acts: [act],
  updates: [{ doc: 'main', update: updateOf(7, 1, 'claims', worker.did, claim) }],
});

const spelled = ({ body, path, sig }) => ({ hash: H(body), body: hex(body), path: hex(path), sig: hex(sig) });

describe.each(RELEASES)('what $version sent', ({ folder }) => {
  const read = (name) => JSON.parse(readFileSync(join(folder, name), 'utf8'));
  const vectors = read('vectors.json');

  test('an act and its commits are rebuilt byte for byte', () => {
    const agentLog = ID('agent', J(room, worker.did));
    expect(vectors).toMatchObject({ leader: leader.did, worker: worker.did, log, agentLog });
    expect(spelled(act)).toEqual(vectors.act);
    const commits = [
      sign(leader, 'commit', room, first, raw(H(second))),
      sign(leader, 'commit', room, second, raw(H(first))),
    ];
    expect(commits.map(spelled)).toEqual(vectors.commits);
  });

  test('a frame, an invite and a CID are rebuilt byte for byte', () => {
    const secret = J('society open room', room);
    const tag = J('society room tag', room).slice(0, 32);
    expect({ secret, topic: `/society/1/${tag}` }).toEqual(vectors.openRoom);
    const cipher = crypto
      .createCipheriv('aes-256-gcm', raw(secret), times(12, 5))
      .setAAD(concat(worker.did, leader.did));
    const sealed = concat(cipher.update(encode({ message: { type: 'acts', acts: [act] } })), cipher.final());
    expect(hex(concat(raw(tag), times(4, 0), times(12, 5), sealed, cipher.getAuthTag()))).toBe(vectors.frame);

    const origin = { founder: leader.did, nonce: times(16, 6) };
    const id = ID('room', J(origin.founder, hex(origin.nonce)));
    const roll = raw(J(leader.did, worker.did));
    const { sig } = sign(leader, 'epoch', id, encode({ epoch: 1, secret: H(times(32, 8)), roll }));
    const fields = { origin, epoch: 1, secret: times(32, 8), warrant: { roll, sig } };
    const payload = base32.baseEncode(encode({ name: 'team', addresses: [], private: fields }));
    expect({ id, invite: `society:${payload}${H(payload).slice(0, 8)}` }).toEqual(vectors.privateRoom);

    expect(base32.encode(concat([1, 0x55, 0x12, 32], raw(H('Bzz.'))))).toBe(vectors.cid);
  });

  test("a real chain's signatures, links, doc and digest of inputs are read", () => {
    const { room, log, commits } = read('chain-export.json');
    const doc = new Y.Doc();
    const intents = new Map();
    let prev: string | undefined;
    for (const written of commits) {
      const [body, path, sig] = [written.body, written.path, written.sig].map((text) => Buffer.from(text, 'base64'));
      const item = { body, path, sig };
      const commit = decode(body);
      expect([isSigned('commit', room, item), isSigned('act', room, item)]).toEqual([true, false]);
      expect([commit.log ?? ID('chain', H(item.body)), commit.prev]).toEqual([log, prev]);
      prev = H(item.body);
      for (const act of commit.acts) {
        expect(isSigned('act', room, act)).toBe(true);
        intents.set(H(act.body), decode(act.body).intent);
      }
      for (const { update } of commit.updates) Y.applyUpdate(doc, update);
    }

    expect(doc.getMap('progress').get('only').status).toBe('completed');
    const [draft, check] = ['draft', 'check'].map((step) =>
      doc.getMap('results').get(`${doc.getMap('steps').get(step).grant}:${step}`),
    );
    expect(draft.memo).toBe('Colméia 🐝');
    expect(intents.get(check.act)).toMatchObject({ decision: 'approve', inputs: J(log, 'check', [draft.act]) });
  });
});
