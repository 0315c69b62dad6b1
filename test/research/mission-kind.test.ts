/** What a node does with research missions that it did not create: it may lack the port, and their fields may be wrong. */
import { expect, test } from 'vitest';
import { researchKind } from '../../src/research/mission-kind.js';
import { Library } from '../../src/research/sources/library.js';
import { CHAIN_HEADER, updateOf, withMallory } from '../support/mallory.js';
import { missionLab } from '../support/missions.js';

const WITH_RESEARCH = { services: { missionKind: researchKind(new Library({})) } };
const MISSION_HEADER = { ...CHAIN_HEADER, policy: 'autonomous', cadence: { intervalMs: 5 } };
const researchPolicy = { sources: ['arxiv'], dualReview: false, scanContradictions: false };

test('a node without the port refuses to create a research mission, and does not ignore its policy', async () => {
  const { create } = await missionLab({ a: {} });
  await expect(create({ researchPolicy })).rejects.toMatchObject({ code: 'invalid_input' });
});

test('a leader without the port accepts no findings in a research mission, and its workers still see the policy', async () => {
  const { a, b, run, create, over } = await missionLab({ a: WITH_RESEARCH, b: {} });
  const id = await create({ researchPolicy, policy: 'autonomous', maxCycles: 1 });
  await run(a.client.handOver(id, b.did));
  const policies = [];
  b.client.work((step) => {
    policies.push(step.researchPolicy);
    return { memo: 'Done.', cards: ['An invented fact.'] };
  });
  expect(await over(id, b)).toMatchObject({ status: 'failed', reason: expect.stringContaining('no way to check') });
  expect(policies[0]).toMatchObject(researchPolicy);
  expect(await run(b.client.searchCards({}))).toEqual([]);
});

test.each([
  ['policy', 'mission', { ...MISSION_HEADER, research: { sources: 7 } }],
  ['stage', 'chain', { ...CHAIN_HEADER, plan: '[{"step_id":"t","description":"d","stage":{"length":7}}]' }],
])("a peer's log with a malformed %s is reported, and the node carries on", async (_, kind, header) => {
  const { a, world, run, found, gossip } = await withMallory({ a: WITH_RESEARCH });
  const { log, signed } = found(kind, { main: updateOf([['header', 'only', header]]) });
  gossip({ type: 'commits', commits: [signed] });
  await world.advance(100);

  expect((await run(a.client.getStatus())).problems).toEqual([expect.stringContaining(log)]);
  expect(await run(a.client.listMissions())).toEqual([]);
  expect(await run(a.client.listChains())).toEqual([]);
});
