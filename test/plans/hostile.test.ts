/** A member who holds a step and signs what an honest worker never would. The leader refuses it, and goes on. */
import { expect, test } from 'vitest';
import { blobRefOf } from '../../src/protocol/content.js';
import { withMallory } from '../support/mallory.js';
import { stepOf, task } from '../support/sim.js';
import { team } from './support.js';

const stored = (fields: object) =>
  JSON.stringify([{ step_id: 'x', description: 'd', kind: 'task', depends_on: [], ...fields }]);

test.each([
  ['no output', {}, /no "output"/],
  ['an output that does not fit', { output: '"seven"' }, /does not fit/],
  ['an output that is not JSON', { output: '{' }, /not JSON/],
  ['an output nested too deeply', { output: `${'['.repeat(900)}${']'.repeat(900)}` }, /nested too deeply/],
  ['steps that are no plan', { output: '7', steps: '[7]' }, /cannot be read/],
  ['steps in a cycle', { output: '7', steps: stored({ depends_on: ['x'] }) }, /cycle/],
  ['steps that read another step', { output: '7', steps: stored({ when: 'steps.t.output' }) }, /no step "t"/],
  ['steps that name a file', { output: '7', steps: stored({ uses: '/etc/passwd' }) }, /uses/],
  ['steps that need filling in', { output: '7', steps: stored({ kind: undefined }) }, /stored form/],
  [
    'a list of files too long to be an output',
    { output: { ...blobRefOf(new Uint8Array()), size: 5 << 20 } },
    /cannot read/,
  ],
])('a result with %s is refused', async (_, fields, message) => {
  const { summon, get, gossip, sign, act, world, received, overheard, warnings } = await withMallory({ a: {} });
  const id = await summon([task('t', [], { output: { type: 'integer' }, expands: true })]);
  const send = (intent: object) => {
    gossip({ type: 'acts', acts: [sign('act', act(id, intent))] });
    return world.advance(200);
  };
  await send({ type: 'claim', capabilities: [], boot: 'b', standing: false, step: 't' });
  await send({ type: 'submit', step: 't', grant: 1, status: 'completed', memo: '', artifacts: [], ...fields });

  expect(stepOf(await get(id), 't').status).toBe('claimed');
  const refusals = [...received, ...overheard].filter(({ type }) => type === 'refusals');
  expect(refusals.flatMap(({ refusals }) => refusals.map(({ body }) => Buffer.from(body).toString())).join()).toMatch(
    message,
  );
  expect(warnings).toEqual([]);
});

test('added steps whose schemas each keep to their limit are refused together', async () => {
  const steps = Array.from({ length: 100 }, (_, at) => task(`s${at}`, [], { output: { pattern: `^[a-z]{900}${at}` } }));
  const chain = await (await team(() => ({ steps }))).finish([task('split', [], { expands: true, max_retries: 0 })]);
  expect(chain.reason).toMatch(/too much work to check/);
});
