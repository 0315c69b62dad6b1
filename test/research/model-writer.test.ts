import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { MockLanguageModelV3 } from 'ai/test';
import { expect, onTestFinished, test } from 'vitest';
import { createNode, missionReport } from '../../src/index.js';
import { TRIAL } from '../../src/research/meaning/model-judge.js';

const UP = 'Coffee increases blood pressure in adults.';
const FLAT = 'Coffee does not increase blood pressure in adults.';
const LIE = 'coffee kills every adult within a single week';
const up = { content: 'Readings rise.', citations: [{ id: 'file:a.md', quote: UP }] };
const flat = { content: 'Readings stay flat.', citations: [{ id: 'file:b.md', quote: FLAT }] };

const INVENTED = {
  cards: [
    { ...up, title: `They said "${LIE}"` },
    { ...flat, content: `They wrote:\n> ${LIE}` },
  ],
  hypotheses: [{ id: 'h1', evidence: ['Smith (2021) proved it.'] }, { statement: `Jones wrote "${LIE}"` }],
};
const HONEST = { cards: [up, flat], frontier: ['Read doi:10.9999/fake', 'decaf'] };

test('a model writes for the agents, and nothing that it invents reaches the report', async () => {
  const path = mkdtempSync(join(tmpdir(), 'writer-'));
  onTestFinished(() => rmSync(path, { recursive: true }));
  writeFileSync(join(path, 'a.md'), UP);
  writeFileSync(join(path, 'b.md'), FLAT);
  const asked: string[] = [];
  const answerTo = (prompt: string): string => {
    const easy = TRIAL.find(({ passage }) => prompt.includes(passage));
    if (easy) return String(easy.stance === 'for');
    if (prompt.includes('Going by the passage'))
      return prompt.includes('Readings') ? 'False. See doi:10.9999/fake' : 'unknown';
    if (prompt.includes('A program has found')) return '{"decision": "approve", "feedback": "As in doi:10.9999/fake"}';
    return JSON.stringify(asked.push(prompt) === 1 ? INVENTED : HONEST);
  };
  const model = new MockLanguageModelV3({
    doGenerate: async ({ prompt }) => ({
      content: [{ type: 'text', text: answerTo(JSON.stringify(prompt)) }],
      finishReason: { unified: 'stop', raw: 'stop' },
      usage: {
        inputTokens: { total: 1, noCache: 1, cacheRead: 0, cacheWrite: 0 },
        outputTokens: { total: 1, text: 1, reasoning: 0 },
      },
      warnings: [],
    }),
  });
  const client = await createNode({ model, research: { sources: { files: { path } } } });
  onTestFinished(() => client.close());

  const { id } = await client.createMission({
    goal: 'Does coffee raise blood pressure?',
    hypotheses: ['Coffee increases blood pressure'],
    researchPolicy: { sources: ['files'] },
    maxCycles: 1,
  });
  await client.waitForMission(id);

  expect(asked[1]?.match(/in no source that it cites/g)).toHaveLength(3);
  expect(asked[1]).toContain('Evidence 1 of hypothesis h1 cites nothing');
  const { markdown, data } = await missionReport(client, id);
  expect([data.findings.length, data.contradictions.length]).toEqual([2, 1]);
  expect(markdown).toContain('- decaf');
  expect(markdown).not.toMatch(/fake|kills|Smith/);
});
