import { execFileSync } from 'node:child_process';
import { closeSync, cpSync, existsSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { execHandler } from '../../src/agents/exec.js';
import { createNode, type HeldStep, Mission, modelAgent } from '../../src/index.js';
import { untimed } from '../../src/node/service/work/untimed.js';
import { startAssistant } from '../api/mcp-client.js';
import { modelSaying, step } from '../mission-class/support.js';
import { World } from '../sim/world.js';
import { workContext } from '../support/context.js';
import { cli, PATIENTLY, startDaemon, tempFolder } from '../support/daemon.js';
import { STEP } from '../support/held-step.js';
import { folderWith, git, PATCH, repositoryWith } from './support.js';

const context = workContext();

function attempt(cwd: string, script: string, fields: Partial<HeldStep> = {}) {
  const handler = execHandler({ command: script, cwd, stepsFolder: tempFolder() });
  return handler({ ...STEP, edits: true, ...fields }, context);
}

async function diffOf(cwd: string, script: string, fields?: Partial<HeldStep>): Promise<string> {
  const result = await attempt(cwd, `set -e; ${script}; echo done`, fields);
  expect(result).toMatchObject({ memo: 'done' });
  return result.artifacts[0].content;
}

const changedLines = (diff: string) => diff.match(/^[-+](?!-- |\+\+ ).*/gm);
const failure = (memo: RegExp) => ({ status: 'failed', memo: expect.stringMatching(memo) });
const artifactOf = (content: string) => ({ artifact_type: 'diff', cid: 'c', size: content.length, content });

/** Every file's name, kind, execute bit and bytes. */
const contentsOf = (cwd: string) =>
  execFileSync(
    'sh',
    [
      '-c',
      'f() { find . -name .git -prune -o "$@" | sort; }; f -type f -exec cksum {} +; f -type f -perm -100 -print; f -type l -print',
    ],
    { cwd, encoding: 'latin1' },
  );

describe('a diff', () => {
  const files = {
    '.gitattributes': '*.crlf text eol=crlf\n',
    'image.bin': Buffer.from([0, 1, 2, 255]),
    'latin.txt': Buffer.from('café\nthé\n', 'latin1'),
    'dos.txt': 'one\r\ntwo\r\n',
    'kept.crlf': 'one\r\ntwo\r\n',
    'run.sh': 'echo\n',
    'old name.txt': 'moved\n',
    'folder/file': 'in a folder\n',
    'no-newline': 'a',
  };
  const script = String.raw`printf '\0\377\3' > image.bin; printf 'caf\351\nno\353l\n' > latin.txt; chmod +x run.sh
    printf 'one\r\n2\r\n' | tee dos.txt > kept.crlf; mv 'old name.txt' 'nëw name.txt'; : > empty; printf b > no-newline
    rm -r folder; ln -s lib folder; echo changed > lib/file; echo new > lib/new.txt`;

  test.each(['a repository with a submodule', 'a plain folder'])('applies exactly in %s', async (kind) => {
    const cwd = kind === 'a plain folder' ? folderWith({ ...files, 'lib/file': 'a\n' }) : repositoryWith(files);
    if (kind !== 'a plain folder') git(cwd, ['submodule', 'add', repositoryWith({ file: 'a\n' }), 'lib']);
    const copy = join(tempFolder(), 'copy');
    cpSync(cwd, copy, { recursive: true });
    const diff = await diffOf(cwd, script);
    git(copy, ['apply'], diff);
    expect(contentsOf(copy)).toBe(contentsOf(cwd));
    for (const line of ['+changed', '# +noël']) expect(diff.split('\n')).toContain(line);
  });

  test('leaves out ignored files even once they are not, homes, and a log that another program writes', async () => {
    const cwd = repositoryWith({ '.gitignore': '.env\n', '.env': 'hush\n' });
    git(cwd, ['init', 'no-commit']);
    writeFileSync(join(cwd, 'notes'), 'mine\n');
    const log = openSync(join(cwd, 'run.log'), 'a');
    onTestFinished(() => closeSync(log));
    const logging = process.platform === 'linux' ? 'echo line >> run.log' : ':';
    const home = 'mkdir -p home/store; echo k > home/key; echo c > home/store/CURRENT';
    expect(changedLines(await diffOf(cwd, `echo notes > .gitignore; ${home}; ${logging}`))).toEqual([
      '-.env',
      '+notes',
    ]);
  });

  test("of a retry holds the step's earlier changes, and none that another step made in between", async () => {
    const cwd = repositoryWith({ 'shared.txt': 'first\n' });
    expect(await attempt(cwd, 'echo a1 | tee a.txt >> shared.txt; exit 1')).toEqual(failure(/code 1/));
    const other = await diffOf(cwd, 'echo b | tee b.txt >> shared.txt', { idempotency_key: 'b' });
    expect(changedLines(other)).toEqual(['+b', '+b']);
    await attempt(cwd, 'echo plain > plain.txt', { edits: false });
    expect(changedLines(await diffOf(cwd, 'echo a2 >> a.txt'))).toEqual(['+a1', '+a2', '+a1']);
  });

  test('of a revision is whole even if the records are gone, and so is that of a step the last release began', async () => {
    const cwd = repositoryWith({ 'a.txt': 'a\n' });
    const previous = { memo: '', artifacts: [artifactOf(await diffOf(cwd, 'echo one > one'))] };
    rmSync(join(cwd, '.git/society-node'), { recursive: true });
    expect(await attempt(cwd, 'echo done', { previous })).toEqual(failure(/no file has changed since the review/));
    expect(changedLines(await diffOf(cwd, 'echo two > two', { previous }))).toEqual(['+one', '+two']);

    git(cwd, ['add', '--all']);
    writeFileSync(join(cwd, '.git/society-node/01d'), git(cwd, ['write-tree']).trim());
    writeFileSync(join(cwd, 'a.txt'), 'b\n');
    expect(changedLines(await diffOf(cwd, ':', { idempotency_key: '01d' }))).toEqual(['-a', '+b']);
  });

  test('that a command only claims is no change, and a repository that git refuses is not a plain folder', async () => {
    const cwd = repositoryWith({
      answer: JSON.stringify({ memo: 'm', artifacts: [{ artifact_type: 'diff', content: PATCH }] }),
    });
    expect(await attempt(cwd, 'cat answer')).toEqual(failure(/none has changed/));
    expect(await attempt(tempFolder(), 'echo Fixed.')).toEqual(failure(/none has changed/));
    writeFileSync(join(cwd, '.git', 'config'), '[');
    await expect(attempt(cwd, 'touch b')).rejects.toThrow(/bad config/);
  });
});

test("a reviewer's change is refused and undone, with a copy kept", async () => {
  const cwd = repositoryWith({ 'a.txt': 'a\n' });
  const inputs = [{ step_id: 'fix', memo: '', artifacts: [artifactOf(await diffOf(cwd, 'echo fixed > a.txt'))] }];
  const review = { kind: 'review' as const, edits: false, idempotency_key: 'e', inputs, subjects: ['fix'] };
  const approve = `echo '{"decision": "approve", "cost": 2}'`;
  const before = contentsOf(cwd);
  const refused = await attempt(cwd, `echo mine >> a.txt; echo new > b.txt; ${approve}`, review);
  expect(refused).toEqual({ ...failure(/must not edit files, and this one changed a\.txt, b\.txt/), cost: 2 });
  expect(contentsOf(cwd)).toBe(before);
  expect(readFileSync(/copy is in (\S+)\. /.exec(refused.memo)[1], 'utf8')).toContain('+mine');
  expect(await attempt(cwd, approve, review)).toMatchObject({ decision: 'approve' });
});

test('steps that share a folder, in one daemon or two, each sign their own changes, also after a kill -9', async () => {
  const cwd = repositoryWith({ 'a.txt': 'a\n' });
  const command = `id=$(sed 's/.*"step_id":"\\([^"]*\\)".*/\\1/' "$SOCIETY_STEP_FILE"); sleep 0.2
    [ $id = idle ] || echo $id >> $id.txt; [ -e .git/hang ] && rm .git/hang && sleep 600; sleep 0.2; echo done`;
  const args = ['--exec', command, '--cwd', cwd, '--concurrency', '2'];
  const leader = await startDaemon(['--lease', '2s']);
  const { invite } = await leader.client.getInvite();
  const summon = async (...steps: object[]) => (await leader.client.summon({ goal: 'g', steps })).chain_id;
  const linesBy = async (chain: string) =>
    (await leader.client.waitForChain(chain)).steps.map(({ result, reason }) =>
      result ? changedLines(result.artifacts[0]?.content ?? '') : reason,
    );
  const editing = (id: string) => step(id, { edits: true, max_retries: 0 });

  const doomed = await startDaemon([...args, '--room', invite]);
  writeFileSync(join(cwd, '.git/hang'), '');
  const interrupted = await summon(step('killed', { edits: true }));
  await expect.poll(() => existsSync(join(cwd, '.git/hang')), PATIENTLY).toBe(false);
  await doomed.stop('SIGKILL');
  await Promise.all([1, 2].map(() => startDaemon([...args, '--room', invite])));
  const chains = [await summon(editing('one'), editing('two'), step('plain')), await summon(editing('idle'))];

  expect(await Promise.all([interrupted, ...chains].map(linesBy))).toEqual([
    [['+killed', '+killed']],
    [['+one'], ['+two'], null],
    [expect.stringMatching(/none has changed/)],
  ]);
});

test("waiting for the folder does not use up a step's timeout, and running does", async () => {
  const world = new World({ seed: 'waiting' });
  const { client } = await world.start('leader');
  const worker = await world.start('worker');
  const pause = (ms: number) => new Promise<void>((resolve) => world.scheduler.after(ms, resolve));
  worker.client.work(
    async ({ description }, { signal }) => {
      const [waiting, running] = JSON.parse(description);
      await untimed(signal, pause(waiting));
      await pause(running);
      return 'done';
    },
    { concurrency: 3 },
  );
  await world.run(client.waitForPeers(1));
  const outcomeOf = async (...times: number[]) => {
    const steps = [step('a', { description: JSON.stringify(times), timeout_ms: 5_000, max_retries: 0 })];
    const { chain_id } = await client.summon({ goal: 'g', steps });
    return (await client.waitForChain(chain_id, { timeoutMs: 900_000 })).steps[0].history[0].outcome;
  };
  const outcomes = Promise.all([outcomeOf(60_000, 4_000), outcomeOf(60_000, 9_000), outcomeOf(600_000, 0)]);
  expect(await world.run(outcomes)).toEqual(['accepted', 'timed_out', 'timed_out']);
});

describe('a step that edits needs a change', () => {
  const diff = (content: string) => ({ memo: 'Fixed.', artifacts: [{ artifact_type: 'diff', content }] });

  test('from a model, with or without a folder, and from a handler', async () => {
    const steps = [step('fix', { edits: true, max_retries: 0 })];
    const reasonWith = async (executor) => (await new Mission({ goal: 'Fix it', steps, executor }).run()).reason;
    const { model } = modelSaying('Fixed.');
    expect(await reasonWith(modelAgent({ model, cwd: repositoryWith({}) }))).toMatch(/none has changed/);
    expect(await reasonWith(modelAgent({ model }))).toMatch(/shows no change/);
    expect(await reasonWith(() => 'Fixed.')).toMatch(/shows no change/);
    expect(await reasonWith(() => diff(PATCH))).toBeUndefined();
  });

  test('by hand, where the step stays held, and a revision needs another', async () => {
    const node = await createNode();
    onTestFinished(() => node.close());
    const steps = [step('fix', { edits: true }), step('check', { kind: 'review', depends_on: ['fix'] })];
    await node.summon({ goal: 'g', steps, allow_self_review: true });
    await node.claimStep('fix');
    for (const content of ['', ' \n', '- I fixed it\n', 'diff --git a/a b/a\n--- a/a\n+++ b/a\n'])
      await expect(node.submitStep('fix', diff(content))).rejects.toMatchObject({ code: 'invalid_input' });
    await node.submitStep('fix', diff(PATCH));
    await node.claimStep('check');
    await node.reviewStep('check', { decision: 'request_revision' });
    await node.getPendingSteps({ waitMs: 30_000 });
    await expect(node.submitStep('fix', diff(PATCH))).rejects.toThrow(/no file has changed since the review/);
    expect(await node.submitStep('fix', { status: 'failed', memo: 'I cannot.' })).toEqual({ state: 'accepted' });
  });

  test('over HTTP, MCP and the command line', async () => {
    const { client, home } = await startDaemon();
    const { chain_id } = await client.summon({ goal: 'g', steps: [step('fix', { edits: true })] });
    const assistant = await startAssistant('2.x', home);
    await assistant.call('get_pending_steps');
    expect((await assistant.attempt('submit_step', { step_id: 'fix', memo: 'Fixed.' })).json).toMatch(
      /shows no change/,
    );
    await assistant.call('release_step', { step_id: 'fix' });

    await client.claimStep('fix');
    await expect(client.submitStep('fix', { memo: 'Fixed.' })).rejects.toThrow(/shows no change/);
    const submit = ['step', 'submit', 'fix', '--memo', 'Fixed.'];
    expect(await cli(home, ...submit)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('--artifact diff=FILE'),
    });
    await cli(home, ...submit, '--artifact', `diff=${join(folderWith({ patch: PATCH }), 'patch')}`);
    expect(await client.waitForChain(chain_id)).toMatchObject({ status: 'completed' });
  });
});
