import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { createNode, missionReport, type NodeOptions, type SocietyClient } from '../../src/index.js';
import { PATIENTLY, tempFolder } from '../support/daemon.js';

async function node(options: NodeOptions): Promise<SocietyClient> {
  const client = await createNode(options);
  onTestFinished(() => client.close());
  return client;
}

function withFolder(agents = 3): NodeOptions {
  const path = tempFolder();
  writeFileSync(
    join(path, 'bees.md'),
    '# Bees\n\nHoney bees keep their hive warm in winter by shivering in a cluster.\n',
  );
  return { research: { agents, sources: { files: { path } } } };
}

const ABOUT_BEES = {
  goal: 'How do bees keep warm in winter?',
  researchPolicy: { sources: ['files' as const] },
  maxCycles: 1,
};
const didsIn = async (client: SocietyClient, room?: string): Promise<string[]> =>
  (await client.getPeers(room)).map(({ did }) => did).sort();

test('the agents follow their node into and out of rooms, and are the same agents after a restart', async () => {
  const options = { home: tempFolder(), research: { agents: 2 } };
  const first = await node(options);
  const agents = await didsIn(first);
  expect(agents).toHaveLength(2);
  expect((await first.getPeers())[0]).toMatchObject({ capabilities: ['research', 'research:agent'], concurrency: 1 });

  const kept = await first.createRoom('kept');
  expect(await didsIn(first, 'kept')).toEqual(agents);
  const other = await node({ peers: first.addresses, rooms: ['brief', kept.invite] });
  await first.joinRoom('brief');
  await expect.poll(() => didsIn(other, 'brief'), PATIENTLY).toEqual([...agents, first.did].sort());
  await first.leaveRoom('brief');
  await other.close();
  await first.close();

  // Left while the agents were not running.
  const alone = await node({ home: options.home });
  await alone.leaveRoom('kept');
  const later = await alone.createRoom('later');
  await alone.close();

  const again = await node(options);
  expect(await didsIn(again)).toEqual(agents);
  expect(await didsIn(again, later.room_id)).toEqual(agents);
  expect((await again.listRooms()).map(({ name }) => name).sort()).toEqual(['later', 'private']);
});

test('they work for a trusted leader that only their node can reach, and for no other', async () => {
  const leader = await node(withFolder(0));
  const { invite } = await leader.getInvite();
  const host = await node({ ...withFolder(), listen: [], rooms: [invite], trust: [leader.did] });
  const stranger = await node({ rooms: [invite] });
  await Promise.all([leader.waitForPeers(5), stranger.waitForPeers(5)]);

  const refused = await stranger.createMission(ABOUT_BEES);
  expect(refused.warnings.map(({ code }) => code)).toContain('missing_capability');
  const { id, warnings } = await leader.createMission(ABOUT_BEES);
  expect(warnings).toEqual([]);
  expect(await host.waitForMission(id)).toMatchObject({ status: 'completed', knowledgeCards: 1 });
  expect((await missionReport(host, id)).markdown).toContain('shivering in a cluster');
  expect((await stranger.getMission(refused.id)).spent.steps).toBe(0);
});

test('a mission in a room that it joins finds them there, and an open room with a folder is warned of', async () => {
  const client = await node({ ...withFolder(), maxStepsPerDay: 3 });
  const notices: string[] = [];
  client.on('notice', ({ message }) => notices.push(message));
  const { id, warnings } = await client.createMission({ ...ABOUT_BEES, room: 'commons' });
  expect(warnings.map(({ code }) => code)).toEqual(['joined_open_room']);
  expect(notices.filter((message) => message.includes('quote your documents'))).toHaveLength(1);

  await expect.poll(() => notices.filter((message) => message.includes('limit of 1 step')), PATIENTLY).toHaveLength(3);
  expect((await client.getMission(id)).spent.steps).toBe(3);
});

test.each<[NodeOptions, string]>([
  [{ research: true, model: 'http://127.0.0.1:9/v1#unused', rooms: ['commons'] }, 'is an open room'],
  [{ research: { agents: -1 } }, 'research.agents'],
  [{ research: { sources: { arxiv: { baseUrl: 'ftp://127.0.0.1' } } } }, 'research.sources.arxiv.baseUrl'],
])('%j is refused', async (options, fault) => {
  await expect(createNode(options)).rejects.toThrow(fault);
});
