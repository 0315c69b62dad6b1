import { join } from 'node:path';
import { Level } from 'level';
import { expect, test } from 'vitest';
import { createNode } from '../../src/index.js';
import { encode } from '../../src/protocol/codec.js';
import { withChecksum } from '../../src/state/checksum.js';
import { PATIENTLY, tempFolder } from '../support/daemon.js';
import { task } from '../support/sim.js';

test('a denied step that 0.1.0 counted as done in its summary is counted as denied', async () => {
  const home = tempFolder();
  const before = await createNode({ home });
  const { chain_id } = await before.summon({ goal: 'Tell', steps: [task('ship', [], { action: 'publish' })] });
  await expect.poll(() => before.listApprovals(), PATIENTLY).toHaveLength(1);
  for (const { id } of await before.listApprovals()) await before.deny(id);
  await before.waitForChain(chain_id);
  const [{ spent, unreported, ...summary }] = await before.listChains();
  await before.close();

  const db = new Level<string, Uint8Array>(join(home, 'store'), { valueEncoding: 'view' });
  const keys = (await db.keys().all()).filter((key) => key.endsWith(`/summaries/${chain_id}`));
  expect(keys).toHaveLength(1);
  await db.put(keys[0], withChecksum(keys[0], encode({ ...summary, progress: { done: 1, total: 1 } })));
  await db.close();

  const after = await createNode({ home });
  try {
    expect((await after.searchChains({ status: 'completed' })).totals).toEqual({ incomplete: 1 });
    expect((await after.listChains())[0].progress).toEqual({ done: 0, total: 1, denied: 1 });
  } finally {
    await after.close();
  }
});
