import { rmSync, writeFileSync } from 'node:fs';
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
  rmSync(join(path, 'drones.txt'));
  expect((await cycle(4)).markdown).toContain('drones. (deleted)');
});

test('only a file that may hold text leaves the answer unknown, and the count is that of the list', async () => {
  const path = tempFolder();
  const files = { 'bees.md': CLUSTER, 'empty.txt': '', 'hive.jpg': 'x', 'Thumbs.db': 'x' };
  for (const [name, text] of Object.entries(files)) writeFileSync(join(path, name), text);
  const client = await createNode({ research: { sources: { files: { path } } } });
  onTestFinished(() => client.close());
  async function ask() {
    const goal = 'What is the capital of Peru?';
    const { id } = await client.createMission({ goal, template: 'literature_review', maxCycles: 1 });
    await client.waitForMission(id);
    return (await missionReport(client, id)).data;
  }

  expect((await ask()).answer).toEqual({ kind: 'none', gaps: [] });
  writeFileSync(join(path, 'capitals.xlsx'), 'x');
  const { answer, unread } = await ask();
  expect(unread).toHaveLength(4);
  expect(answer).toEqual({ kind: 'unknown', gaps: ['4 files could not be read in full, as listed below.'] });
});
