#!/usr/bin/env node
/**
 * A small ACP agent. A step's description is its script: a JSON list of turns, one for each attempt, each a list of
 * moves. It keeps its sessions, with every prompt, where Claude Code or Codex would, and a turn costs a quarter of a dollar.
 */
import { spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';

const has = (flag) => process.argv.includes(flag);
const folder = join(homedir(), process.argv[1].endsWith('codex-acp') ? '.codex' : '.claude');
const step = JSON.parse(readFileSync(process.env.SOCIETY_STEP_FILE, 'utf8'));
const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
const waiting = new Map();
const OPTIONS = ['allow_always', 'allow_once', 'reject_always', 'reject_once'];
const modes = { currentModeId: 'auto', availableModes: ['auto', 'default'].map((id) => ({ id, name: id })) };
let session;
let takesNotices;

const update = (update) => send({ method: 'session/update', params: { sessionId: session.id, update } });
const chunk = (sessionUpdate, text) => update({ sessionUpdate, content: { type: 'text', text } });
const say = (text) => chunk('agent_message_chunk', text);
const save = () => writeFileSync(join(folder, session.id), JSON.stringify(session));

const MOVES = {
  say,
  update,
  think: (text) => chunk('agent_thought_chunk', text),
  warn: (title) => (takesNotices ? update({ sessionUpdate: 'notice', severity: 'warning', title }) : say(title)),
  mode: () => say(modes.currentModeId),
  shell(command) {
    const { stdout } = spawnSync('sh', ['-c', command], { cwd: session.cwd, encoding: 'utf8' });
    say(stdout);
  },
  async permit({ options = OPTIONS, ...call }) {
    const [id, toolCall] = [randomUUID(), { toolCallId: 'call', title: 'A tool', ...call }];
    const offered = options.map((kind) => ({ kind, optionId: kind, name: kind }));
    send({ id, method: 'session/request_permission', params: { sessionId: session.id, toolCall, options: offered } });
    const { outcome } = await new Promise((resolve) => waiting.set(id, resolve));
    say(`${outcome.optionId ?? outcome.outcome}\n`);
  },
  stop: (stopReason) => ({ stopReason }),
  fail: (error) => Promise.reject(error),
  crash: (words) => new Promise(() => process.stderr.write(words, () => process.exit(3))),
  wait: () => new Promise((resolve) => waiting.set('cancel', () => resolve({ stopReason: 'cancelled' }))),
  hang: () => new Promise(() => setInterval(() => {}, 1000)),
};

function movesFor({ kind, description, attempt }) {
  if (kind === 'plan')
    return [
      { shell: 'touch left-by-planner' },
      { say: JSON.stringify({ steps: [{ step_id: 'planned', description: '[[{"say":"As planned"}]]' }] }) },
    ];
  const turns = JSON.parse(description);
  return turns[attempt - 1] ?? turns.at(-1);
}

const METHODS = {
  initialize({ clientCapabilities }) {
    takesNotices = clientCapabilities.session?.notices;
    const agentCapabilities = { loadSession: !has('--no-load'), auth: { status: {} } };
    return { protocolVersion: has('--version-2') ? 2 : 1, agentCapabilities };
  },
  'auth/status': () => ({ state: process.env.ANTHROPIC_LOGGED_OUT ? 'unauthenticated' : 'authenticated' }),
  'session/new'({ cwd }) {
    if (has('--logged-out')) throw { code: -32000, message: 'Authentication required' };
    session = { id: randomUUID(), cwd, prompts: [] };
    return { sessionId: session.id, modes };
  },
  'session/load'({ sessionId }) {
    session = JSON.parse(readFileSync(join(folder, sessionId), 'utf8'));
    say('Replayed history');
    return { modes };
  },
  'session/set_mode'({ modeId }) {
    modes.currentModeId = modeId;
    return {};
  },
  'session/cancel': () => waiting.get('cancel')?.(),
  async 'session/prompt'({ prompt }) {
    session.prompts.push(prompt[0].text);
    mkdirSync(folder, { recursive: true });
    save();
    const cost = { amount: session.prompts.length / 4, currency: 'USD' };
    update({ sessionUpdate: 'usage_update', used: 40, size: 1000, cost });
    const usage = { totalTokens: 100, inputTokens: 90, outputTokens: 10 };
    for (const [name, given] of movesFor(step).flatMap(Object.entries)) {
      const { stopReason } = (await MOVES[name](given)) ?? {};
      if (stopReason) return { stopReason, usage };
    }
    return { stopReason: 'end_turn', usage };
  },
};

console.log('A banner that is no message');
createInterface(process.stdin).on('line', async (line) => {
  const { id, method, params, result } = JSON.parse(line);
  if (!method) return waiting.get(id)(result);
  try {
    const result = await METHODS[method](params);
    if (id !== undefined) send({ id, result });
  } catch ({ code, message }) {
    send({ id, error: { code: Number(code) || -32603, message } });
  }
});
