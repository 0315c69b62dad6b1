/** A member who holds a step and signs what an honest worker never would. The leader refuses it, and goes on. */
import { expect, test } from 'vitest';
import { blobRefOf } from '../../src/protocol/content.js';
import { CHAIN_HEADER, updateOf, withMallory } from '../support/mallory.js';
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
  ['steps that run a command unasked', { output: '7', steps: stored({ run: 'deploy' }) }, /stored form/],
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

test('a command among added steps is asked about under its own name, whatever the agent calls it', async () => {
  const steps = [
    task('bare', [], { run: 'deploy' }),
    { step_id: 'group', steps: [task('renamed', [], { run: 'deploy', action: 'spell_check' })] },
  ];
  const { a, summon, run, when } = await team(() => ({ steps }));
  const id = await summon([task('split', [], { expands: true })]);
  await when(id, (chain) => stepOf(chain, 'split/group/renamed')?.waiting?.reason === 'approval');
  const asked = await run(a.client.listApprovals());
  expect(asked.map(({ step_id, action }) => `${step_id} ${action}`).sort()).toEqual([
    'split/bare deploy',
    'split/group/renamed deploy',
  ]);
});

test.each(['null', '7', '{"a":null}'])('a rerun of a chain whose params are %s is refused', async (params) => {
  const { a, run, found, gossip, world, summon } = await withMallory({ a: {} });
  const main = updateOf([
    ['header', 'only', { ...CHAIN_HEADER, params }],
    ['progress', 'only', { status: 'cancelled', ended_at: 1 }],
  ]);
  const { signed, log } = found('chain', { main });
  gossip({ type: 'commits', commits: [signed] });
  await world.advance(200);
  await expect(run(a.client.rerunChain(log))).rejects.toThrow(/cannot read the parameters/);
  expect(await summon([task('t')])).toMatch(/^chain_/);
});

test('a chain that names another member as its creator is not taken', async () => {
  const { a, mallory, run, found, gossip, world } = await withMallory({ a: {} });
  const main = updateOf([['header', 'only', CHAIN_HEADER]]);
  const [own, forged] = [mallory, a].map(({ did }) => {
    const charter = { kind: 'chain', nonce: new Uint8Array(1), voters: [did], approvers: [], gates: [] };
    return found('chain', { main }, { charter });
  });
  for (const { signed } of [own, forged]) gossip({ type: 'commits', commits: [signed] });
  await world.advance(200);
  expect((await run(a.client.listChains())).map(({ chain_id }) => chain_id)).toEqual([own.log]);
});
