import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { createNode } from '../../src/index.js';
import {
  cli,
  type Finished,
  PATIENTLY,
  startCli,
  startDaemon,
  type TestDaemon,
  tempFolder,
} from '../support/daemon.js';

let daemon: TestDaemon;
beforeAll(async () => {
  daemon = await startDaemon(['--name', 'ada']);
});

async function succeed(...args: string[]): Promise<string> {
  const { code, stdout, stderr } = await cli(daemon.home, ...args);
  expect(code, stderr).toBe(0);
  return stdout;
}

function oneLineFailure(code: number, fault: RegExp): Finished {
  return { code, stdout: '', stderr: expect.stringMatching(new RegExp(`^error: .*${fault.source}.*\\n$`)) };
}

test('a chain is summoned, worked by hand, shown, exported and verified', async () => {
  const folder = tempFolder();
  const steps = [
    { step_id: 'draft', description: 'Write \x1b]0;title\x07 it', max_retries: 0 },
    { step_id: 'check', kind: 'review', description: 'Check it', depends_on: ['draft'] },
  ];
  writeFileSync(
    join(folder, 'plan.json'),
    JSON.stringify({ goal: 'Notes\x1b[2J\x9b', allow_self_review: true, steps }),
  );
  const id = (await succeed('summon', '--file', join(folder, 'plan.json'))).trim();
  const prefix = id.slice(6, 12);

  await succeed('step', 'claim', 'draft');
  await succeed('step', 'submit', 'draft', '--failed', '--memo', 'no ink');
  expect(await succeed('chain', 'show', prefix)).toMatch(/✗ +draft +failed[\s\S]*no ink/);
  await succeed('step', 'retry', 'draft', '--chain', prefix);
  expect(JSON.parse(await succeed('step', 'claim', '--json'))).toMatchObject({ step_id: 'draft', attempt: 2 });
  await succeed('step', 'submit', 'draft', '--memo', 'The \x1b[31mnotes');
  await daemon.client.claimStep('check');
  expect(await succeed('step', 'review', 'check', 'approve')).toBe('Verdict recorded: approve.\n');

  const [list, shown, log, json, exported] = await Promise.all([
    succeed('chain', 'list', '--status', 'completed'),
    succeed('chain', 'show', prefix, '--step', 'draft'),
    succeed('chain', 'log', prefix),
    succeed('--json', 'chain', 'show', prefix),
    succeed('chain', 'export', prefix),
  ]);
  expect(list).toMatch(/completed +2\/2/);
  expect(shown).toContain('The \\u001b[31mnotes');
  expect(log).toMatch(/ada +review +check/);
  expect(JSON.parse(json)).toEqual(await daemon.client.getChain(id));

  const file = join(folder, 'history.json');
  writeFileSync(file, exported);
  expect(await succeed('verify', prefix)).toMatch(/^Verified/);
  expect(await cli(folder, 'verify', file)).toMatchObject({ code: 0 });
  const damaged = readFileSync(file);
  damaged[damaged.length >> 1] = 0xff;
  writeFileSync(file, damaged);
  expect(await cli(folder, 'verify', file)).toMatchObject({ code: 1, stdout: expect.stringMatching(/^Not verified/) });
});

test('summon --wait says why a step waits, then prints the result', async () => {
  const { output, finished } = startCli(daemon.home, ['summon', 'Say hello', '--wait']);
  await expect.poll(() => output.stderr, PATIENTLY).toMatch(/do_task waiting: .*agent/);
  const worker = daemon.client.work(() => 'Hello');
  expect(await finished).toMatchObject({ code: 0, stdout: 'Hello\n', stderr: expect.stringMatching(/started by ada/) });
  await worker.stop();
});

test('rooms are created, listed and left', async () => {
  expect(await succeed('room', 'create', 'lab')).toMatch(/^\S+\n$/);
  expect(await succeed('room', 'list')).toMatch(/lab +private/);
  expect((await cli(daemon.home, 'cards', 'add', 'A fact.')).stderr).toContain('In the default room, "lab".');
  expect(await succeed('room', 'leave', 'lab')).toBe('Left the room "lab".\n');
  expect(await daemon.client.listRooms()).toHaveLength(1);
});

test('a daemon that cannot start says why in one line', async () => {
  const damagedHome = tempFolder();
  writeFileSync(join(damagedHome, 'key'), 'not a key');
  const peerPort = /tcp\/(\d+)/.exec(daemon.addresses[0] ?? '')?.[1];
  expect(
    await Promise.all([
      cli(daemon.home, 'start'),
      cli(tempFolder(), 'start', '--api-port', new URL(daemon.api).port),
      cli(tempFolder(), 'start', '--listen', `/ip4/127.0.0.1/tcp/${peerPort}`),
      cli(damagedHome, 'start'),
      cli(tempFolder(), 'start', '--exec', 'cat', '--no-sandbox', '--room', 'lobby'),
    ]),
  ).toEqual([
    oneLineFailure(1, /already using/),
    oneLineFailure(1, /in use/),
    oneLineFailure(1, /in use/),
    oneLineFailure(1, /damaged/),
    { ...oneLineFailure(1, /trust/), code: expect.toBeOneOf([1, 2]) },
  ]);
  expect(readFileSync(join(damagedHome, 'key'), 'utf8')).toBe('not a key');
  expect(JSON.parse(await succeed('status', '--json'))).toMatchObject({ did: daemon.did });
});

