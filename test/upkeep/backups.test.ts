import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { findEndpoint } from '../../src/api/home-files.js';
import { readBackupFile, writeBackupFile } from '../../src/backup/backup-file.js';
import { backupOf } from '../../src/backup/contents.js';
import { encodeBackup, entry } from '../../src/backup/format.js';
import { restoreHome } from '../../src/backup/restore.js';
import { createNode, type NodeOptions } from '../../src/index.js';
import { loadIdentity } from '../../src/node/adapters/home.js';
import { openLevelDisk } from '../../src/state/level-disk.js';
import { cli, HAS_SANDBOX, PATIENTLY, startCli, startDaemon, tempFolder } from '../support/daemon.js';
import { agreeable, statuses, task } from '../support/sim.js';

const FIRST_RELEASE = new URL('../compatibility/releases/0.1.0/home', import.meta.url);
const modeOf = (path: string) => statSync(path).mode & 0o777;
const newPath = (name: string) => join(tempFolder(), name);
const restore = (file: string, home: string) => readBackupFile(file, (reader) => restoreHome(home, reader));

async function start(options: NodeOptions) {
  const node = await createNode(options);
  onTestFinished(() => node.close());
  return node;
}

async function backedUp(options = {}) {
  const [home, file] = [newPath('home'), newPath('backup')];
  const node = await start({ home, ...options });
  const { chain_id } = await node.summon({ goal: 'Kept', steps: [task('t')] });
  await writeBackupFile(file, backupOf(home));
  return { home, file, node, chain_id };
}

test('a backup of a running daemon restores as a node that waits for members, and gets its later work back', async () => {
  const [home, file] = [tempFolder(), newPath('backup')];
  writeFileSync(join(home, 'config.yaml'), 'name: ada\nroom: lab\n');
  const ada = await startDaemon([], home);
  const member = await start({ home: tempFolder(), rooms: ['lab'], peers: ada.addresses });
  await ada.client.waitForPeers(1);
  const { chain_id } = await ada.client.summon({ goal: 'Kept', steps: [task('one'), task('two', ['one'])] });
  expect(await cli(home, 'backup', file)).toMatchObject({ code: 0, stdout: expect.stringContaining(ada.did) });
  expect(modeOf(file)).toBe(0o600);
  await member.claimStep('one');
  await member.submitStep('one', { memo: 'after the backup' });
  const refused = await cli(home, 'restore', file);
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining('A daemon is running') });
  expect(await cli(home, 'stop')).toMatchObject({ code: 0, stdout: 'Stopped.\n' });
  await member.leaveRoom('lab');

  const elsewhere = newPath('new home');
  expect((await cli(elsewhere, 'restore', file)).code).toBe(0);
  expect(['.', 'key', 'store'].map((name) => modeOf(join(elsewhere, name)))).toEqual([0o700, 0o600, 0o700]);
  const { client } = await startDaemon([], elsewhere);
  const waiting = { did: ada.did, name: 'ada', stuck: [{ id: chain_id, reason: 'recovering' }] };
  await expect.poll(() => client.getStatus(), PATIENTLY).toMatchObject(waiting);
  await member.joinRoom((await client.getInvite()).invite);
  await expect.poll(async () => statuses(await client.getChain(chain_id)).one, PATIENTLY).toBe('completed');
}, 120_000);

test("only the home's own token gets a backup, and a copy of the home does not lead to the daemon", async () => {
  const [home, copy] = [tempFolder(), tempFolder()];
  await startDaemon([], home);
  const { url, token } = await findEndpoint(home);
  const post = (path: string, bearer: string, body = {}) =>
    fetch(`${url}/v1/${path}`, {
      method: 'POST',
      headers: { authorization: `Bearer ${bearer}` },
      body: JSON.stringify(body),
    });
  const { pass } = await (await post('createPass', token)).json();
  const full = await (await post('createToken', token, { scope: 'full' })).json();
  for (const bearer of [pass, full.token]) expect((await post('backup', bearer)).status).toBe(403);
  const backup = await (await post('backup', token)).text();
  expect([backup.includes(readFileSync(join(home, 'key'), 'utf8')), backup.includes(token)]).toEqual([true, false]);

  for (const name of ['api.json', 'api-token']) cpSync(join(home, name), join(copy, name));
  expect(await findEndpoint(copy)).toBeUndefined();
}, 60_000);

