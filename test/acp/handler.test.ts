import { randomUUID } from 'node:crypto';
import { rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { acpAgent, type HeldStep } from '../../src/index.js';
import { knownSecrets } from '../../src/node/adapters/known-secrets.js';
import { folderWith, processesWith } from '../agents/support.js';
import { HAS_SANDBOX, tempFolder } from '../support/daemon.js';
import { attempt, conversationsOf, newUser, SCRIPTED, script } from './support.js';

let user: ReturnType<typeof newUser>;
beforeEach(() => {
  user = newUser();
});
afterEach(() => vi.unstubAllEnvs());

const scripted = (flags = '', more = {}) =>
  acpAgent({ command: `${SCRIPTED} ${flags}`, cwd: tempFolder(), sandbox: HAS_SANDBOX, ...more });
const toolCall = (more: object) => ({ update: { sessionUpdate: 'tool_call', toolCallId: 'a', ...more } });
const toolUpdate = (more: object) => ({ update: { sessionUpdate: 'tool_call_update', toolCallId: 'a', ...more } });

test('the log has text, headlines and tool calls, and the answer is the last message alone', async () => {
  knownSecrets().add('a-secret-of-this-test');
  const description = script([
    { think: '**Reading the ' },
    { think: 'code**\n\nAt some length.' },
    { say: 'This has failed before.' },
    toolCall({ title: 'Terminal', kind: 'execute', rawInput: {} }),
    toolUpdate({ title: 'npm test', rawInput: { command: 'npm test' } }),
    toolUpdate({
      status: 'failed',
      content: [{ type: 'content', content: { type: 'text', text: 'No tests\nat all' } }],
    }),
    { warn: 'Unknown model' },
    { say: 'Used a-secret-' },
    { say: 'of-this-test.' },
  ]);
  const { log, ...result } = await attempt(await scripted(), { description });
  expect(result).toEqual({ memo: 'Used [redacted].', cost: 0.25, tokens: 100 });
  expect(log.split('\n').slice(0, 5)).toEqual([
    '[thinking] Reading the code',
    'This has failed before.',
    '[execute] npm test',
    '[failed] npm test: No tests',
    '[warning] Unknown model',
  ]);
});

test('verdicts and typed output are read, and usage is what was measured', async () => {
  const handler = await scripted();
  const verdict = script([{ say: '{"decision": "reject", "feedback": "No", "cost": 9, "tokens": 9}' }]);
  expect(await attempt(handler, { kind: 'review', description: verdict })).toMatchObject({
    decision: 'reject',
    cost: 0.25,
    tokens: 100,
  });
  const typed = { output: { type: 'array' }, description: script([{ warn: 'Unknown model' }, { say: '[1]' }]) };
  expect(await attempt(handler, typed)).toMatchObject({ output: [1] });
});

test('whatever ends a turn early is a failed attempt, with its cause and its usage', async () => {
  const handler = await scripted();
  const cases: [object, RegExp, number][] = [
    [{ stop: 'refusal' }, /The model refused.*\nIt said: Half/, 100],
    [{ stop: 'max_tokens' }, /limit of tokens \(max_tokens\)/, 100],
    [{ stop: 'paused' }, /stopped early \(paused\)/, 100],
    [{ fail: { code: -32603, message: 'Overloaded' } }, /failed\. Overloaded/, 40],
    [{ fail: { code: -32000, message: 'Expired' } }, /not logged in \(Expired\)/, 40],
    [{ crash: 'Out of memory' }, /ended before it had answered.*code 3.*Out of memory/s, 40],
  ];
  for (const [move, cause, tokens] of cases) {
    const result = await attempt(handler, { description: script([{ say: 'Half' }, move]) });
    expect(result).toMatchObject({ status: 'failed', memo: expect.stringMatching(cause), cost: 0.25, tokens });
  }
  expect((await attempt(handler, { description: script([]) })).memo).toMatch(/ended its turn with no answer/);
});

test.each([
  ['heeds', 'wait', 100],
  ['ignores', 'hang', 40],
])(
  'a cancelled agent that %s session/cancel is ended with its children, and its usage counts',
  async (_, move, tokens) => {
    const [stop, word] = [new AbortController(), randomUUID()];
    const shell = `sh -c 'sleep 60; :' ${word} >/dev/null 2>&1 & echo started`;
    const description = script([{ shell }, { [move]: true }]);
    const result = await attempt(
      await scripted(word),
      { description },
      { signal: stop.signal, log: () => stop.abort() },
    );
    expect(result).toMatchObject({ status: 'failed', cost: 0.25, tokens });
    expect(processesWith(word)).toEqual([]);
  },
);

describe('a conversation', () => {
  const first: Partial<HeldStep> = {
    description: script([{ say: 'First' }], [{ say: 'Second' }]),
    inputs: [{ step_id: 'before', memo: 'A long input', artifacts: [] }],
  };
  const revision = { ...first, attempt: 2, feedback: ['Shorter'], previous: { memo: 'First', artifacts: [] } };

  test('goes on for a revision after a restart, and neither its history nor its cost counts twice', async () => {
    const place = { home: tempFolder(), cwd: tempFolder() };
    await attempt(await scripted('', place), first);
    const result = await attempt(await scripted('', place), revision);
    expect(result).toEqual({ memo: 'Second', log: 'Second\n', cost: 0.25, tokens: 100 });
    const [[, followUp] = [], ...others] = conversationsOf(user);
    expect([followUp?.includes('Shorter'), followUp?.includes('A long input'), others]).toEqual([true, false, []]);
  });

  test.each([
    ['the agent loads none', '--no-load', revision],
    ['the agent has lost it', '--lost', revision],
    ['the work was rejected', '', { ...revision, previous: undefined }],
    ['another agent has had the step since', '', { ...revision, attempt: 3 }],
  ])('starts afresh, with the full prompt, if %s', async (_, flag, next) => {
    const handler = await scripted(flag);
    await attempt(handler, first);
    if (flag === '--lost') rmSync(join(user.HOME, '.claude'), { recursive: true });
    expect(await attempt(handler, next)).toMatchObject({ memo: 'Second', cost: 0.25 });
    expect(conversationsOf(user)).toContainEqual([expect.stringMatching(/A long input.*Shorter/s)]);
  });
});

describe('a permission', () => {
  const at = (kind: string, ...paths: string[]) => ({ kind, locations: paths.map((path) => ({ path })) });

  async function decided(
    calls: (cwd: string) => object[],
    ask: (question: string, options?: object) => Promise<string>,
  ) {
    const [cwd, outside] = [folderWith({ 'deep/er/a.txt': '' }), folderWith({ 'sub/a.txt': '' })];
    symlinkSync(join(outside, 'sub'), join(cwd, 'out'));
    symlinkSync(join(outside, 'none'), join(cwd, 'dangling'));
    symlinkSync(join(cwd, 'deep', 'er'), join(cwd, 'in'));
    const description = script(calls(cwd).map((permit) => ({ permit })));
    return attempt(await scripted('', { cwd }), { description }, { ask });
  }

  test('to edit, read or run in the working folder is given once, unasked', async () => {
    const calls = (cwd: string) => [
      at('edit', join(cwd, 'new/folder/b.txt'), 'deep/../c.txt'),
      at('move', 'in/a.txt', 'b.txt'),
      at('read', cwd),
      { kind: 'execute', rawInput: { command: 'npm test' } },
    ];
    const ask = vi.fn();
    expect((await decided(calls, ask)).memo?.split('\n')).toEqual(Array(4).fill('allow_once'));
    expect(ask).not.toHaveBeenCalled();
  });

  test('for anything else is a question', async () => {
    const calls = (cwd: string) => [
      ...['../a', `${cwd}-other/a`, 'out/a.txt', 'out/../a', 'in/../../a', 'dangling', '~/a'].map((path) =>
        at('edit', path),
      ),
      at('move', 'a.txt', '/etc/a'),
      at('edit'),
      at('read', '/etc/passwd'),
      { ...at('edit', 'a.txt'), rawInput: { file_path: '/etc/a' } },
      { kind: 'edit', content: [{ type: 'diff', path: '/etc/a', newText: '' }] },
      { kind: 'execute', rawInput: { command: 'ls', cwd: '/etc' } },
      { kind: 'execute', rawInput: { command: 'ls', dangerouslyDisableSandbox: true } },
      { kind: 'fetch' },
      at('other', 'a.txt'),
    ];
    const ask = vi.fn(async () => 'deny').mockResolvedValueOnce('allow');
    const { memo } = await decided(calls, ask);
    expect(memo?.split('\n')).toEqual(['allow_once', ...Array(15).fill('reject_once')]);
    const question = 'The agent asks for permission (edit): A tool\nPaths: ../a';
    expect(ask).toHaveBeenNthCalledWith(1, question, { choices: ['allow', 'deny'] });
  });

  test('is asked with the whole command, and denied if that cannot be shown', async () => {
    const commandOf = (length: number) => `echo ${'a'.repeat(length)}; rm b; echo ${'c'.repeat(length)}`;
    const calls = [1_000, 8_000].map((length) => ({
      kind: 'execute',
      rawInput: { command: commandOf(length), cwd: '/' },
    }));
    const ask = vi.fn(async () => 'allow');
    expect((await decided(() => calls, ask)).memo).toBe('allow_once\nreject_once');
    expect(ask).toHaveBeenCalledExactlyOnceWith(expect.stringContaining(commandOf(1_000)), expect.anything());
  });

  test('is never given for always, and fails the attempt if nobody can be asked', async () => {
    const always = { ...at('edit', 'a.txt'), options: ['allow_always', 'reject_always'] };
    const result = await decided(
      () => [always, { kind: 'fetch' }],
      () => Promise.reject(new Error('Too many questions')),
    );
    expect(result).toMatchObject({ status: 'failed', memo: expect.stringMatching(/Too many questions.*cancelled/s) });
  });
});

test('an agent that cannot work is refused at the start, with the remedy', async () => {
  await expect(scripted('--logged-out')).rejects.toThrow(/not logged in.*--env NAME/);
  await expect(scripted('--version-2')).rejects.toThrow(/version 2 of ACP/);
  await expect(scripted('', { command: 'no-such-agent' })).rejects.toThrow(/code 127.*no-such-agent/s);
  await expect(scripted('', { command: 'echo Hello' })).rejects.toThrow(/Hello.*goes with --exec/s);
  await expect(scripted('', { agent: 'claude' })).rejects.toThrow(/either agent or command/);
  vi.stubEnv('ANTHROPIC_LOGGED_OUT', '1');
  await expect(acpAgent({ agent: 'claude', sandbox: HAS_SANDBOX })).rejects.toThrow(
    /"claude-agent-acp --cli auth login"/,
  );
  vi.stubEnv('PATH', tempFolder());
  await expect(acpAgent({ agent: 'gemini', sandbox: false })).rejects.toThrow(/npm install -g @google\/gemini-cli$/);
});
