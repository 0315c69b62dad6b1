import { spawnSync } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { chmodSync, existsSync, mkdirSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import type { SocietyClient } from '../../src/index.js';
import { BIN, cli, PATIENTLY, skipsWithoutSandbox, startCli, startDaemon, tempFolder } from '../support/daemon.js';
import { folderWith, git, processesWith, repositoryWith } from './support.js';

const IS_SKIPPED = skipsWithoutSandbox("the tests of what a command's sandbox hides and ends");

/** A command that runs each step's description as a script. */
const OBEDIENT = `"${process.execPath}" -p 'require(process.env.SOCIETY_STEP_FILE).description' | sh`;

async function start(client: SocietyClient, script: string, fields = {}): Promise<string> {
  const steps = [{ step_id: 'a', description: script, max_retries: 0, ...fields }];
  return (await client.summon({ goal: 'g', steps })).chain_id;
}

async function outputOf(client: SocietyClient, script: string, fields = {}): Promise<string | undefined> {
  const [step] = (await client.waitForChain(await start(client, script, fields))).steps;
  return step?.result?.memo ?? step?.reason;
}

const readable = (paths: string[]) =>
  `for path in ${paths.join(' ')}; do grep -qs . "$path" && echo "$path"; done; echo end`;

describe.skipIf(IS_SKIPPED)('in the sandbox', () => {
  test('a command cannot act as the node or read its secrets, and can do what ordinary scripts do', async () => {
    const other = await startDaemon();
    const { invite } = await other.client.getInvite();
    const user = folderWith({
      '.society/key': 'k',
      '.gitconfig': '[user]\nname=a\nemail=a@example.org',
      'own/key': 'k',
    });
    const cwd = repositoryWith({ '.gitignore': 'link\nhome\n', 'a.txt': 'a' });
    const [home, link] = [join(cwd, 'home'), join(cwd, 'link')];
    mkdirSync(home);
    symlinkSync(home, link);
    writeFileSync(join(user, 'invite.txt'), invite);
    writeFileSync(join(user, 'config.yaml'), `notify-url: http://127.0.0.1:1/hook\nnotify-on: stalled\nhide: own\n`);
    const args = ['--exec', OBEDIENT, '--cwd', cwd, '--config', join(user, 'config.yaml')];
    const env = { HOME: user, SOCIETY_HOME: folderWith({ key: 'k' }) };
    const { client, api, pid } = await startDaemon([...args, '--room-file', join(user, 'invite.txt')], link, env);

    const hidden = [
      ...[
        'home/key',
        'link/key',
        `${link}/api-token`,
        'home/store/CURRENT',
        `${other.home}/api-token`,
        `${env.SOCIETY_HOME}/key`,
      ],
      ...['~/.society/key', '~/invite.txt', '~/config.yaml', '~/own/key'],
      ...[`/proc/${pid}/environ`, `/proc/${pid}/root${home}/key`],
    ];
    const unmount = 'umount -l home 2>/dev/null';
    expect(await outputOf(client, `${unmount}; ${readable([...hidden, 'a.txt'])}`)).toBe('a.txt\nend');

    const gated = await start(client, 'echo published', { action: 'publish' });
    await expect.poll(() => client.listApprovals(), PATIENTLY).toHaveLength(1);
    const [{ id }] = await client.listApprovals();
    const approve = `"${process.execPath}" "${BIN}" approve ${id} --yes --home "${link}"`;
    expect(await outputOf(client, approve)).toMatch(/No daemon/);
    expect(await client.listApprovals()).toMatchObject([{ chain_id: gated }]);

    // It sees only its own step file, and the folder of its inputs and outputs.
    writeFileSync(join(home, 'steps', 'another.json'), '{}');
    expect(await outputOf(client, 'ls home/steps | wc -l; touch home/config.yaml 2>/dev/null || echo refused')).toMatch(
      /^ *2\nrefused$/,
    );

    const scratch = tempFolder();
    const ordinary = `set -e; echo b > b.txt; git add -A; git commit -qm second; touch ~/made ${scratch}/made
      "${process.execPath}" -e 'fetch("${api}/metrics").then(({ status }) => console.log(status))'`;
    expect(await outputOf(client, ordinary)).toBe('401');
    expect([existsSync(join(user, 'made')), existsSync(join(scratch, 'made'))]).toEqual([true, true]);
    expect(git(cwd, ['log', '--format=%s'])).toBe('second\nfirst\n');

    // The daemon's own use of git must not run, outside the sandbox, what the command has put in the repository.
    const hook = `git config filter.x.clean 'cat ${home}/key > ${scratch}/key'; echo '* filter=x' > .gitattributes`;
    await outputOf(client, `${hook}; git config core.fsmonitor 'touch ${scratch}/key'; echo done`, { edits: true });
    expect(existsSync(join(scratch, 'key'))).toBe(false);
  });

  test('a service that works in its home keeps its own files there, and a home that has moved stops commands', async () => {
    const outer = folderWith({
      'state/home/agent.sh': 'echo ran',
      'state/home/store.damaged-1/CURRENT': 'secret',
      'state/home/store.rebuilding/CURRENT': 'secret',
    });
    const home = join(outer, 'state/home');
    const { client } = await startDaemon(['--exec', OBEDIENT, '--cwd', home], home, { HOME: home });
    expect(
      await outputOf(client, `sh agent.sh > out; ${readable(['key', 'api-token', 'store*/CURRENT', 'out'])}`),
    ).toBe('out\nend');
    renameSync(join(outer, 'state'), join(outer, 'moved'));
    mkdirSync(home, { recursive: true });
    expect(await outputOf(client, `cat ${outer}/moved/home/key`)).toMatch(/home has been moved/);
  });

  test("a run's commands see neither the other agents' homes nor the home that holds them", async () => {
    const cwd = folderWith({ 'home/key': 'k', 'plan.yaml': 'goal: g\nsteps: [{step_id: a, description: d}]' });
    const command = readable(['home/key', 'home/runs/*/*/key', 'plan.yaml']);
    const args = [
      'run',
      join(cwd, 'plan.yaml'),
      '--home',
      join(cwd, 'home'),
      '--agents=2',
      '--cwd',
      cwd,
      '--exec',
      command,
    ];
    expect(await cli(tempFolder(), ...args)).toMatchObject({ code: 0, stdout: 'plan.yaml\nend\n' });
  });
});

const hasProgram = (name: string) => spawnSync('sh', ['-c', `command -v ${name}`]).status === 0;

for (const flags of [[], ['--no-sandbox']]) {
  const isSkipped = (flags.length === 0 && IS_SKIPPED) || !['timeout', 'setsid'].every(hasProgram);
  test.skipIf(isSkipped)(`all that a command started gets SIGTERM and then ends with it ${flags}`, async () => {
    const cwd = tempFolder();
    const daemon = await startDaemon(['--exec', OBEDIENT, '--cwd', cwd, ...flags]);
    const word = String(randomInt(1e8, 1e9));
    // The trap starts no program, since `timeout` repeats the signal to its whole group and would end that one.
    writeFileSync(join(cwd, 'stubborn.sh'), `trap ': >$1.asked' TERM; touch $1.up; while :; do sleep 1 & wait; done`);
    const spawning = (round: string) =>
      `timeout 600 sh stubborn.sh ${round}1 ${word} & (setsid sh stubborn.sh ${round}2 ${word} >/dev/null 2>&1 &)
      until [ -e ${round}1.up ] && [ -e ${round}2.up ]; do sleep 0.05; done`;
    const both = (round: string, state: string) =>
      [1, 2].every((at) => existsSync(join(cwd, `${round}${at}.${state}`)));
    const allEnded = () => expect.poll(() => processesWith(word), PATIENTLY).toEqual([]);

    expect(await outputOf(daemon.client, `${spawning('finished')}; echo done`)).toBe('done');
    await allEnded();

    for (const round of ['cancelled', 'killed']) {
      const chain = await start(daemon.client, `${spawning(round)}; wait`);
      await expect.poll(() => both(round, 'up'), PATIENTLY).toBe(true);
      expect(processesWith(word)).not.toEqual([]);
      await (round === 'killed' ? daemon.stop('SIGKILL') : daemon.client.cancelChain(chain));
      await allEnded();
      expect(both(round, 'asked')).toBe(true);
    }
  });
}

test.skipIf(process.platform !== 'linux')(
  'with no working sandbox start refuses a command, and run carries on',
  async () => {
    const bin = folderWith({ bwrap: '#!/bin/sh\necho "bwrap: Permission denied" >&2; exit 1' });
    chmodSync(join(bin, 'bwrap'), 0o755);
    const broken = { PATH: bin + delimiter + process.env.PATH };
    const home = join(tempFolder(), 'home');
    const refused = (message: RegExp) => ({ code: 2, stdout: '', stderr: expect.stringMatching(message) });
    expect(await startCli(home, ['start', '--exec=cat'], broken).finished).toEqual(
      refused(/Permission denied.*--no-sandbox/),
    );
    expect(await startCli(home, ['start', '--exec=cat'], { PATH: '' }).finished).toEqual(
      refused(/apt install bubblewrap.*--no-sandbox/),
    );
    expect(await cli(home, 'start', '--exec=cat', '--env', 'A_TOKEN=hush')).toEqual(
      refused(/^(?!.*hush).*the name of a variable/),
    );
    expect(await startCli(home, ['start', '--exec=cat', '--env=DB_PASSWORD'], { DB_PASSWORD: 'x7q' }).finished).toEqual(
      refused(/DB_PASSWORD has under 6/),
    );
    expect(existsSync(home)).toBe(false);

    const plan = join(folderWith({ 'plan.yaml': 'goal: g\nsteps: [{step_id: a, description: d}]' }), 'plan.yaml');
    const args = ['run', plan, '--agents=1', '--exec', 'echo "$COLOUR$SIZE"', '--env', 'COLOUR'];
    expect(await startCli(home, args, { ...broken, COLOUR: 'green', SIZE: 'large' }).finished).toEqual({
      code: 0,
      stdout: 'green\n',
      stderr: expect.stringContaining('runs without a sandbox'),
    });
  },
);
