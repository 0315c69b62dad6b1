/** A step's output in its panel, from another member's agent. */
import { describe, expect, onTestFinished } from 'vitest';
import { z } from 'zod';
import { acpAgent, modelAgent, type WorkHandler } from '../../src/index.js';
import { SCRIPTED, script } from '../acp/support.js';
import { serveModel } from '../models/server.js';
import { HAS_SANDBOX, PATIENTLY, tempFolder } from '../support/daemon.js';
import { browserTest, look } from './browser.js';
import { copiedBy, downloadBy, openStep, sharedPair } from './step-page.js';

const call = (toolCallId: string, kind: string, title: string, status = 'completed') => ({
  update: { sessionUpdate: 'tool_call', toolCallId, kind, title, status },
});

describe("a step's output", { timeout: 120_000 }, () => {
  const pair = sharedPair();

  async function watch(handler: WorkHandler, description = 'Work.') {
    const { ada, ben } = await pair();
    const steps = [{ step_id: 'work', description, retry_delay_ms: 0 }];
    const { chain_id } = await ada.client.summon({ goal: 'Mend the totals', steps });
    const worker = ben.client.work(handler);
    onTestFinished(async () => {
      await ada.client.cancelChain(chain_id).catch(() => {});
      await worker.stop();
    });
    const opened = await openStep(ada.home, chain_id, 'work');
    const output = opened.panel.getByRole('region', { name: 'Output', exact: true });
    return { ...opened, output, cancel: () => ada.client.cancelChain(chain_id) };
  }

  browserTest("folds a coding agent's tool calls as it runs, and keeps a transcript of each attempt", async () => {
    const agent = await acpAgent({ command: SCRIPTED, cwd: tempFolder(), sandbox: HAS_SANDBOX });
    const description = script(
      [{ say: 'The first try.\n' }, { fail: { code: -32603, message: 'Overloaded' } }],
      [
        { think: '**Planning**\n' },
        { say: 'I will read the code.' },
        call('a', 'read', 'Read src/total.ts'),
        { say: '\n\n' },
        call('b', 'execute', 'npm test', 'failed'),
        { say: 'It printed:\n> app@1.0.0 test\n> vitest run\n' },
        call('c', 'edit', 'Edit src/total.ts'),
        { wait: true },
      ],
    );
    const { page, panel, output, button, cancel } = await watch(agent, description);
    await output.locator('summary').getByText('Edit src/total.ts').waitFor();
    await panel.getByRole('heading', { name: 'Live output' }).waitFor();
    expect(await output.locator('pre').allTextContents()).toEqual([
      'I will read the code.\n',
      'It printed:\n> app@1.0.0 test\n> vitest run\n',
    ]);
    await output.getByText('2 tool calls: read, execute 1 failed').click();
    await output.getByText('[execute] npm test').waitFor();
    await look(page, 'live-output');

    await cancel();
    await panel.getByRole('heading', { name: 'Transcript' }).waitFor();
    await page.reload();
    expect(await copiedBy(button('Copy transcript'))).toContain('[read] Read src/total.ts\n');
    await panel.locator('summary', { hasText: /^Attempt 1$/ }).click();
    await panel.getByRole('region', { name: 'Output of attempt 1' }).getByText('The first try.').waitFor();
    const { name, bytes } = await downloadBy(button('Download transcript').first());
    expect([name, bytes.toString()]).toEqual(['work-attempt-1.log', 'The first try.\n']);
  });

  browserTest("folds a model's tool calls, even with a long input or an error of several lines", async () => {
    const calls: [string, object][] = [['search', { query: 'kelp '.repeat(500) }]];
    const { model } = await serveModel([{ text: 'Let me look.', calls }, 'Nothing was found.']);
    const execute = () => Promise.reject(new Error('No index\n    at search.js:1'));
    const tools = { search: { inputSchema: z.object({ query: z.string() }), execute } };
    const { output } = await watch(modelAgent({ model, tools }));
    await expect
      .poll(() => output.locator('pre, summary').allTextContents(), PATIENTLY)
      .toEqual(['Let me look.\n', '1 tool call: search 1 failed', 'Nothing was found.\n']);
  });

  browserTest('draws only the end of a flood, stands still for a reader, and saves its start too', async () => {
    let [count, isFlooding] = [0, true];
    const { panel, output, button } = await watch(async (_, { log, signal }) => {
      while (isFlooding && !signal.aborted) {
        log(Array.from({ length: 2_000 }, () => `line ${count++}\n`).join(''));
        await new Promise((resolve) => setTimeout(resolve, 10));
      }
      log('The end.\n');
      return 'Done.';
    });
    const lines = async () => (await output.locator('pre').allTextContents()).join('').trimEnd().split('\n');
    await expect.poll(async () => Number((await lines()).at(-2)?.slice(5)), PATIENTLY).toBeGreaterThan(200_000);
    expect((await lines()).length).toBeLessThanOrEqual(500);

    await output.hover();
    await output.page().mouse.wheel(0, -600);
    await button('Show newer output').waitFor();
    const read = await lines();
    isFlooding = false;
    await panel.getByRole('heading', { name: 'Transcript' }).waitFor();
    expect(await lines()).toEqual(read);
    await button('Show newer output').click();
    await expect.poll(async () => (await lines()).at(-1), PATIENTLY).toBe('The end.');
    await button('Show earlier output').click();
    await expect.poll(async () => (await lines()).length, PATIENTLY).toBe(1_500);
    const saved = (await downloadBy(button('Download transcript'))).bytes.toString();
    expect([saved.slice(0, 14), saved.slice(-9)]).toEqual(['line 0\nline 1\n', 'The end.\n']);
  });
});
