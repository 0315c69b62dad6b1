/** A member who writes whatever it likes into the logs that it leads. */
import { expect, test } from 'vitest';
import * as Y from 'yjs';
import { encode, hashOf } from '../../src/protocol/codec.js';
import { idOf } from '../../src/protocol/ids.js';
import { openRoomKey, Seal, tagOf, topicOf } from '../../src/protocol/room.js';
import { signOne } from '../../src/protocol/signed.js';
import { ownCardId } from '../../src/rules/knowledge/cards.js';
import { lab } from '../support/sim.js';
import { contentsOf } from './support.js';

type Records = [table: string, key: string, value: unknown][];

async function withMallory() {
  const room = await lab({ a: {} });
  const { world, a } = room;
  const mallory = world.machine('mallory');
  const { network, entropy } = mallory.boot();
  const topic = topicOf(tagOf('lab'));
  await network.start({ subscribed() {}, disconnected() {}, direct() {}, gossip() {} });
  network.subscribe(topic);
  network.keepConnected(a.address);
  await world.advance(1_000);
  const warnings: string[] = [];
  a.client.on('notice', ({ level, message }) => level !== 'info' && warnings.push(message));

  const doc = new Y.Doc();
  const signed = { v: 1, room: 'lab', by: mallory.did };
  let seq = 0;
  /** Returns the commit's hash. */
  async function commit(records: Records, fields: object): Promise<string> {
    const before = Y.encodeStateVector(doc);
    for (const [table, key, value] of records) doc.getMap(table).set(key, value);
    const updates = [{ doc: 'main', update: Y.encodeStateAsUpdate(doc, before) }];
    const body = encode({ ...signed, term: 0, seq: seq++, time: 0, acts: [], blobs: [], updates, ...fields });
    const message = { type: 'commits', commits: [signOne(mallory.identity, 'commit', 'lab', body)] };
    network.publish(topic, new Seal(openRoomKey('lab')).close(encode({ message }), '', entropy.bytes(12)));
    await world.advance(100);
    return hashOf(body);
  }
  return {
    ...room,
    mallory,
    warnings,
    commit,
    found: (kind: string, records: Records) =>
      commit(records, { charter: { kind, nonce: new Uint8Array(), voters: [], approvers: [], gates: [] } }),
    act: (log: string, intent: object) =>
      signOne(
        mallory.identity,
        'act',
        'lab',
        encode({ ...signed, log, doc: 'main', nonce: entropy.bytes(12), intent }),
      ),
  };
}

test("malformed records are passed over, and nobody can take, delete or retract another's card", async () => {
  const { a, run, mallory, found, warnings } = await withMallory();
  const honest = await run(a.client.addCard({ content: 'honest' }));
  const changes: string[] = [];
  a.client.on('card', ({ change }) => changes.push(change));
  const own = (json: string): Records[number] => ['cards', ownCardId(mallory.did, json), json];
  await found('agent', [
    ['cards', honest.id, JSON.stringify({ content: 'squatted', created_at: 0 })],
    ['cards', 'number', 7],
    own('{not json'),
    own(JSON.stringify({ content: 'too sure', confidence: 7, created_at: 0 })),
    own(
      JSON.stringify({ content: 'in order', created_at: 0, author: a.did, id: honest.id, source: { chain_id: 'x' } }),
    ),
    ['retractions', honest.id, {}],
    ['votes', honest.id, { vote: 1000, at: 0 }],
    ['links', `${honest.id} refutes ${honest.id}`, true],
  ]);
  expect(await run(a.client.getCard(honest.id))).toEqual(honest);
  expect(await contentsOf(a)).toEqual(['honest', 'in order']);
  const [card] = await run(a.client.searchCards({ query: 'order' }));
  expect([card.author, card.source]).toEqual([mallory.did, undefined]);
  expect(changes).toEqual(['added']);
  expect(warnings).toEqual([]);
});

test("a leader's record of a result gives cards only as far as the signed act bears it out", async () => {
  const { a, mallory, run, found, commit, act, warnings } = await withMallory();
  const steps = ['true', 'reworded', 'moved', 'unsigned', 'garbled'];
  const plan = JSON.stringify(steps.map((step_id) => ({ step_id, description: 'd' })));
  const header = { goal: 'g', plan, allow_self_review: false, on_max_retries: 'abort', lease_ms: 1, created_at: 0 };
  const prev = await found('chain', [['header', 'only', header]]);
  const log = idOf('chain', prev);

  const cards = (content: string) => JSON.stringify({ cards: [content] });
  const submit = (step: string, findings: string) =>
    act(log, { type: 'submit', step, grant: 1, status: 'completed', memo: '', artifacts: [], findings });
  const completed = (step: string, id: string, findings: string): Records => [
    ['steps', step, { status: 'completed', grant: 1, attempts: 1, agent: a.did }],
    ['results', `1:${step}`, { act: id, memo: '', artifacts: [], findings }],
  ];
  const acts = [submit('true', cards('true')), submit('reworded', cards('as signed')), submit('garbled', '{')];
  const [honest, reworded, garbled] = acts.map(({ body }) => hashOf(body));
  await commit(
    [
      ...completed('true', honest, cards('true')),
      ...completed('reworded', reworded, cards('reworded')),
      ...completed('moved', honest, cards('true')),
      ...completed('unsigned', hashOf('no act'), cards('unsigned')),
      ...completed('garbled', garbled, '{'),
    ],
    { log, prev, acts },
  );
  expect(await run(a.client.searchCards())).toMatchObject([
    { content: 'true', author: mallory.did, source: { step_id: 'true' } },
  ]);
  expect(warnings).toEqual([]);
});
