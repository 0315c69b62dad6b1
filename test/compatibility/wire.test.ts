/** Releases share rooms: this one writes what earlier ones wrote, and passes over what later ones add. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { vectors } from '../../scripts/compatibility/release-vectors.js';
import { intentSchema } from '../../src/protocol/intents.js';
import { ANSWERS, beatSchema, envelopeSchema } from '../../src/protocol/messages.js';
import { AGENT_TABLES } from '../../src/rules/agent/state.js';
import { CHAIN_TABLES } from '../../src/rules/chain/records.js';
import { ownCardId } from '../../src/rules/knowledge/cards.js';
import { readFindings } from '../../src/rules/knowledge/findings.js';
import { MISSION_TABLES } from '../../src/rules/mission/records.js';
import { CHAIN_HEADER, updateOf, withMallory } from '../support/mallory.js';
import { RELEASES } from './releases.js';

const later = { added_later: true };
const citation = { id: 'doi:10.1000/1' };

test.each(RELEASES)('the same inputs give the bytes that they gave in $version', ({ folder }) => {
  expect(vectors()).toMatchObject(JSON.parse(readFileSync(join(folder, 'vectors.json'), 'utf8')));
});

test('the protocol page names every table, field and value that travels', () => {
  const page = readFileSync(new URL('../../docs/protocol.md', import.meta.url), 'utf8');
  const named = new Set(page.match(/`[^`\n]+`/g).flatMap((code) => code.match(/\w+/g) ?? []));
  // The page leaves a mission's settings to the one on missions.
  const settings = ['policy', 'cadence', 'budget', 'research', 'recurrence', 'on_max_retries'];
  const namesIn = ({ properties = {}, items, anyOf = [], oneOf = [], enum: values = [], const: only }) => [
    ...[...values, only].filter((value) => typeof value === 'string'),
    ...[items || [], anyOf, oneOf].flat().flatMap(namesIn),
    ...Object.entries(properties).flatMap(([name, field]) => [
      name,
      ...(settings.includes(name) ? [] : namesIn(field)),
    ]),
  ];
  const all = [
    { intent: intentSchema, beat: beatSchema, message: envelopeSchema },
    ANSWERS,
    CHAIN_TABLES,
    MISSION_TABLES,
    AGENT_TABLES,
  ];
  const names = all.flatMap((shape) => namesIn(z.toJSONSchema(z.object(shape), { unrepresentable: 'any' })));
  expect(names).toContain('handed_back');
  expect(names.filter((name) => !named.has(name))).toEqual([]);
});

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
