import { expect, test } from 'vitest';
import { STEP_KINDS } from '../src/rules/chain/plan.js';
import { TEMPLATES } from '../src/rules/chain/templates.js';
import { World } from './sim/world.js';

const EDITED = { artifacts: [{ artifact_type: 'diff', content: '--- a/a\n+++ b/a\n@@ -1 +1 @@\n-old\n+new\n' }] };

test('the templates use every kind of step, and ask for no capability or approval', () => {
  const steps = TEMPLATES.flatMap((template) => template.steps);
  expect(new Set(steps.map(({ kind }) => kind))).toEqual(new Set(STEP_KINDS));
  expect(steps.filter(({ requirements, action }) => requirements ?? action)).toEqual([]);
});

test.each(TEMPLATES)('$name finishes on three plain agents, with no warning', async ({ name, steps }) => {
  const world = new World({ seed: name });
  const { client } = await world.start('a');
  await world.start('b');
  await world.start('c');
  for (const host of world.hosts)
    host.client.work(({ kind, edits }) => (kind === 'review' ? { decision: 'approve' } : edits ? EDITED : 'done'));
  await world.run(client.waitForPeers(2));

  const { chain_id, warnings } = await world.run(client.summon({ goal: 'Try the template', template: name }));
  const chain = await world.run(client.waitForChain(chain_id));
  expect(warnings).toEqual([]);
  expect(chain.steps.map(({ status, attempts }) => [status, attempts])).toEqual(steps.map(() => ['completed', 1]));
  expect(await world.run(client.verify(chain_id))).toEqual({ ok: true, problems: [] });
});
