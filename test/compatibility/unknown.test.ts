/** What a later release adds without requiring it is carried, and shown as it is. */
import { expect, test } from 'vitest';
import { chainLines } from '../../src/cli/terminal/chain-view.js';
import { decode, encode, hashOf } from '../../src/protocol/codec.js';
import { envelopeSchema } from '../../src/protocol/messages.js';
import { ownCardId } from '../../src/rules/knowledge/cards.js';
import { readFindings } from '../../src/rules/knowledge/findings.js';
import { CHAIN_HEADER, updateOf, withMallory } from '../support/mallory.js';
import { LATER } from '../support/releases.js';
import { task } from '../support/sim.js';

const ACT = 'a'.repeat(64);

test('unknown values, tables and acts reach a third member, and the values are shown as they are', async () => {
  const { a, world, run, found, commit, gossip, sign, act, mallory, warnings } = await withMallory({ a: {} });
  const plan = JSON.stringify([{ step_id: 't', description: 'd', depends_on: [], kind: 'timer', role: 'scout' }]);
  const first = found('chain', { main: updateOf([['header', 'only', { ...CHAIN_HEADER, plan }]]) });
  const attempt = { agent: mallory.did, boot: 'b', claim: ACT, standing: false, started_at: 0, ended_at: 1 };
  const update = updateOf(
    [
      ['progress', 'only', { status: 'suspended' }],
      ['steps', 't', { status: 'sleeping', grant: 1, attempts: 1 }],
      ['attempts', '1:t', { ...attempt, outcome: 'preempted' }],
      ['alarms', 'wake', { at: 5 }],
    ],
    2,
  );
  const acts = [sign('act', act(first.log, { type: 'alarm', name: 'wake' }))];
  const second = commit({ seq: 1, log: first.log, prev: first.hash, acts, updates: [{ doc: 'main', update }] });
  gossip({ type: 'commits', commits: [first.signed, second] });
  await world.advance(5_000);
  mallory.crash();
  const c = await world.start('c');
  await world.advance(5_000);

  const chain = await run(c.client.getChain(first.log));
  expect(chain).toMatchObject({
    status: 'suspended',
    steps: [{ kind: 'timer', role: 'scout', status: 'sleeping', history: [{ outcome: 'preempted' }] }],
  });
  const shown = chainLines(chain, () => '', false).join('\n');
  expect(shown).toMatch(/suspended.*· +t \(timer\) +sleeping/s);
  expect(await run(c.client.auditLog(first.log))).toContainEqual(expect.objectContaining({ type: 'alarm' }));
  expect(await run(c.client.verify(first.log))).toMatchObject({ ok: false, inconclusive: true });
  expect(await run(a.client.getStatus())).toMatchObject({ active_chains: 1, problems: [] });
  expect(warnings).toEqual([]);
});

test.each(['constructor', '\u001b[2J', '<b>', 7])('a status of %j is no value of any release', async (status) => {
  const { world, found, gossip, warnings } = await withMallory({ a: {} });
  const main = updateOf([
    ['header', 'only', CHAIN_HEADER],
    ['steps', 't', { status, grant: 0, attempts: 0 }],
  ]);
  gossip({ type: 'commits', commits: [found('chain', { main }).signed] });
  await world.advance(100);
  expect(warnings).toEqual([expect.stringContaining('quarantined')]);
});

test.each([
  ['a kind', { kind: 'ledger' }, 'ledger logs'],
  ['gates', { gates: 'every_result' }, 'every_result gates'],
  ['a feature', { requires: ['waggle'] }, 'waggle'],
])('a log with %s of a later release reaches a third member unread, beside others', async (_, later, missing) => {
  const { world, run, found, commit, gossip, mallory, warnings } = await withMallory({ a: {} });
  const charter = { kind: 'chain', nonce: Uint8Array.of(1), voters: [mallory.did], approvers: [], gates: [], ...later };
  const updates = [{ doc: 'main', update: Uint8Array.of(255, 255, 255) }];
  const unread = found(charter.kind, {}, { charter, updates });
  const next = commit({ seq: 1, log: unread.log, prev: unread.hash, updates });
  const plain = found('chain', { main: updateOf([['header', 'only', CHAIN_HEADER]]) });
  gossip({ type: 'commits', commits: [unread.signed, next, plain.signed] });
  await world.advance(5_000);
  mallory.crash();
  const c = await world.start('c');
  await world.advance(5_000);

  expect(await run(c.client.listChains())).toMatchObject([{ chain_id: plain.log }]);
  expect((await run(c.client.getStatus())).problems).toEqual([expect.stringMatching(`"${missing}".*${unread.log}`)]);
  expect([...c.drive.entries.values()].some((value) => Buffer.from(value).includes(next.body))).toBe(true);
  expect(warnings).toEqual([]);
});