test('stop --drain ends the daemon once its step is delivered', async () => {
  const [home, work] = [tempFolder(), tempFolder()];
  const leader = await start({});
  const { invite } = await leader.getInvite();
  const command = 'until [ -e go ]; do sleep 0.05; done; echo finished';
  const { client } = await startDaemon(['--room', invite, '--exec', command, '--cwd', work], home);
  const { chain_id } = await leader.summon({ goal: 'Drain', steps: [task('one'), task('two', ['one'])] });
  await expect.poll(async () => (await client.getStatus()).holding, PATIENTLY).toHaveLength(1);
  const stopping = startCli(home, ['stop', '--drain']);
  await expect.poll(async () => (await client.getStatus()).draining, PATIENTLY).toBe(true);
  writeFileSync(join(work, 'go'), '');
  expect(await stopping.finished).toMatchObject({ code: 0, stderr: expect.stringContaining('Waiting for 1 step') });
  expect((await leader.getChain(chain_id)).steps).toMatchObject([{ result: { memo: 'finished' } }, { history: [] }]);
  expect(await findEndpoint(home)).toBeUndefined();
}, 90_000);

test.skipIf(!HAS_SANDBOX)(
  'a command in the sandbox cannot read a backup',
  async () => {
    const [home, work] = [tempFolder(), tempFolder()];
    const { client } = await startDaemon(['--exec', 'cat notes backup; true', '--cwd', work], home);
    writeFileSync(join(work, 'notes'), 'in the open');
    expect((await cli(home, 'backup', join(work, 'backup'))).code).toBe(0);
    const { chain_id } = await client.summon({ goal: 'Look', steps: [task('t')] });
    expect((await client.waitForChain(chain_id)).steps[0].result.memo).toBe('in the open');
  },
  90_000,
);

test('a backup that is taken under load is one moment of the store, and has the research agents', async () => {
  const { home, node, file } = await backedUp({ research: { agents: 1 } });
  node.work(() => 'x'.repeat(20_000) + Math.random(), { concurrency: 4 });
  const steps = Array.from({ length: 100 }, (_, at) => task(`s${at}`, at > 0 ? [`s${at - 1}`] : []));
  const { chain_id } = await node.summon({ goal: 'Busy', steps });
  await expect.poll(async () => statuses(await node.getChain(chain_id)).s20, PATIENTLY).toBe('completed');
  await writeBackupFile(file, backupOf(home));
  await node.close();

  const copy = newPath('home');
  await restore(file, copy);
  expect(loadIdentity(join(copy, 'research/agent-1')).did).toBe(loadIdentity(join(home, 'research/agent-1')).did);
  const restored = await start({ home: copy });
  expect(statuses(await restored.getChain(chain_id)).s20).toBe('completed');
  expect(await restored.verify(chain_id)).toEqual({ ok: true, problems: [] });
}, 90_000);

test('a restore sets aside what it replaces, and leaves the rest and the tokens alone', async () => {
  const { home, node, file, chain_id } = await backedUp();
  await expect(restore(file, home)).rejects.toMatchObject({ code: 'home_locked' });
  node.work(agreeable);
  await node.waitForChain(chain_id);
  await node.close();
  for (const name of ['notes.txt', 'api-token']) writeFileSync(join(home, name), 'mine');

  const { replaced } = await restore(file, home);
  for (const name of ['notes.txt', 'api-token']) expect(readFileSync(join(home, name), 'utf8')).toBe('mine');
  expect((await (await start({ home })).getChain(chain_id)).status).toBe('open');
  expect((await (await start({ home: replaced })).getChain(chain_id)).status).toBe('completed');
});

