import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { createNode, missionReport } from '../../src/index.js';
import { PATIENTLY, tempFolder } from '../support/daemon.js';

const CLUSTER = 'Honey bees keep warm in winter by shivering in a cluster.';
const HONEY = 'Bees eat stored honey to keep warm through the winter.';
const DRONES = 'To keep warm in winter, bees expel their drones.';

test('over a folder, only a document that is added or edited gives anything new', async () => {
  const path = tempFolder();
  const write = (name: string, text: string) => writeFileSync(join(path, name), text);
  write('bees.md', `# Hives\n\n${CLUSTER}\n`);
  write('empty.txt', '');
  const client = await createNode({ research: { sources: { files: { path } } } });
  onTestFinished(() => client.close());
  const { id } = await client.createMission({
    goal: 'How do bees keep warm in winter?',
    template: 'literature_review_continuous',
    policy: 'advisory',
    cadence: { intervalMs: 1_000 },
  });

  // Each step waits for approval, so a cycle sees the folder only once the test has changed it.
  async function cycle(number: number) {
    await expect
      .poll(async () => {
        const asked = (await client.listApprovals()).filter(({ chain_id }) => chain_id === `${id}.${number}`);
        for (const approval of asked) await client.approve(approval.id);
        return (await client.getMission(id)).cycles[number - 1]?.status;
      }, PATIENTLY)
      .toBe('completed');
    const { data, markdown } = await missionReport(client, id, { cycle: number });
    return { markdown, fresh: data.findings.flatMap(({ isNew, content }) => (isNew ? content : [])).sort() };
  }

  expect(await cycle(1)).toEqual({
    fresh: [CLUSTER],
    markdown: expect.stringContaining('file:empty.txt: it is empty'),
  });
  expect(await cycle(2)).toEqual({ fresh: [], markdown: expect.stringContaining('no new records') });
  write('bees.md', `# Hives\n\n${CLUSTER}\n\n${HONEY}\n`);
  write('drones.txt', DRONES);
  const third = await cycle(3);
  expect(third.fresh).toEqual([HONEY, DRONES]);
  expect(third.markdown).toContain('- Edited: Hives (file:bees.md)');
  expect(third.markdown).toContain('- New: drones (file:drones.txt)');
});
