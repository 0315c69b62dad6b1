/** The same answers through a real command and through a model's server, on a running node. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { execHandler } from '../../src/agents/exec.js';
import { modelAgent } from '../../src/index.js';
import { serveModel, startNode } from '../models/server.js';
import { tempFolder } from '../support/daemon.js';
import { block, mark } from './support.js';

const APPROVAL = block({ decision: 'approve' });
const MANUAL = `# Jobs\n\nSome servers send \`</think>\`.\n\n${block({ status: 'completed' })}\n\nThen fetch the output.`;

const AGENTS = {
  async command(answer: string) {
    const cwd = tempFolder();
    writeFileSync(join(cwd, 'answer'), answer);
    return execHandler({ command: 'cat answer', cwd, stepsFolder: join(cwd, 'steps') });
  },
  model: async (answer: string) => modelAgent({ model: (await serveModel([answer])).model }),
};

describe.each(Object.entries(AGENTS))('a %s', (_name, agentSaying) => {
  /** Runs a step and its review. The agent answers the one of `kind`, and the other goes well. */
  async function chainWith(kind: 'task' | 'review', answer: string) {
    const [node, agent] = [await startNode(), await agentSaying(answer)];
    node.work((step, context) => {
      if (step.kind === kind) return agent(step, context);
      return step.kind === 'review' ? { decision: 'approve' } : 'The work.';
    });
    const { chain_id } = await node.summon({
      goal: 'g',
      allow_self_review: true,
      steps: [
        { step_id: 'work', description: 'Do it', max_retries: 0 },
        { step_id: 'check', kind: 'review', description: 'Check it', depends_on: ['work'], max_retries: 0 },
      ],
    });
    return node.waitForChain(chain_id);
  }

  test.each([
    ['21: drafts an approval and rejects in prose', 'review', `<think>${APPROVAL}</think>I reject it.`, /no verdict/],
    ['21: does so with only the closing tag', 'review', `${APPROVAL}\n</think>\nI reject it.`, /no verdict/],
    ['22: thinks and fails', 'task', '<think>Hmm.</think>\n{"status": "failed", "memo": "It is down."}', /It is down/],
    ['23: fails on two lines', 'task', '{"status": "failed", "memo": "It is\ndown."}', /It is\sdown/],
    ['23: fails with an error', 'task', '{"status": "failed", "error": "It is down."}', /It is down/],
    [
      '28: gives an artifact an unknown field',
      'task',
      block({ status: 'completed', artifacts: [{ artifact_type: 'report', content: 'x', filename: 'a' }] }),
      /unknown field "filename"/,
    ],
  ] as const)('fails the attempt if it (%s)', async (_what, kind, answer, why) => {
    expect(await chainWith(kind, answer)).toMatchObject({ status: 'failed', reason: expect.stringMatching(why) });
  });

  test.each([MANUAL, `<think>Hmm.</think>\n${MANUAL}\n${mark({ status: 'completed' })}`])(
    '24: delivers a manual whole',
    async (answer) => {
      const { steps } = await chainWith('task', answer);
      expect(steps[0]?.result?.memo).toBe(MANUAL);
    },
  );

  test('25: approves in capitals, on two lines and in colour', async () => {
    const answer = '\x1b[32m```json\n{"decision": "APPROVE", "feedback": "Right.\nClear."}\n```\x1b[0m';
    const { status, steps } = await chainWith('review', answer);
    expect([status, steps[1]?.result]).toMatchObject(['completed', { decision: 'approve', memo: 'Right.\nClear.' }]);
  });
});
