/** A real language model as `--model`. It is far too small to do good work, so these tests ask only that the work is sound. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { createNode, missionReport, modelAgent } from '../../src/index.js';
import { attempt } from '../models/server.js';
import { folderOf } from '../research/sources-support.js';
import { CONTEXT_TOKENS, reasonToSkip, startLlama } from './support/llama.js';

const reason = reasonToSkip();
if (reason) console.warn(`Skipping the tests with an instruction model: ${reason}.`);

const modelSettings = { maxOutputTokens: 200 };
const goal = 'Write two sentences about kelp forests';

describe.skipIf(reason)('an instruction model under llama.cpp', { timeout: 900_000 }, () => {
  let llama: Awaited<ReturnType<typeof startLlama>>;
  beforeAll(async () => {
    llama = await startLlama();
  });
  afterAll(() => llama?.stop());

  async function startNode(options: Parameters<typeof createNode>[0] = {}) {
    const node = await createNode({ model: llama.model, modelSettings, trust: [], ...options });
    onTestFinished(() => node.close());
    return node;
  }

  test('does a chain whose steps have output schemas', async () => {
    const node = await startNode();
    node.work(modelAgent({ model: llama.model, ...modelSettings }));
    const withText = (name: string) => ({
      type: 'object',
      properties: { [name]: { type: 'string' } },
      required: [name],
    });
    const { chain_id } = await node.summon({
      goal,
      steps: [
        { step_id: 'draft', description: 'Write the two sentences.', output: withText('sentences') },
        {
          step_id: 'colour',
          description: 'Name the colour of kelp.',
          depends_on: ['draft'],
          output: withText('colour'),
        },
      ],
    });
    const { status, steps } = await node.waitForChain(chain_id);
    expect(status, JSON.stringify(steps.map(({ history }) => history))).toBe('completed');
    expect(steps).toMatchObject([
      { result: { output: { sentences: expect.any(String) }, tokens: expect.any(Number) } },
      { result: { output: { colour: expect.any(String) } } },
    ]);
  });

  test('plans a goal', async () => {
    const node = await startNode();
    const { steps } = await node.getChain((await node.summon({ goal })).chain_id);
    expect(steps.map(({ description }) => description).join(' ')).toMatch(/kelp/i);
  });

  test('writes for a research cycle, whose every quotation is in its file', async () => {
    const path = folderOf({
      'waves.md': '# Waves\n\nKelp forests reduced the height of waves by a third at the shore.\n',
    });
    const node = await startNode({ research: { sources: { files: { path } }, judge: llama.model } });
    const { id } = await node.createMission({
      goal: 'Do kelp forests reduce waves?',
      hypotheses: ['Kelp forests reduce the height of waves'],
      researchPolicy: { sources: ['files'], dualReview: false },
      maxCycles: 1,
    });
    const { cycles } = await node.waitForMission(id);
    const { data, markdown } = await missionReport(node, id);
    expect(cycles[0]?.status, markdown).toBe('completed');
    expect(data.findings[0]?.citations[0]?.quote).toContain('by a third');
    for (const { citations } of data.findings) {
      const [{ reference, status, quote }] = citations as [(typeof citations)[0]];
      const file = data.references[reference - 1]?.id.replace('file:', '') as string;
      expect(status).toBe('verified');
      expect(readFileSync(join(path, file), 'utf8')).toContain(quote);
    }
  });

  test('says what to do about a prompt that is longer than its context', async () => {
    expect(await attempt({ model: llama.model }, { goal: 'kelp, '.repeat(CONTEXT_TOKENS) })).toMatchObject({
      status: 'failed',
      memo: expect.stringContaining('--max-input-chars'),
    });
  });
});
