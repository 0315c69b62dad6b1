import { expect, onTestFinished, test } from 'vitest';
import { createNode, missionReport } from '../../src/index.js';
import { PATIENTLY } from '../support/daemon.js';
import { hasRecordings, startReplay } from '../support/replay.js';

test.skipIf(!hasRecordings())('one node with research on finishes a cycle over recorded replies', async () => {
  const replay = await startReplay();
  onTestFinished(() => replay.close());
  const client = await createNode({ research: { sources: replay.settings } });
  onTestFinished(() => client.close());

  const { id, warnings } = await client.createMission({
    goal: 'How is deep learning used in software testing?',
    template: 'literature_review_continuous',
    policy: 'semiautonomous',
    researchPolicy: {
      dualReview: true,
      scanContradictions: true,
      extractCitations: true,
      sources: ['semantic-scholar', 'arxiv'],
    },
  });
  expect(warnings).toEqual([]);
  await expect.poll(async () => (await client.getMission(id)).cycles[0]?.status, PATIENTLY).toBe('completed');

  const { status, knowledgeCards } = await client.getMission(id);
  expect([status, knowledgeCards > 0]).toEqual(['running', true]);
  const { steps } = await client.getChain(`${id}.1`);
  const judged = steps.filter(({ stage }) => stage === 'extract' || stage === 'review');
  expect(new Set(judged.map(({ assigned_to }) => assigned_to)).size).toBe(3);
  const citations = judged.flatMap(({ result }) => result?.citations ?? []);
  expect(new Set(citations.map((citation) => citation.status))).toEqual(new Set(['verified']));
  expect([...replay.servers.pubmed.requests, ...replay.servers.crossref.requests]).toEqual([]);
  expect((await missionReport(client, id)).data.findings).toHaveLength(knowledgeCards);
  expect(await client.verify(id)).toEqual({ ok: true, problems: [] });
});