test('a log that turns out to be corrupt once it can be read is quarantined then', async () => {
  const { a, world, run, found, gossip, mallory } = await withMallory({ a: {} });
  const charter = { kind: 'chain', nonce: Uint8Array.of(1), voters: [mallory.did], approvers: [], gates: [] };
  const main = Uint8Array.of(255, 255, 255);
  const { signed } = found('chain', { main }, { charter: { ...charter, requires: ['waggle'] } });
  gossip({ type: 'commits', commits: [signed] });
  await world.advance(1_000);
  await a.restart(LATER);
  expect((await run(a.client.getStatus())).problems).toEqual([expect.stringContaining('quarantined')]);
});

test('a card of an unknown type is shown as it is, and does not cost a result its other findings', async () => {
  const { a, world, run, found, gossip, mallory } = await withMallory({ a: {} });
  const card = JSON.stringify({ type: 'dataset', content: 'Hive weights.', created_at: 0 });
  const id = ownCardId(mallory.did, card);
  gossip({ type: 'commits', commits: [found('agent', { main: updateOf([['cards', id, card]]) }).signed] });
  await world.advance(100);
  expect(await run(a.client.getCard(id))).toMatchObject({ type: 'dataset' });

  const findings = { cards: [{ type: 'dataset', content: 'Hive weights.' }], goalMet: true };
  expect(readFindings(JSON.stringify(findings))).toMatchObject(findings);
});

test('an unknown Raft message is left out, and those beside it are kept', () => {
  const known = { type: 'appendResponse', log: `chain_${'0'.repeat(32)}`, term: 1 };
  const messages = [known, { ...known, type: 'timeoutNow' }, null, known];
  expect(decode(envelopeSchema, encode({ message: { type: 'raft', messages } }))).toEqual({
    message: { type: 'raft', messages: [known, known] },
  });
});

test('an unknown message or query is ignored, and its sender still counts as a member', async () => {
  const { world, tell, received, warnings } = await withMallory({ a: {} });
  tell({ type: 'output', line: 'Bzz.' });
  tell({ type: 'query', id: 'later', query: { type: 'manifest' } });
  await world.advance(100);
  // A node syncs with a peer as soon as that has shown the room's secret.
  expect(received).toContainEqual(expect.objectContaining({ query: expect.objectContaining({ type: 'digests' }) }));

  tell({ type: 'query', id: 'known', query: { type: 'digests', root: hashOf('') } });
  await world.advance(100);
  expect(received.filter(({ type }) => type === 'answer').map(({ id }) => id)).toEqual(['known']);
  expect(warnings).toEqual([]);
});

test.each([
  [{ when: 'false' }, /declined: it has a field or a value/],
  [{ kind: 'timer' }, /declined: it has a field or a value/],
  [{}, /follows the plan/],
])('a proposed step with %j is taken whole or not at all', async (more, note) => {
  const { a, world, run, tell, sign, act } = await withMallory({ a: {} });
  const { id } = await run(a.client.createMission({ goal: 'g', steps: [task('t', [], { role: 'explorer' })] }));
  const findings = JSON.stringify({ plan: [{ ...task('u'), ...more }] });
  for (const intent of [
    { type: 'claim', capabilities: [], boot: 'b', standing: false, step: 't' },
    { type: 'submit', step: 't', grant: 1, status: 'completed', memo: 'Done.', artifacts: [], findings },
  ]) {
    await world.advance(500);
    tell({ type: 'acts', acts: [sign('act', act(id, intent, { doc: '1' }))] });
  }
  await world.advance(500);
  expect((await run(a.client.getMission(id))).cycles[0].note).toMatch(note);
});
