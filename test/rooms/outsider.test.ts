import { expect, onTestFinished, test } from 'vitest';
import { Identity } from '../../src/identity/identity.js';
import { createNode } from '../../src/index.js';
import { systemEntropy } from '../../src/node/adapters/entropy.js';
import { createLibp2pNetwork } from '../../src/node/adapters/libp2p/network.js';
import { planNetwork } from '../../src/node/adapters/libp2p/plan.js';
import { encode } from '../../src/protocol/codec.js';
import { decodeInvite } from '../../src/protocol/invite.js';
import { headerPrefixOf, openRoomKey, Seal, tagOf, topicOf } from '../../src/protocol/room.js';

const MARK = 'periwinkle';

test('a connected peer without the secret, on the topic and speaking sync, learns no goal, step, card or blob', async () => {
  const ada = await createNode({ name: `ada-${MARK}` });
  const { invite, room_id: room } = await ada.createRoom(`lab-${MARK}`);
  const ben = await createNode({ rooms: [invite] });
  const { key } = decodeInvite(invite);
  const identity = new Identity(systemEntropy.bytes(32));
  const outsider = await createLibp2pNetwork(identity, planNetwork({ listen: [] }));
  onTestFinished(async () => void (await Promise.all([ada.close(), ben.close(), outsider.close()])));

  const topic = topicOf(tagOf(room));
  const heard = { direct: [] as Uint8Array[], gossip: [] as Uint8Array[] };
  await outsider.start({
    subscribed() {},
    disconnected() {},
    direct: (_from, frame) => heard.direct.push(frame.slice()),
    gossip: (_via, _topic, frame) => heard.gossip.push(frame.slice()),
  });
  outsider.subscribe(topic);
  outsider.keepConnected(ada.addresses[0]);
  for (const frames of [heard.direct, heard.gossip])
    await expect.poll(() => frames.length, { timeout: 20_000 }).toBeGreaterThan(0);

  ben.work(() => ({ memo: MARK, artifacts: [{ artifact_type: 'text', content: MARK.repeat(20_000) }] }));
  const { chain_id } = await ada.summon({ room, goal: MARK, steps: [{ step_id: MARK, description: MARK }] });
  await ada.addCard({ room, title: MARK, content: MARK });
  const { cid } = (await ada.waitForChain(chain_id)).steps[0].result.artifacts[0];

  const queries = [
    { type: 'digests', root: '' },
    { type: 'heads', buckets: Array.from({ length: 256 }, (_, bucket) => bucket) },
    { type: 'commits', wants: [{ log: chain_id, from: 0 }] },
    { type: 'chunk', cid, index: 0 },
  ].map((query) => encode({ message: { type: 'query', id: query.type, query } }));
  const ask = (seal: Seal) => {
    for (const query of queries)
      outsider.send(ada.did, seal.close(query, identity.did + ada.did, systemEntropy.bytes(12)));
  };
  const greetings = heard.direct.length;
  for (const secret of [openRoomKey(key.name).secret, openRoomKey(room).secret, new Uint8Array(32)])
    ask(new Seal({ ...key, secret }));
  for (const query of queries) outsider.send(ada.did, Buffer.concat([headerPrefixOf(room, 0), query]));
  for (const frame of [...heard.direct, ...heard.gossip]) outsider.send(ada.did, frame);
  const overheard = Buffer.concat([...heard.direct, ...heard.gossip]);

  // The same queries under the real secret are answered. They go last on one stream, so any earlier answer is in by then.
  const seal = new Seal(key);
  const opened = () =>
    heard.direct.slice(greetings).map((frame) => Buffer.from(seal.open(frame, ada.did + identity.did) ?? []));
  ask(seal);
  await expect
    .poll(() => opened().filter((plain) => plain.includes('answer')).length, { timeout: 20_000 })
    .toBe(queries.length);
  expect(opened().filter((plain) => plain.includes('answer') && plain.includes(MARK))).toHaveLength(2);

  for (const secret of [MARK, chain_id, cid, room, Buffer.from(key.secret)])
    expect(overheard.includes(secret)).toBe(false);
});
