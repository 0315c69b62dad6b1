import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cli, startDaemon, tempFolder } from '../support/daemon.js';
import { runScript } from '../support/script.js';
import { competent, KEY, serveModel, TOKENS } from './server.js';

const TOOLS = `
import { writeFileSync } from 'node:fs';
export default {
  save: {
    action: 'write',
    inputSchema: { type: 'object', properties: { text: { type: 'string' } }, required: ['text'] },
    execute: ({ text }) => writeFileSync('saved', text),
  },
};`;

test('run --model plans a goal, and does it with a gated tool in --cwd', async () => {
  const inputs = [{ text: 5 }, { text: `notes ${KEY}` }];
  await serveModel((request) => {
    const input = request.prompt.includes('Your step: "draft"') && inputs.shift();
    return input ? { calls: [['save', input]] } : competent(request);
  });
  const folder = tempFolder();
  writeFileSync(join(folder, 'tools.mjs'), TOOLS);
  const flags = ['--model', 'anthropic:m', '--tools', join(folder, 'tools.mjs'), '--prices', '3,15', '--cwd', folder];
  const { code, stdout, stderr } = await cli(
    folder,
    'run',
    'Write the notes',
    ...flags,
    '--agents=2',
    '--yes',
    '--json',
  );
  expect(code, stderr).toBe(0);
  expect(JSON.parse(stdout).steps[1].result).toMatchObject({ memo: 'The draft.', tokens: 3 * TOKENS, cost: 0.0018 });
  expect(readFileSync(join(folder, 'saved'), 'utf8')).toBe('notes [redacted]');
});

test('a daemon with --exec plans through its command, or says that the goal runs unplanned', async () => {
  const plan = '{"steps": [{"step_id": "planned", "description": "d"}]}';
  const { client } = await startDaemon(['--exec', `grep -q 'Plan me' && echo '${plan}' || echo done`]);
  expect(await client.summon({ goal: 'Plan me' })).toMatchObject({ steps: [{ step_id: 'planned' }], warnings: [] });
  const { template, warnings } = await client.summon({ goal: 'Just do it' });
  expect([template, warnings]).toEqual([
    'simple_task',
    expect.arrayContaining([expect.objectContaining({ code: 'no_plan' })]),
  ]);
});

test('start refuses a wrong model before it makes a home, and an open room without --trust', async () => {
  await serveModel(['unused']);
  const home = join(tempFolder(), 'home');
  expect(await cli(home, 'start', '--model', 'gemini:m')).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/"gemini" is unknown/),
  });
  expect(await cli(home, 'start', '--prices', '1,2')).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/applies to --model/),
  });
  expect(existsSync(home)).toBe(false);
  await expect(startDaemon(['--model', 'ollama:m', '--room', 'lab'])).rejects.toMatchObject({ code: 'not_authorized' });
});

test('the AI SDK is not loaded until a model is asked', async () => {
  const hook = `export const resolve = (name, context, next) => {
    if (/^(ai$|@ai-sdk|undici$)/.test(name)) throw new Error('loaded ' + name);
    return next(name, context);
  };`;
  const output = await runScript(`
    import { register } from 'node:module';
    register(${JSON.stringify(`data:text/javascript,${encodeURIComponent(hook)}`)});
    const { modelAgent } = await import('society-node');
    console.log(typeof modelAgent({ model: 'http://127.0.0.1:1#m' }));
  `);
  expect(output).toBe('function');
});
