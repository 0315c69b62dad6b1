import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { createNode, missionReport, type SocietyClient } from '../../src/index.js';
import { DOCS_QUESTIONS } from './docs-questions.js';

const DOCS = fileURLToPath(new URL('../../docs', import.meta.url));
const AGENTS = 3;

/** Researches each question in docs/, with whatever models the cache holds. Known `misses` show as to do. */
export function testDocsQuestions(misses: readonly string[] = []): void {
  let client: SocietyClient;
  beforeAll(async () => {
    client = await createNode({ research: { agents: AGENTS, sources: { files: { path: DOCS } } } });
  });
  afterAll(() => client.close());

  for (const question of misses) test.todo(question);
  const answered = DOCS_QUESTIONS.filter(({ question }) => !misses.includes(question));

  test.each(answered.map((one) => [one.question, one] as const))('%s', async (question, { answer, says }) => {
    const { room_id: room } = await client.createRoom('docs');
    await client.waitForPeers(AGENTS, { room });
    const researchPolicy = { dualReview: false, scanContradictions: false };
    const { id } = await client.createMission({ room, goal: question, researchPolicy, maxCycles: 1 });
    await client.waitForMission(id);
    const { findings } = (await missionReport(client, id)).data;
    await client.leaveRoom(room);
    expect(findings[0]?.content, answer).toMatch(says);
  });
}
