/** A simulated leader writes outcomes that did not happen, in a chain of its own. */
import { expect, test } from 'vitest';
import * as Y from 'yjs';
import { encode, hashOf } from '../../src/protocol/codec.js';
import { idOf } from '../../src/protocol/ids.js';
import { openRoomKey, Seal, tagOf, topicOf } from '../../src/protocol/room.js';
import { type Signed, signOne } from '../../src/protocol/signed.js';
import type { Machine } from '../sim/machine.js';
import { lab } from '../support/sim.js';

type Records = [table: string, key: string, value: object][];

async function withInventiveLeader() {
  const { world, run, a } = await lab({ a: {} });
  const leader = world.machine('leader');
  const agent = world.machine('agent');
  const { network, entropy } = leader.boot();
  const topic = topicOf(tagOf('lab'));
  await network.start({ subscribed() {}, disconnected() {}, direct() {}, gossip() {} });
  network.subscribe(topic);
  network.keepConnected(a.address);
  await world.advance(1_000);

  const doc = new Y.Doc();
  const hashes: string[] = [];
  const log = () => idOf('chain', hashes[0] as string);
  const sign = (by: Machine, kind: 'act' | 'claim' | 'commit', body: object) =>
    signOne(by.identity, kind, 'lab', encode({ v: 1, room: 'lab', by: by.did, ...body }));
  async function commit(records: Records, acts: Signed[] = []) {
    const before = Y.encodeStateVector(doc);
    for (const [table, key, value] of records) doc.getMap(table).set(key, value);
    const charter = { kind: 'chain', nonce: entropy.bytes(8), voters: [], approvers: [], gates: [] };
    const link = hashes.length > 0 ? { log: log(), prev: hashes.at(-1) } : { charter };
    const updates = [{ doc: 'main', update: Y.encodeStateAsUpdate(doc, before) }];
    const signed = sign(leader, 'commit', { term: 0, seq: hashes.length, time: 0, ...link, acts, updates, blobs: [] });
    hashes.push(hashOf(signed.body));
    const message = { type: 'commits', commits: [signed] };
    network.publish(topic, new Seal(openRoomKey('lab')).close(encode({ message }), '', entropy.bytes(12)));
    await world.advance(100);
  }
  const plan = JSON.stringify([{ step_id: 't', description: 'Do it.' }]);
  await commit([
    [
      'header',
      'only',
      { goal: 'Test', plan, allow_self_review: false, on_max_retries: 'abort', lease_ms: 1_000, created_at: 0 },
    ],
  ]);

  const act = (by: Machine, intent: object) =>
    sign(by, 'act', { log: log(), doc: 'main', nonce: entropy.bytes(8), intent });
  return {
    leader,
    agent,
    commit,
    claimBy: (by: Machine) => act(by, { type: 'claim', capabilities: [], boot: '', standing: true }),
    standingClaim: (by: Machine, to: Machine) => sign(by, 'claim', { leader: to.did, capabilities: [] }),
    submitBy: (by: Machine, grant: number, status: string) =>
      act(by, { type: 'submit', step: 't', grant, status, memo: '', artifacts: [] }),
    attempt: (grant: number, outcome: string, claim: Signed, result?: Signed): Records => [
      [
        'attempts',
        `${grant}:t`,
        {
          agent: agent.did,
          boot: '',
          claim: hashOf(claim.body),
          standing: true,
          outcome,
          started_at: 0,
          ended_at: 8e15,
        },
      ],
      ...(result
        ? ([['results', `${grant}:t`, { act: hashOf(result.body), memo: '', artifacts: [] }]] as Records)
        : []),
    ],
    counted: async () => (await run(a.client.getReputation(agent.did))).evidence.map(({ outcome }) => outcome),
  };
}

test('an attempt counts only under a logged claim by that agent', async () => {
  const { leader, agent, commit, claimBy, submitBy, attempt, counted } = await withInventiveLeader();
  const [unlogged, anothers, noClaim, real] = [
    claimBy(agent),
    claimBy(leader),
    submitBy(agent, 1, 'failed'),
    claimBy(agent),
  ];
  await commit(
    [unlogged, anothers, noClaim].flatMap((claim, index) => attempt(index + 1, 'lost', claim)),
    [anothers, noClaim, real],
  );
  expect(await counted()).toEqual([]);
  await commit(attempt(4, 'lost', real));
  expect(await counted()).toEqual(['lost']);
});

test("a standing claim counts only if the chain holds it, and the agent made it to that chain's leader", async () => {
  const { leader, agent, commit, standingClaim, attempt, counted } = await withInventiveLeader();
  const real = standingClaim(agent, leader);
  const kept = (claim: Signed): Records[number] => ['standing_claims', hashOf(claim.body), claim];
  const bad = [standingClaim(agent, agent), standingClaim(leader, leader), { ...real, sig: new Uint8Array(64) }];
  await commit(attempt(1, 'lost', real));
  await commit(bad.flatMap((claim, index) => [kept(claim), ...attempt(index + 2, 'lost', claim)]));
  expect(await counted()).toEqual([]);
  await commit([kept(real), ...attempt(5, 'lost', real)]);
  expect(await counted()).toEqual(['lost']);
});

test('a failure or a rejection counts only with the submit that the agent signed for that grant', async () => {
  const { leader, agent, commit, claimBy, submitBy, attempt, counted } = await withInventiveLeader();
  const claim = claimBy(agent);
  const [anothers, success, failure] = [
    submitBy(leader, 2, 'failed'),
    submitBy(agent, 3, 'completed'),
    submitBy(agent, 6, 'failed'),
  ];
  const invented = [
    attempt(1, 'failed', claim),
    attempt(2, 'failed', claim, anothers),
    attempt(3, 'failed', claim, success),
    attempt(4, 'failed', claim, failure),
    attempt(5, 'rejected', claim, success),
  ];
  await commit(invented.flat(), [claim, anothers, success, failure]);
  expect(await counted()).toEqual([]);
  await commit(attempt(6, 'failed', claim, failure));
  expect(await counted()).toEqual(['failed']);
});
