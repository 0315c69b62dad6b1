import { describe, expect, test } from 'vitest';
import { agreeable, lab, stepOf, task } from '../support/sim.js';

const sequence = (length: number) => Array.from({ length }, (_, n) => task(`s${n}`, n > 0 ? [`s${n - 1}`] : []));
const DETECTED = { isDetected: true };

async function room(names = 'abc') {
  const made = await lab(Object.fromEntries([...names].map((name) => [name, {}])));
  const complete = async (host, ...steps: string[]) => {
    for (const step of steps) {
      await made.run(host.client.claimStep(step));
      await made.run(host.client.submitStep(step, { memo: `${step} by ${host.name}` }));
    }
    await made.world.advance(1_000);
  };
  return { ...made, complete };
}

const memos = (chain) => chain.steps.map(({ result }) => result?.memo);

describe('Kept: a restore that is detected', () => {
  test('holds its chains, across restarts, until a member has returned the later work', async () => {
    const { a, b, world, run, summon, get, ended, complete } = await room('ab');
    const id = await summon(sequence(3));
    const backup = a.backup();
    await complete(b, 's0', 's1');
    a.restore(backup, DETECTED);
    world.partition([a], [b]);
    for (let start = 0; start < 2; start++) {
      await a.restart();
      a.client.work(() => 'again');
      await world.advance(60_000);
      expect(stepOf(await get(id), 's0')).toMatchObject({ attempts: 0, waiting: { reason: 'recovering' } });
    }
    await expect(run(a.client.cancelChain(id))).rejects.toThrow(/recover --alone/);

    world.heal();
    expect(memos(await ended(id))).toEqual(['s0 by b', 's1 by b', 'again']);
    expect((await run(a.client.getStatus())).problems).toEqual([]);
  });

  test('does not hold new chains or cards, and recover lets the old chains go on alone', async () => {
    const { a, b, run, summon, when, ended } = await room('ab');
    const old = await summon([task('old')]);
    b.crash();
    a.restore(a.backup(), DETECTED);
    await a.restart();
    const fresh = await summon([task('fresh')]);
    await run(a.client.addCard({ type: 'finding', title: 'Kelp', content: 'It grows fast.' }));
    await a.restart();
    a.client.work(agreeable);
    await ended(fresh);
    await when(old, ({ steps }) => steps[0].waiting?.reason === 'recovering');

    expect(await run(a.client.recover({ alone: true }))).toEqual({ recovered: [old] });
    expect((await ended(old)).status).toBe('completed');
  });

  test('holds nothing in a room that never had another member', async () => {
    const { a, summon, ended } = await room('a');
    const id = await summon([task('t')]);
    a.restore(a.backup(), DETECTED);
    await a.restart();
    a.client.work(agreeable);
    expect((await ended(id)).status).toBe('completed');
  });

  test('keeps a voter from electing one that lacks what it had acknowledged', async () => {
    const { a, b, c, world, summon, get, ended, complete } = await room();
    const id = await summon(sequence(2), { deputies: [b.did, c.did] });
    await world.advance(1_000);
    const backup = b.backup();
    const rejoin = world.partition([c], [a, b]);
    await complete(a, 's0');
    a.crash();
    b.restore(backup, DETECTED);
    rejoin();
    await b.restart();
    c.client.work(() => 'again');
    await world.advance(60_000);
    expect(await get(id, c)).toMatchObject({ leader: a.did, steps: [{ attempts: 0 }, {}] });
    expect(stepOf(await get(id, b), 's0').waiting.reason).toBe('recovering');

    await a.restart();
    expect(memos(await ended(id, c))).toEqual(['s0 by a', 'again']);
  });

  test('keeps a leader from overwriting a commit that only a deputy still has', async () => {
    const { a, b, c, world, run, summon, ended } = await room();
    const id = await summon(sequence(2), { deputies: [b.did, c.did] });
    await run(a.client.claimStep('s0'));
    await world.advance(1_000);
    const backup = a.backup();
    world.partition([c], [a, b]);
    await run(a.client.submitStep('s0', { memo: 'acknowledged' }));
    a.restore(backup, DETECTED);
    world.heal();
    await a.restart();
    a.client.work(() => 'again');
    expect(memos(await ended(id))).toEqual(['acknowledged', 'again']);
  });
});
