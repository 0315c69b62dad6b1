/** `start --a2a`, with an agent on the official Python SDK. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { PATIENTLY, startDaemon } from '../support/daemon.js';
import { cachedVenv, INSTALL_MS, pinsIn, skipsWithoutPython, type Venv } from '../support/python.js';
import { stepOf, task } from '../support/sim.js';

const AGENT = fileURLToPath(new URL('./a2a/agent.py', import.meta.url));

describe.skipIf(skipsWithoutPython('the tests of a Python A2A agent'))('an agent on the Python SDK', () => {
  let venv: Venv;
  beforeAll(async () => {
    venv = await cachedVenv(pinsIn(new URL('./a2a/requirements.txt', import.meta.url)));
  }, INSTALL_MS);

  test.each([
    ['JSONRPC', 'streaming'],
    ['JSONRPC', 'polled'],
    ['HTTP+JSON', 'streaming'],
    ['HTTP+JSON', 'polled'],
  ])('completes a task with a question, and cancels another, over %s, %s', async (binding, mode) => {
    const agent = spawn(venv.python, [AGENT, binding, mode], { stdio: ['pipe', 'pipe', 'inherit'] });
    const exited = once(agent, 'exit');
    onTestFinished(async () => {
      agent.stdin.end();
      await exited;
    });
    const printed: string[] = [];
    createInterface(agent.stdout).on('line', (line) => printed.push(line));
    await expect.poll(() => printed, PATIENTLY).toHaveLength(1);
    const { client, stop } = await startDaemon([`--a2a=${printed[0]}`]);

    const output = { type: 'object', properties: { coats: { type: 'integer' } }, required: ['coats'] };
    async function asked() {
      const { chain_id } = await client.summon({ goal: 'Paint the door', steps: [task('paint', [], { output })] });
      await expect.poll(() => client.listQuestions(), PATIENTLY).toMatchObject([{ question: 'Which colour?' }]);
      return chain_id;
    }
    const chainId = await asked();
    for (const { id } of await client.listQuestions()) await client.answer(id, 'green');
    expect(stepOf(await client.waitForChain(chainId), 'paint').result).toMatchObject({
      memo: 'Painted it green',
      output: { colour: 'green', coats: 2 },
      artifacts: [{ name: 'door.png', media_type: 'image/png', size: 3 }],
    });

    await client.cancelChain(await asked());
    await expect.poll(() => printed, PATIENTLY).toContain('cancelled');
    await stop();
  });
});
