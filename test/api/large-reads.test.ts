import { createHash } from 'node:crypto';
import { expect, test } from 'vitest';
import { cli, startDaemon } from '../support/daemon.js';
import { startAssistant } from './mcp-client.js';

const MEMO = 'm'.repeat(60 * 1024 * 1024);
const digest = (text: string) => createHash('sha256').update(text).digest('hex');

test('a chain with nine memos of 60 MiB shows, is steered and is read piece by piece', async () => {
  const { client, home } = await startDaemon();
  const large = Array.from({ length: 9 }, (_, at) => `large${at}`);
  const { chain_id } = await client.summon({
    goal: 'g',
    steps: [
      ...[...large, 'small'].map((step_id) => ({ step_id, description: 'd' })),
      { step_id: 'gated', description: 'd', depends_on: large, action: 'publish' },
    ],
  });
  for (const step_id of [...large, 'small']) {
    await client.claimStep(step_id);
    await client.submitStep(step_id, { memo: step_id === 'small' ? 'Short.' : MEMO });
  }
  const omitted = { memo: '', omitted_memo: { size: MEMO.length, cid: expect.any(String) } };
  const tooLarge = { code: 'too_large', message: expect.stringContaining('maxMemoBytes') };

  await expect(client.getChain(chain_id)).rejects.toMatchObject(tooLarge);
  await expect(client.waitForChain(chain_id, { timeoutMs: 1 })).rejects.toMatchObject({ code: 'timeout' });
  const [approval] = await client.listApprovals();
  expect(approval?.inputs).toMatchObject(large.map(() => omitted));
  expect((await cli(home, 'approvals', approval?.id ?? '')).stdout).toContain('a memo of 60 MiB');
  expect((await client.cancelChain(chain_id)).steps[0]?.result).toMatchObject(omitted);
  await expect(client.waitForChain(chain_id)).rejects.toMatchObject(tooLarge);

  const { steps } = await client.waitForChain(chain_id, { maxMemoBytes: 6 });
  expect([steps[0]?.result, steps[9]?.result]).toEqual([
    { ...omitted, artifacts: [] },
    { memo: 'Short.', artifacts: [] },
  ]);
  expect((await client.getChain(chain_id, { maxMemoBytes: 5 })).steps[9]?.result?.omitted_memo).toEqual({ size: 6 });

  expect(await cli(home, 'chain', 'show', chain_id)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('large8'),
  });
  const asJson = await cli(home, 'chain', 'show', chain_id, '--json');
  expect(JSON.parse(asJson.stdout).steps).toEqual(steps);
  expect(asJson.stderr).toContain('--step');
  const one = await cli(home, 'chain', 'show', chain_id, '--step', 'large3', '--json');
  expect(digest(JSON.parse(one.stdout).result.memo)).toBe(digest(MEMO));
  expect((await (await startAssistant('2.x', home, [])).call('get_chain', { chain_id })).steps).toEqual(steps);
}, 180_000);
