/** Each of the four programs, behind `--agent`, in a worktree. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { AGENT_NAMES } from '../../src/agents/acp/presets.js';
import { git, repositoryWith } from '../agents/support.js';
import { cli, isRunning, PATIENTLY, startDaemon, tempFolder } from '../support/daemon.js';
import { TOKENS } from '../support/model-server/dialect.js';
import { type Move, startModelServer, type Turn } from '../support/model-server/server.js';
import { descendantsOf } from './support/processes.js';
import { newUser, SLOWLY } from './support/user.js';

const COMPLAINT = 'The answer is not 42.';
const CHECK = `grep -qx 42 answer.txt || { echo "${COMPLAINT}"; exit 1; }`;

const EDIT = {
  goal: 'Write down the answer',
  workspace: { repo: 'app' },
  steps: [
    { step_id: 'write', description: 'Put it in answer.txt.', edits: true, max_retries: 0 },
    { step_id: 'check', kind: 'verification', reviews: ['write'], run: 'test' },
  ],
};
const STUCK = { ...EDIT, goal: 'Run the tests' };
/** A test suite that never ends, which is a usual reason to cancel. */
const HANG = "process.title = 'hanging-test';\nsetInterval(() => {}, 1000);\n";

/** How many requests the first attempt and the revision make. They differ, so that a mix-up shows in the usage. */
const REQUESTS = [3, 2] as const;

function script({ prompt }: Turn): Move[] {
  if (prompt.includes(STUCK.goal)) return [{ shell: 'node hang.js' }, { shell: 'node hang.js' }];
  if (prompt.includes(COMPLAINT)) return [{ shell: 'sed -i s/41/42/ answer.txt' }, { say: 'It was one too low.' }];
  return [{ write: 'answer.txt', text: '41\n' }, { shell: 'cat answer.txt' }, { say: 'I wrote it down.' }];
}

function planFile(plan: object): string {
  const path = join(tempFolder(), 'plan.json');
  writeFileSync(path, JSON.stringify(plan));
  return path;
}

async function daemonWith(...agent: string[]) {
  const repo = repositoryWith({ 'hang.js': HANG });
  const model = await startModelServer(script);
  const flags = [...agent, '--repo', `app=${repo}`, '--command', `test=${CHECK}`];
  const daemon = await startDaemon(flags, tempFolder(), newUser(model));
  const societyNode = async (...args: string[]) => {
    const { code, stdout, stderr } = await cli(daemon.home, ...args, '--json');
    expect(code, stderr).toBe(0);
    return JSON.parse(stdout);
  };
  return { repo, model, daemon, societyNode };
}

test.each(AGENT_NAMES)(
  '%s edits, revises in one conversation, reports its usage and can be cancelled',
  async (agent) => {
    const { repo, model, daemon, societyNode } = await daemonWith('--agent', agent);

    const { chain_id, steps } = await societyNode('summon', '--file', planFile(EDIT), '--wait');
    const [{ history, result, spent }] = steps;
    expect(history).toMatchObject([
      { outcome: 'revision_requested', detail: expect.stringContaining(COMPLAINT) },
      { outcome: 'accepted' },
    ]);
    expect(result.memo).toBe('It was one too low.');
    await societyNode('chain', 'checkout', chain_id, '--branch', 'answer');
    expect(git(repo, ['diff', '--name-only', 'HEAD', 'answer'])).toBe('answer.txt\n');
    expect(git(repo, ['show', 'answer:answer.txt'])).toBe('42\n');

    const [first, revision] = REQUESTS;
    expect(model.turns).toHaveLength(first + revision);
    expect(model.turns.at(-1)?.prompts).toEqual([model.turns[0]?.prompt, expect.stringContaining(COMPLAINT)]);

    expect(result.tokens).toBe(revision * TOKENS.total);
    expect(spent.tokens).toBe((first + revision) * TOKENS.total);
    if (agent === 'claude') {
      // Every request costs the same, at whatever price Claude Code knows for its model.
      expect(result.cost).toBeGreaterThan(0);
      expect(spent.cost / result.cost).toBeCloseTo((first + revision) / revision, 3);
    }

    const stuck = await societyNode('summon', '--file', planFile(STUCK));
    const started = await vi.waitFor(() => {
      const processes = descendantsOf(daemon.pid);
      expect(processes.map(({ name }) => name)).toContain('hanging-test');
      return processes;
    }, SLOWLY);
    await societyNode('chain', 'cancel', stuck.chain_id);
    const left = () => [...started, ...descendantsOf(daemon.pid)].filter(({ pid }) => isRunning(pid));
    await expect.poll(left, PATIENTLY).toEqual([]);
    expect(await societyNode('chain', 'show', stuck.chain_id)).toMatchObject({ status: 'cancelled' });
  },
);

test('Claude Code also edits and revises with no adapter, behind --exec', async () => {
  const { repo, societyNode } = await daemonWith(
    '--exec',
    'claude -p --permission-mode acceptEdits --allowedTools Bash',
  );
  const { chain_id } = await societyNode('summon', '--file', planFile(EDIT), '--wait');
  await societyNode('chain', 'checkout', chain_id, '--branch', 'answer');
  expect(git(repo, ['show', 'answer:answer.txt'])).toBe('42\n');
});
