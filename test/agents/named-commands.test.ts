import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { findSandbox } from '../../src/agents/commands/sandbox.js';
import { execHandler } from '../../src/agents/exec.js';
import { namedCommandsHandler } from '../../src/agents/named-commands.js';
import { createNode, type HeldStep, type NodeOptions } from '../../src/index.js';
import { PATIENTLY, tempFolder } from '../support/daemon.js';
import { STEP } from '../support/held-step.js';

const REVIEW: Partial<HeldStep> = { kind: 'review', subjects: ['work'] };
const CHECK: Partial<HeldStep> = { kind: 'verification', subjects: ['work'] };
const context = { signal: new AbortController().signal } as never;
const hasSandbox = !('problem' in findSandbox());

function run(command: string, step: Partial<HeldStep> = {}) {
  const cwd = tempFolder();
  return namedCommandsHandler({ test: command }, { cwd, stepsFolder: join(cwd, 'steps') })(
    { ...STEP, run: 'test', ...step },
    context,
  );
}

async function start(options: NodeOptions = {}) {
  const node = await createNode(options);
  onTestFinished(() => node.close());
  return node;
}

describe('the exit code', () => {
  test('of 0 approves, passes or completes, whatever was printed', async () => {
    const said = '{"decision": "reject", "status": "failed"}\nStatus: failed';
    expect(await run(`echo '${said}'`, REVIEW)).toEqual({ decision: 'approve', feedback: said });
    for (const step of [CHECK, {}]) expect(await run(`echo '${said}'`, step)).toBe(said);
    expect(await run('echo 3 passed >&2')).toBe('3 passed');
  });

  test.each([REVIEW, CHECK])(
    'of another kind sends the work of a $kind back with both ends of both streams',
    async (step) => {
      const long = (name: string) => `echo first ${name}; seq 300000; echo last ${name}`;
      const { decision, feedback } = await run(`${long('out')}; (${long('err')}) >&2; exit 2`, step);
      expect(decision).toBe('request_revision');
      expect(feedback).toMatch(/code 2\.\s+first out[\s\S]+last out[\s\S]+first err[\s\S]+last err$/);
      expect(feedback.length).toBeLessThan(21_000);
    },
  );

  test.each(['no-such-program-here', '/dev/null', 'kill -9 $$'])('is no verdict after %s', async (command) => {
    expect(await run(command, REVIEW)).toMatchObject({ status: 'failed' });
    await expect(run(command, CHECK)).rejects.toThrow(/^The command (exited|was killed)/);
  });

  test("of an agent's command is never a failed check", async () => {
    const cwd = tempFolder();
    const agent = execHandler({ command: `echo '{"cost": 2}'; exit 1`, cwd, stepsFolder: join(cwd, 'steps') });
    await expect(agent({ ...STEP, ...CHECK }, context)).rejects.toMatchObject({ cost: 2 });
  });
});

test('a step goes only to a node with its command, which takes others only once it has a handler', async () => {
  const leader = await start();
  const handled: string[] = [];
  const steps = [
    { step_id: 'test', run: 'test' },
    { step_id: 'write', description: 'd', depends_on: ['test'] },
    { step_id: 'again', run: 'test', depends_on: ['write'] },
  ];
  const worker = leader.work(({ step_id }) => void handled.push(step_id) as never);
  const { chain_id, warnings } = await leader.summon({ goal: 'g', steps });
  const stepAt = async (at: number) => (await leader.getChain(chain_id)).steps[at];
  expect(warnings).toMatchObject([{ code: 'missing_command', remedy: 'Start one with --command test=CMD.' }]);
  await expect.poll(async () => (await stepAt(0))?.waiting?.detail, PATIENTLY).toContain('--command test=CMD');
  await expect(leader.claimStep('test')).rejects.toMatchObject({ code: 'not_eligible' });
  await worker.stop();

  const runner = await start({ rooms: [(await leader.getInvite()).invite], commands: { test: () => 'green' } });
  await expect.poll(async () => (await stepAt(0))?.status, PATIENTLY).toBe('completed');
  expect(await stepAt(1)).toMatchObject({ attempts: 0, history: [] });
  runner.work(({ step_id }) => `handled ${step_id}`);
  const chain = await leader.waitForChain(chain_id);
  expect(chain.steps.map(({ result }) => result?.memo)).toEqual(['green', 'handled write', 'green']);
  expect(handled).toEqual([]);
  expect(await leader.verify(chain_id)).toEqual({ ok: true, problems: [] });
});

test('a caller by hand takes the other steps of a node with commands, and a review by command stays independent', async () => {
  const node = await start({ commands: { test: () => ({ decision: 'approve' }) } });
  const steps = [
    { step_id: 'write', description: 'd' },
    { step_id: 'check', kind: 'verification' as const, run: 'test', reviews: ['write'] },
    { step_id: 'review', kind: 'review' as const, run: 'test', depends_on: ['write'] },
  ];
  const { chain_id, warnings } = await node.summon({ goal: 'g', steps });
  expect(warnings.map(({ code }) => code)).toEqual(['too_few_agents', 'missing_command']);
  expect(await node.getPendingSteps()).toMatchObject([{ step_id: 'write' }]);
  await node.submitStep('write', { memo: 'done' });
  await expect
    .poll(async () => (await node.getChain(chain_id)).steps.slice(1), PATIENTLY)
    .toMatchObject([{ attempts: 1 }, { attempts: 0, waiting: { detail: expect.stringContaining('self-review') } }]);
});

test.skipIf(!hasSandbox)(
  'a shell command has its files and not the home, and one that times out gives no verdict',
  async () => {
    const [home, cwd] = [tempFolder(), tempFolder()];
    const commands = {
      make: `cat ${home}/key > stolen; echo data > "$SOCIETY_OUTPUT_DIR/a.txt"`,
      test: '[ -e slow ] || { touch slow; sleep 60; }; cat "$SOCIETY_INPUT_DIR/make/a.txt"',
    };
    const node = await start({ home, commands, commandSettings: { cwd } });
    const check = { step_id: 'test', kind: 'verification' as const, run: 'test', reviews: ['make'] };
    const steps = [
      { step_id: 'make', run: 'make' },
      { ...check, timeout_ms: 2_000, retry_delay_ms: 0 },
    ];
    const { chain_id, warnings } = await node.summon({ goal: 'g', steps });
    expect(warnings).toEqual([]);
    expect((await node.waitForChain(chain_id)).steps).toMatchObject([
      { attempts: 1 },
      { history: [{ outcome: 'timed_out' }, { outcome: 'accepted' }], result: { memo: 'data' } },
    ]);
    expect([existsSync(join(home, 'key')), readFileSync(join(cwd, 'stolen'), 'utf8')]).toEqual([true, '']);
  },
);

test.each<[NodeOptions, RegExp]>([
  [{ commands: { test: ' ' } }, /commands.test: must be a shell command/],
  [{ commandSettings: {} }, /applies to commands/],
  [{ commands: {}, commandSettings: { cwd: '/no/such/folder' } }, /cwd: no such folder/],
  [{ capabilities: ['run:test'] }, /reserved for named commands/],
  [{ commands: { test: () => '' }, rooms: ['lobby'] }, /open room/],
])('%j is refused', async (options, cause) => {
  await expect(createNode(options)).rejects.toThrow(cause);
});
