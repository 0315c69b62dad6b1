/** Releases share rooms, so what a later one adds to a record must cost this one nothing but that field. */
import { expect, test } from 'vitest';
import { ownCardId } from '../../src/rules/knowledge/cards.js';
import { readFindings } from '../../src/rules/knowledge/findings.js';
import { CHAIN_HEADER, updateOf, withMallory } from '../support/mallory.js';

const later = { added_later: true };
const citation = { id: 'doi:10.1000/1' };

test('logs with fields and tables that this release does not know are read without them', async () => {
  const { a, world, run, found, gossip, mallory, warnings } = await withMallory({ a: {} });
  const requirements = { capabilities: ['code'] };
  const plan = JSON.stringify([{ step_id: 't', description: 'd', requirements: { ...requirements, ...later } }]);
  const recurrence = { type: 'daily', startTime: '08:00', endTime: '18:00' };
  const card = JSON.stringify({ content: 'Bees cluster.', citations: [{ ...citation, ...later }], created_at: 0 });
  const cardId = ownCardId(mallory.did, card);

  const chain = found(
    'chain',
    {
      main: updateOf([
        ['header', 'only', { ...CHAIN_HEADER, plan, ...later }],
        ['added_later', 'only', later],
      ]),
    },
    later,
  );
  const mission = found('mission', {
    main: updateOf([
      ['header', 'only', { ...CHAIN_HEADER, policy: 'autonomous', cadence: { intervalMs: 5, ...later } }],
      ['window', 'only', { recurrence: { ...recurrence, ...later }, ...later }],
    ]),
  });
  const agent = found('agent', { main: updateOf([['cards', cardId, card]]) });
  gossip({ type: 'commits', commits: [chain.signed, mission.signed, agent.signed], ...later });
  await world.advance(100);

  expect(warnings).toEqual([]);
  expect((await run(a.client.getChain(chain.log))).steps[0].requirements).toEqual(requirements);
  const { cadence, window } = await run(a.client.getMission(mission.log));
  expect({ cadence, window }).toEqual({ cadence: { intervalMs: 5 }, window: { recurrence } });
  expect((await run(a.client.getCard(cardId))).citations).toEqual([citation]);
});

test("a result's findings are read without the fields that this release does not know", () => {
  const cards = [{ content: 'Bees cluster.', citations: [{ ...citation, ...later }], ...later }];
  expect(readFindings(JSON.stringify({ cards }))?.cards).toMatchObject([{ citations: [citation] }]);
  expect(readFindings(JSON.stringify({ cards: [{ content: 7, ...later }] }))).toBeUndefined();
});
