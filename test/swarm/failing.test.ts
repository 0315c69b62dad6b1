import { expect, test } from 'vitest';
import { swarmLines } from '../../src/cli/terminal/swarm-view.js';
import { lab, outcomes, stepOf, task } from '../support/sim.js';

const broken = () => Promise.reject(new Error('claud: command not found'));
const many = (count: number, more = {}) => Array.from({ length: count }, (_, n) => task(`s${n}`, [], more));

/** A leader, a worker whose handler the test can replace, and a healthy worker that takes `stepMs` over each step. */
async function twoWorkers(stepMs: number) {
  const room = await lab({ a: {}, bad: {}, good: {} });
  const { a, bad, good, run, world } = room;
  const handler = { current: broken };
  bad.client.work(() => handler.current());
  good.client.work(() => good.delay(stepMs).then(() => 'done'));
  await world.advance(100);
  const status = () => run(a.client.getSwarmStatus());
  return { ...room, handler, status, ofBad: async () => (await status()).agents.find(({ did }) => did === bad.did) };
}

test('a retry waits for a busy, healthy worker, and the swarm shows the other as failing', async () => {
  const { summon, when, ended, status, ofBad } = await twoWorkers(9_000);
  const id = await summon(many(2));
  const { steps } = await when(id, ({ steps }) => steps.some(({ waiting }) => waiting?.reason === 'no_healthy_agent'));
  expect(steps.find(({ waiting }) => waiting).waiting.detail).toMatch(/^Waits for .* because .* keeps failing\.$/);
  expect(await ofBad()).toMatchObject({ health: 'failing', failing: { failures: 2 } });
  expect(swarmLines(await status()).join('\n')).toMatch(
    /bad .* failing .* its last 2 attempts failed[\s\S]*2 healthy, 1 failing/,
  );
  expect((await ended(id)).status).toBe('completed');
});

test.each([1, 2, 5])(
  'with %i retries, a wide chain survives a broken worker, which is seldom tried',
  async (max_retries) => {
    const { summon, ended, bad } = await twoWorkers(9_000);
    const chain = await ended(await summon(many(30, { max_retries, retry_delay_ms: 0 })));
    expect(chain.status).toBe('completed');
    expect(chain.steps.flatMap(({ history }) => history).filter(({ agent }) => agent === bad.did).length).toBeLessThan(
      12,
    );
  },
);

test('a failing worker gets no step that cannot be retried', async () => {
  const { summon, ended } = await twoWorkers(9_000);
  await ended(await summon(many(2)));
  expect((await ended(await summon(many(10, { max_retries: 0 })))).status).toBe('completed');
});

test.each([1, 3])('a step that fails on all of %i workers fails in its usual time', async (count) => {
  const { world, summon, ended } = await lab({ a: {}, b: {}, c: {} });
  for (const { client } of world.hosts.slice(0, count)) client.work(broken);
  for (let chains = 0; chains < 3; chains++) {
    const chain = await ended(await summon([task('t')]));
    expect(outcomes(chain, 't')).toEqual(['failed', 'failed', 'failed']);
    expect(chain.ended_at - chain.created_at).toBeLessThan(5_000);
  }
});

test('a step goes back to a failing worker when the healthy one leaves', async () => {
  const { good, summon, when, ended } = await twoWorkers(600_000);
  await summon([task('other')]).then((id) => when(id, (chain) => stepOf(chain, 'other').assigned_to === good.did));
  const id = await summon([task('t')]);
  await when(id, (chain) => stepOf(chain, 't').waiting?.reason === 'no_healthy_agent');
  good.crash();
  expect((await ended(id)).status).toBe('failed');
});

test('a mended worker is tried again after its backoff, and is then healthy', async () => {
  const { handler, world, summon, ofBad } = await twoWorkers(9_000);
  await summon(many(30));
  await world.advance(5_000);
  expect((await ofBad()).health).toBe('failing');
  handler.current = async () => 'done';
  await world.advance(30_000);
  expect((await ofBad()).health).toBe('healthy');
});

test('a restart clears the record at once', async () => {
  const { bad, world, summon, ofBad } = await twoWorkers(9_000);
  await summon(many(30));
  await world.advance(5_000);
  await bad.restart();
  await world.advance(2_000);
  expect((await ofBad()).health).toBe('healthy');
});
