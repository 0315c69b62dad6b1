/** A member who holds the room's secret and misbehaves. It changes nothing and stops nothing. */

import { expect, test } from 'vitest';
import { hashOf } from '../../src/protocol/codec.js';
import { blobRefOf } from '../../src/protocol/content.js';
import { idOf } from '../../src/protocol/ids.js';
import { CHAIN_HEADER, updateOf, withMallory } from '../support/mallory.js';
import { agreeable, task } from '../support/sim.js';

/** Whatever Mallory sends is given time to arrive. */
async function scene() {
  const room = await withMallory({ a: {}, b: {} });
  const arriving =
    <Sent>(send: (sent: Sent) => void) =>
    (sent: Sent) => {
      send(sent);
      return room.world.advance(100);
    };
  return { ...room, say: arriving(room.gossip), publish: arriving(room.publish) };
}

test('Attributable: forged, misdirected, oversized and malformed acts change nothing', async () => {
  const { a, b, run, summon, ended, say, sign, act, warnings } = await scene();
  const id = await summon([task('t'), task('u')]);
  await run(b.client.claimStep('t'));
  const before = await run(a.client.auditLog(id));
  const submit = { type: 'submit', step: 't', grant: 1, status: 'completed', memo: 'forged', artifacts: [] };
  const claim = { type: 'claim', capabilities: [], boot: '', standing: false };
  const acts = [
    sign('act', act(id, submit)),
    sign('act', act(id, submit, { by: b.did })),
    sign('act', act(id, { type: 'cancel' })),
    sign('act', act(id, { type: 'cancel' }, { by: a.did })),
    sign('commit', act(id, claim)),
    sign('act', act(id, claim, { room: 'other' })),
    sign('act', act(id, claim, { v: 2 })),
    sign('act', act(id, claim, { doc: '7' })),
    sign('act', act(id, { ...claim, padding: 'x'.repeat(300_000) })),
    sign('act', act(id, { type: 'claim', capabilities: 7 })),
    sign('act', act(id, { ...claim, standing: true })),
    sign('act', act(id, { type: 'abdicate' })),
    sign('act', act(id, { type: 'cancel', reason: { length: { toString: null, valueOf: null } } })),
    { ...sign('act', {}), body: Uint8Array.of(0xff, 0x00) },
  ];
  for (const signed of acts) await say({ type: 'acts', acts: [signed] });
  expect(await run(a.client.auditLog(id))).toEqual(before);

  // The same route does carry an act that is in order, once however often it is sent.
  const genuine = sign('act', act(id, claim));
  for (const _ of [1, 2]) await say({ type: 'acts', acts: [genuine, genuine] });
  expect((await run(a.client.auditLog(id))).slice(before.length)).toMatchObject([{ type: 'claim' }, { type: 'grant' }]);
  await say({ type: 'acts', acts: [sign('act', act(id, { ...submit, step: 'u' }))] });
  await run(b.client.submitStep('t', { memo: 'real' }));
  expect((await ended(id)).steps[0].result?.memo).toBe('real');
  expect(warnings).toEqual([]);
});

test("a commit to another leader's log changes nothing", async () => {
  const { a, b, run, summon, get, say, sign, mallory, warnings } = await scene();
  const id = await summon([task('t')]);
  const [{ commit: prev }] = await run(a.client.auditLog(id));
  const updates = [{ doc: 'main', update: updateOf([['progress', 'only', { status: 'completed' }]]) }];
  for (const by of [mallory.did, a.did]) {
    for (const seq of [1, 5]) {
      await say({
        type: 'commits',
        commits: [
          sign('commit', { v: 1, room: 'lab', log: id, by, term: 0, seq, prev, time: 0, acts: [], blobs: [], updates }),
        ],
      });
    }
  }
  for (const host of [a, b]) expect((await get(id, host)).status).toBe('open');
  expect(warnings).toEqual([]);
});

test.each([
  ['a corrupt update', Uint8Array.of(1, 200, 200, 3)],
  ['a record of the wrong shape', updateOf([['steps', 't', { status: 'glorious' }]])],
  [
    'a memo that did not come with it',
    updateOf([['results', '1:t', { act: hashOf(''), memo: blobRefOf(Uint8Array.of(1)), artifacts: [] }]]),
  ],
  ['a step that is not in the plan', updateOf([['steps', 'ghost', { status: 'pending', grant: 0, attempts: 0 }]])],
])('a log with %s is quarantined and reported, and every other carries on', async (_, update) => {
  const { a, b, run, summon, get, ended, say, sign, mallory, warnings } = await scene();
  const header = { ...CHAIN_HEADER, plan: '[{"step_id":"t","description":"d"}]' };
  const common = { v: 1, room: 'lab', by: mallory.did, term: 0, time: 0, acts: [], blobs: [] };
  const charter = { kind: 'chain', nonce: new Uint8Array(), voters: [], approvers: [], gates: [] };
  const first = sign('commit', {
    ...common,
    seq: 0,
    charter,
    updates: [{ doc: 'main', update: updateOf([['header', 'only', header]], 2) }],
  });
  const log = idOf('chain', hashOf(first.body));
  await say({
    type: 'commits',
    commits: [
      first,
      sign('commit', { ...common, seq: 1, log, prev: hashOf(first.body), updates: [{ doc: 'main', update }] }),
    ],
  });

  expect(warnings).toEqual([1, 2].map(() => expect.stringContaining(`${log} is quarantined`)));
  expect((await run(b.client.getStatus())).problems).toEqual([expect.stringContaining('quarantined')]);
  expect((await run(b.client.verify(log))).ok).toBe(false);
  expect((await get(log, b)).steps).toMatchObject([{ status: 'pending' }]);
  a.client.work(agreeable);
  expect((await ended(await summon([task('t')]), b)).status).toBe('completed');
});

test('junk, and every frame overheard played again, stops nothing and keeps no lease alive', async () => {
  const { a, b, world, run, summon, get, say, publish, seal, frames: overheard, warnings } = await scene();
  const id = await summon([task('t')]);
  await run(b.client.claimStep('t'));
  await world.advance(4_000);
  b.crash();
  const frames = [...overheard];
  expect(frames.length).toBeGreaterThan(2);
  for (const message of [
    null,
    7,
    { type: 'commits' },
    { type: 'query', id: 'x', query: { type: 'heads', buckets: [999] } },
  ])
    await say(message);
  for (const frame of frames) await publish(frame.subarray(0, frame.length - 1));
  await publish(seal.close(world.random.bytes(500), '', world.random.bytes(12)));
  for (const until = world.elapsedMs + 16_000; world.elapsedMs < until; ) {
    for (const frame of frames)
      await publish(seal.close(seal.open(frame, '') as Uint8Array, '', world.random.bytes(12)));
  }
  expect((await get(id)).steps[0]).toMatchObject({ status: 'pending', history: [{ outcome: 'lost' }] });
  expect(await run(a.client.getPeers())).toEqual([]);
  expect(warnings).toEqual([]);
});
