/** The codec, batch signatures and a room's stored logs, each of which shares work between the items of a batch. */
import * as dagCbor from '@ipld/dag-cbor';
import { describe, expect, test } from 'vitest';
import { decodeTrusted, encode, hashOf } from '../src/protocol/codec.js';
import { headOf, openCommit } from '../src/protocol/commit.js';
import { isAuthentic, SignatureCache, signAll } from '../src/protocol/signed.js';
import { bucketName, bucketOf } from '../src/state/digests.js';
import { openMemoryDisk } from '../src/state/level-disk.js';
import { Logs } from '../src/state/logs.js';
import { Store } from '../src/state/store.js';
import { ann, bob, Log, leader, ROOM } from './support/forge.js';

describe('the codec', () => {
  test.each([0, 64, 65, 5_000, 300_000])('writes DAG-CBOR around %i bytes, and shares no memory with it', (length) => {
    const value = { zz: new Uint8Array(length).fill(7), a: [2 ** 40, -1.5, null], é: 'é'.repeat(40) };
    const bytes = encode({ ...value, unset: undefined });
    encode({ other: new Uint8Array(length) });
    expect(Buffer.compare(bytes, dagCbor.encode(value))).toBe(0);
    const decoded = decodeTrusted<typeof value>(bytes);
    bytes.fill(0);
    expect(Buffer.compare(dagCbor.encode(decoded), dagCbor.encode(value))).toBe(0);
    expect(decoded.zz.constructor).toBe(Uint8Array);
  });

  test('refuses what DAG-CBOR cannot hold, and bytes that are cut short', () => {
    expect(() => encode({ cost: Number.NaN })).toThrow('NaN');
    expect(() => decodeTrusted(encode(new Uint8Array(100)).subarray(0, 50))).toThrow('not enough data');
  });
});

test('an item whose path is changed anywhere is refused, though the rest of its batch has been accepted', () => {
  const bodies = Array.from({ length: 77 }, (_, at) => encode({ at }));
  const cache = new SignatureCache();
  const isGood = (item) => isAuthentic(item, ann.did, 'act', ROOM, cache);
  for (const item of signAll(ann, 'act', ROOM, bodies)) {
    expect(isGood(item)).toBe(true);
    const path = Uint8Array.from(item.path);
    path[(decodeTrusted<{ at: number }>(item.body).at * 31) % path.length] ^= 1;
    expect([path, item.path.subarray(0, -32)].map((path) => isGood({ ...item, path }))).toEqual([false, false]);
    expect(isGood(item)).toBe(true);
  }
});

describe('stored logs', () => {
  const open = (signed) => openCommit(signed, ROOM, cache);
  const cache = new SignatureCache();

  async function disk() {
    const store = new Store(await openMemoryDisk(), { dirtied() {}, failed() {} });
    const reopen = async () => {
      const logs = new Logs(store, 'tag', open, new Map());
      await logs.tails.load();
      return logs;
    };
    return { store, reopen, keys: async (table = '') => (await store.scan(`tag/${table}`)).map(([key]) => key) };
  }

  /** With one act in each commit but the first. */
  function chain(name: string, acts: number) {
    const log = new Log([{ step_id: name }]);
    for (let at = 0; at < acts; at++) {
      log.act(ann, { type: 'claim' });
      log.commit();
    }
    return log.commits.map(open);
  }

  test('find every act after a restart at any commit, whether it is listed beside the head or has a key', async () => {
    const { reopen, keys } = await disk();
    const commits = chain('a', 20);
    const [{ log }] = commits;
    for (const commit of commits) {
      (await reopen()).append(commit);
      const logs = await reopen();
      const found = commits.slice(1).map(({ acts: [{ id }] }) => logs.commitOfAct(log, id)?.seq);
      expect(found).toEqual(commits.slice(1).map(({ seq }) => (seq <= commit.seq ? seq : undefined)));
      expect([logs.head(log), ...(await logs.allHeads())]).toEqual([headOf(commit), headOf(commit)]);
      if (commit.seq === 10) expect(await keys('acts')).toEqual([]);
    }
    expect(await keys('acts')).toHaveLength(20);
  });

  test.each([3, 20])('keep nothing of an erased chain of %i acts', async (acts) => {
    const { reopen, keys } = await disk();
    const [logs, commits] = [await reopen(), chain('a', acts)];
    for (const commit of commits) logs.append(commit);
    logs.erase(commits[0].log, commits);
    expect(logs.hasAct(commits[0].log, commits[1].acts[0].id)).toBe(false);
    expect((await keys()).filter((key) => !key.includes('/digests/'))).toEqual([]);
    expect((await reopen()).digests.root).toBe(hashOf(','.repeat(255)));
  });

  test('keep the tails and digests of a batch of chains in a few records', async () => {
    const { reopen, keys } = await disk();
    const chains = Array.from({ length: 30 }, (_, at) => chain(`s${at}`, 1));
    let logs = await reopen();
    for (const commit of chains.flat()) logs.tails.put(commit);
    expect(await keys('tails')).toHaveLength(1);

    logs = await reopen();
    for (const commit of [...chains.slice(2).flat(), chains[1][0]]) logs.append(commit);
    expect((await keys('digests')).length).toBeLessThanOrEqual(8);
    const again = await reopen();
    expect(again.digests.buckets).toEqual(logs.digests.buckets);
    expect(again.tails.logs.map((log) => again.tails.of(log).map(({ seq }) => seq))).toEqual([[0, 1], [1]]);
  });

  test('go on from the digests that release 0.1.0 stored, one for each bucket', async () => {
    const { store, reopen } = await disk();
    for (let bucket = 0; bucket < 256; bucket++) store.table('tag', 'digests').put(bucketName(bucket), '1');
    const [first] = chain('a', 0);
    (await reopen()).append(first);
    const moved = (BigInt(`0x${first.hash.slice(0, 32)}`) + 1n).toString(16);
    expect((await reopen()).digests.buckets).toEqual(Array(256).fill('1').with(bucketOf(first.log), moved));
  });

  test('give a tail that waits for a majority a record of its own', async () => {
    const { reopen, keys } = await disk();
    const log = new Log([]);
    const { charter } = open(log.commits.pop());
    log.commit({ charter: { ...charter, voters: [leader.did, ann.did, bob.did] } }).commit();
    const [first, second] = log.commits.map(open);
    const logs = await reopen();
    logs.append(first);
    logs.tails.put(second);
    expect(await keys('tails')).toEqual([`tag/tails/${log.id}`]);
    (await reopen()).append(second);
    expect(await keys('tails')).toEqual([]);
  });
});