test('a file that is cut or changed anywhere is refused, and leaves nothing behind', async () => {
  const { file } = await backedUp();
  const whole = readFileSync(file);
  const places = [0, 25, 40, 200, whole.length >> 1, whole.length - 41, whole.length - 32, whole.length - 1];
  const flipped = (at: number) => whole.map((byte, index) => (index === at ? byte ^ 1 : byte));
  const home = newPath('home');
  for (const bytes of [
    ...places.flatMap((at) => [whole.subarray(0, at), flipped(at)]),
    Buffer.concat([whole, whole]),
  ]) {
    writeFileSync(file, bytes);
    await expect(restore(file, home)).rejects.toMatchObject({ code: 'invalid_input' });
    expect(existsSync(home)).toBe(false);
  }
});

test.each([entry('file', '../out'), entry('home', '../out'), entry('file', 'api-token')])(
  'a backup that names the $type $name is refused',
  async (stray) => {
    const [file, home] = [newPath('backup'), newPath('home')];
    const header = { did: loadIdentity(tempFolder()).did, createdAt: 0, leftOut: [] };
    await writeBackupFile(file, encodeBackup(header, [entry('home'), stray]));
    await expect(restore(file, home)).rejects.toThrow(/is damaged/);
    expect(readdirSync(join(home, '..'))).toEqual([]);
  },
);

test("neither command touches another node's home, its backup, or any other file", async () => {
  const [{ file, home }, other] = [await backedUp(), await backedUp()];
  await other.node.close();
  await expect(restore(file, other.home)).rejects.toThrow(/is the home of/);
  for (const path of [other.file, join(home, 'key')]) {
    const before = readFileSync(path);
    await expect(writeBackupFile(path, backupOf(home))).rejects.toThrow(/not a backup of this node/);
    expect(readFileSync(path)).toEqual(before);
  }
  expect(loadIdentity(other.home).did).toBe(other.node.did);
});

test('damage is not backed up, and the earlier backup stays', async () => {
  const { home, node, file } = await backedUp();
  await node.close();
  const disk = await openLevelDisk(join(home, 'store'));
  const [[key, value]] = await disk.scan('rooms/');
  await disk.write([[key, value.map((byte, at) => (at === 9 ? byte ^ 1 : byte))]]);
  await disk.close();
  const before = readFileSync(file);
  await expect(writeBackupFile(file, backupOf(home))).rejects.toThrow(/No backup was made.*checksum/);
  rmSync(join(home, 'store'), { recursive: true });
  await expect(writeBackupFile(file, backupOf(home))).rejects.toThrow(/No backup was made.*is missing/);
  expect([readFileSync(file), readdirSync(join(file, '..'))]).toEqual([before, ['backup']]);
});

test("the first release's home is backed up as it is, and opens once restored", async () => {
  const [home, copy, file] = [newPath('home'), newPath('home'), newPath('backup')];
  cpSync(FIRST_RELEASE, home, { recursive: true });
  await writeBackupFile(file, backupOf(home));
  const disk = await openLevelDisk(join(home, 'store'));
  expect(String(Buffer.from(disk.get('format')))).toBe('1');
  await disk.close();
  await restore(file, copy);
  const chainsIn = async (folder: string) =>
    (await (await start({ home: folder })).listChains()).map(({ goal }) => goal);
  const chains = await chainsIn(copy);
  expect([chains.length > 0, chains]).toEqual([true, await chainsIn(home)]);
});

test('no node starts in a home whose restore was cut short, until it is restored again', async () => {
  const { home, node, file } = await backedUp();
  await node.close();
  writeFileSync(join(home, 'restoring'), '');
  for (const name of ['key', 'store']) rmSync(join(home, name), { recursive: true });
  await expect(start({ home })).rejects.toThrow(/has not finished/);
  await restore(file, home);
  expect((await start({ home })).did).toBe(node.did);
});

test('a backup says what it leaves out, which includes backups that are kept in the home', async () => {
  const { home } = await backedUp();
  mkdirSync(join(home, 'work'));
  await writeBackupFile(join(home, 'monday'), backupOf(home));
  expect((await writeBackupFile(join(home, 'tuesday'), backupOf(home))).leftOut).toEqual(['monday', 'work']);
});