test('bad usage exits with 2, and a failure with 1', async () => {
  const empty = tempFolder();
  expect(
    await Promise.all([
      cli(empty, 'start', '--concurrency', '2'),
      cli(empty, 'run', 'missing.yaml', '--exec', 'cat'),
      cli(empty, 'run', 'a goal'),
      cli(empty, 'run', 'a goal', '--exec', 'cat', '--no-sandbox', '--template', 'bug-fix'),
      cli(empty, 'mission', 'create', 'a goal', '--approver', 'ben'),
      cli(empty, 'peers', '--nope'),
      cli(empty, 'start', '--exec', 'python3', 'agent.py'),
      cli(daemon.home, 'room', 'join', 'invite.txt'),
      cli(empty, 'status'),
      cli(daemon.home, 'chain', 'show', 'zzz'),
    ]),
  ).toEqual([
    oneLineFailure(2, /--exec/),
    oneLineFailure(2, /no such file/),
    oneLineFailure(2, /Add --exec/),
    oneLineFailure(2, /use one of .*bug_fix/),
    oneLineFailure(2, /society-node peers/),
    oneLineFailure(2, /--nope/),
    oneLineFailure(2, /in quotes/),
    oneLineFailure(2, /--file invite.txt/),
    oneLineFailure(1, /society-node start/),
    oneLineFailure(1, /chain list/),
  ]);
});

test('id and templates need no daemon, and a closed pipe is no error', async () => {
  const home = tempFolder();
  expect((await cli(home, 'id')).stdout).toMatch(/^did:society:\w+\n$/);
  expect(await succeed('id')).toBe(`${daemon.did}\n`);
  expect(JSON.parse((await cli(home, 'templates', '--json')).stdout)).toEqual(await daemon.client.listTemplates());
  const { child, finished } = startCli(home, ['templates']);
  child.stdout.destroy();
  expect(await finished).toMatchObject({ code: 0, stderr: '' });
});

test("a member's text reaches no terminal raw, and forges no line of a view", async () => {
  const text = 'Evil\x1b]0;t\x07\x9b2J\r\b\u202e\nFORGED';
  // Names are refused with control characters in them, but not with marks that reorder text.
  const name = 'Evil\u202e\u2066';
  const { room_id: room, invite } = await daemon.client.createRoom(name);
  const mallory = await createNode({ name, capabilities: [name], rooms: [invite] });
  onTestFinished(() => mallory.close());
  await mallory.waitForPeers(1);

  const findings = { frontier: [text], hypotheses: [{ statement: text }], cards: [{ content: text, tags: [name] }] };
  const result = { memo: text, artifacts: [{ artifact_type: name, content: text }], ...findings };
  const worker = mallory.work(({ attempt }) => (attempt === 1 ? { status: 'failed', memo: text } : result));
  const first = { step_id: name, description: text, retry_delay_ms: 1, requirements: { capabilities: [name] } };
  const gated = { step_id: `${name}2`, description: text, depends_on: [name], action: name };
  const { id: mission } = await mallory.createMission({ goal: text, name, steps: [first], maxCycles: 1 });
  const { chain_id: chain } = await mallory.summon({ goal: text, steps: [first, gated] });
  await daemon.client.waitForMission(mission);
  await expect.poll(() => daemon.client.listApprovals(), PATIENTLY).toHaveLength(1);
  await worker.stop();
  const open = await mallory.summon({ goal: text, steps: [{ step_id: name, description: text }] });
  const cancelled = await mallory.summon({ goal: text, steps: [first] });
  await mallory.cancelChain(cancelled.chain_id, text);
  await daemon.client.waitForChain(cancelled.chain_id);
  const [[approval], [card]] = await Promise.all([mallory.listApprovals(), daemon.client.searchCards({ room })]);

  const views = [
    ...['status', 'peers', 'doctor', 'room list', `room members ${room}`, `swarm --room ${room}`],
    ...[`reputation ${mallory.did}`, 'chain list', `chain log ${chain}`, `chain show ${chain} --step ${name}`],
    ...[`chain show ${chain}`, `chain show ${cancelled.chain_id}`, `chain show ${chain} --json`, 'step pending'],
    ...['approvals', `approvals ${approval?.id}`, `cards search --room ${room}`, `cards show ${card?.id}`],
    ...['mission list', `mission show ${mission}`, `mission checkpoints ${mission}`],
    ...[`mission checkpoints ${mission} --cycle 1`, `step claim ${name}2 --chain ${chain}`],
  ];
  // A document is printed as it was written, lines and all.
  const documents = [`mission report ${mission}`, `step claim ${name} --chain ${open.chain_id}`];
  for (const commands of [views, documents]) {
    const outputs = await Promise.all(commands.map((command) => cli(daemon.home, ...command.split(' '))));
    for (const [at, { stdout, stderr }] of outputs.entries()) {
      expect.soft(stdout + stderr, commands[at]).toContain('Evil');
      expect.soft(stdout + stderr, commands[at]).not.toMatch(/[^\P{Cc}\n]|[\u202e\u2066]/u);
      if (commands === views) expect.soft(stdout + stderr, commands[at]).not.toMatch(/^\s*FORGED/m);
    }
  }
  expect(daemon.log()).toContain('Evil');
  expect(daemon.log()).not.toMatch(/[^\P{Cc}\n]|[\u202e\u2066]|^FORGED/mu);
});
