import { afterEach, beforeEach, expect, test } from 'vitest';
import { createNode, type SocietyClient } from '../../src/index.js';
import { task } from '../support/sim.js';

let leader: SocietyClient;
let worker: SocietyClient;

beforeEach(async () => {
  leader = await createNode({ rooms: ['lab'] });
  worker = await createNode({ rooms: ['lab'], peers: leader.addresses });
  await worker.waitForPeers(1);
});
afterEach(() => Promise.all([leader.close(), worker.close()]));

test('1,000 results of 16 KB reach one join', async () => {
  const ids = Array.from({ length: 1_000 }, (_, n) => `part${n}`);
  const memoOf = (id: string) => id.padEnd(16 * 1024, '.');
  worker.work(
    ({ step_id, inputs }) =>
      step_id === 'join'
        ? String(inputs.filter((input) => input.memo === memoOf(input.step_id)).length)
        : memoOf(step_id),
    { concurrency: 32 },
  );
  const { chain_id } = await leader.summon({ goal: 'g', steps: [...ids.map((id) => task(id)), task('join', ids)] });
  expect((await leader.waitForChain(chain_id)).steps.at(-1)?.result?.memo).toBe('1000');
});

test('a 20 MB result arrives whole, and one over the limit is refused while its step stays held', async () => {
  const { chain_id } = await leader.summon({ goal: 'g', steps: [task('big'), task('use', ['big'])] });
  await worker.claimStep('big');
  const refusal = { code: 'too_large', message: expect.stringContaining('64 MiB') };
  const tooMuch = 'x'.repeat(64 * 1024 * 1024 + 1);
  await expect(worker.submitStep('big', { memo: tooMuch })).rejects.toMatchObject(refusal);
  await expect(
    worker.submitStep('big', { artifacts: [{ artifact_type: 'data', content: tooMuch }] }),
  ).rejects.toMatchObject(refusal);

  const memo = '\uFEFFé'.repeat(4_000_000);
  const content = 'a'.repeat(20_000_000);
  expect(await worker.submitStep('big', { memo, artifacts: [{ artifact_type: 'data', content }] })).toEqual({
    state: 'accepted',
  });
  const third = await createNode({ rooms: ['lab'], peers: leader.addresses });
  third.work(({ inputs: [input] }) => String(input.memo === memo && input.artifacts[0].content === content));
  const chain = await third.waitForChain(chain_id).finally(() => third.close());
  expect(chain.steps[1].result?.memo).toBe('true');
  expect(await leader.verify(chain_id)).toEqual({ ok: true, problems: [] });
});
