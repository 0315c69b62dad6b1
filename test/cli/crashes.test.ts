/** Real daemons, really killed. */
import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { beforeAll, expect, test, vi } from 'vitest';
import { connect } from '../../src/api/connect.js';
import { BIN, isRunning, PATIENTLY, startDaemon, type TestDaemon, tempFolder } from '../support/daemon.js';

let leader: TestDaemon;
let invite: string;
beforeAll(async () => {
  leader = await startDaemon(['--lease', '2s']);
  ({ invite } = await leader.client.getInvite());
});

const summon = (fields = {}) =>
  leader.client.summon({ goal: 'g', steps: [{ step_id: 'only', description: 'd', ...fields }] });
/** With no sandbox, a command can see its daemon, and its process ID is the one that this process sees. */
const startWorker = (command: string, cwd: string, home?: string) =>
  startDaemon(['--room', invite, '--exec', command, '--cwd', cwd, '--no-sandbox'], home);

const HANG = 'echo $$ > pid.tmp; mv pid.tmp pid; exec sleep 600';

async function pidOfHangingCommand(cwd: string): Promise<number> {
  await expect.poll(() => existsSync(join(cwd, 'pid')), PATIENTLY).toBe(true);
  return Number(readFileSync(join(cwd, 'pid'), 'utf8'));
}

test('Durable: a chain survives kill -9 the moment summon returns, and finishes', async () => {
  const first = await startDaemon();
  const { chain_id } = await first.client.summon({ goal: 'g', template: 'parallel_execution' });
  await first.stop('SIGKILL');
  const second = await startDaemon(['--exec', 'echo done'], first.home);
  expect(await second.client.waitForChain(chain_id)).toMatchObject({ status: 'completed', leader: first.did });
  await second.stop();
});

test('a daemon that can no longer write exits with 1, and says why', async () => {
  const home = tempFolder();
  const limited = ['-c', 'ulimit -f 1024; exec "$@"', 'sh', process.execPath, BIN, 'start', '--home', home];
  const exit = promisify(execFile)('/bin/sh', limited, { timeout: 50_000 }).catch((error: unknown) => error);
  const client = await vi.waitFor(() => connect({ home }), PATIENTLY);
  const steps = [{ step_id: 'large', description: randomBytes(2_000_000).toString('hex') }];
  await expect(client.summon({ goal: 'g', steps })).rejects.toThrow();
  expect(await exit).toMatchObject({ code: 1, stderr: expect.stringMatching(/\nerror: .*too large.*\n$/i) });
});

test('SIGTERM releases the held step at no cost, and ends its command', async () => {
  const cwd = tempFolder();
  const worker = await startWorker(HANG, cwd);
  const { chain_id } = await summon({ max_retries: 0 });
  const pid = await pidOfHangingCommand(cwd);
  expect(await worker.stop('SIGTERM')).toEqual({ code: 0, signal: null });
  expect(isRunning(pid)).toBe(false);
  await expect
    .poll(async () => (await leader.client.getChain(chain_id)).steps, PATIENTLY)
    .toMatchObject([{ status: 'pending', history: [{ outcome: 'released' }] }]);
  await leader.client.cancelChain(chain_id);
});

test('a step that kills its worker every time fails the chain, with the reason', async () => {
  const [cwd, home] = [tempFolder(), tempFolder()];
  const { chain_id } = await summon();
  let hasEnded = false;
  const ended = leader.client.waitForChain(chain_id).finally(() => {
    hasEnded = true;
  });
  while (!hasEnded) {
    // It may be killed before this process has connected to it.
    const worker = await startWorker('kill -9 $PPID', cwd, home).catch((error: Error) => {
      expect(error.message).toMatch(/SIGKILL|No daemon/);
    });
    if (worker) await Promise.race([worker.exited, ended.then(() => worker.stop())]);
  }
  expect(await ended).toMatchObject({ status: 'failed', reason: expect.stringMatching(/killing its workers/) });
});

test("a killed worker's step restarts elsewhere with the same idempotency key, and outlives its leader", async () => {
  const cwd = tempFolder();
  const sideEffect = '{ cat "$SOCIETY_STEP_FILE"; echo; } >> effects';
  const doomed = await startWorker(`${sideEffect}; ${HANG}`, cwd);
  const { chain_id } = await summon();
  const pid = await pidOfHangingCommand(cwd);
  const survivor = await startWorker(`${sideEffect}; echo done`, cwd);
  await doomed.stop('SIGKILL');

  const chain = await survivor.client.waitForChain(chain_id);
  expect(chain.steps[0]?.history).toMatchObject([
    { agent: doomed.did, outcome: 'lost' },
    { agent: survivor.did, outcome: 'accepted' },
  ]);
  const [first, second] = readFileSync(join(cwd, 'effects'), 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(second).toMatchObject({ attempt: 2, idempotency_key: first.idempotency_key });
  await expect.poll(() => isRunning(pid), PATIENTLY).toBe(false);

  await leader.stop('SIGKILL');
  const late = await startDaemon(['--room', invite, ...survivor.peerArgs]);
  expect(await late.client.waitForChain(chain_id)).toEqual(chain);
  expect(await late.client.verify(chain_id)).toEqual({ ok: true, problems: [] });
});
