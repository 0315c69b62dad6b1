import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { createNode } from '../../src/index.js';
import { cli, PATIENTLY, startDaemon, tempFolder } from '../support/daemon.js';

test('members are removed with their research agents, admitted, replaced and revoked from the command line', async () => {
  const ada = await startDaemon(['--name=ada']);
  onTestFinished(() => ada.stop());
  const { invite } = await ada.client.createRoom('lab');
  const home = tempFolder();
  const ben = await createNode({ name: 'ben', rooms: [invite] });
  const eve = await createNode({ name: 'eve', rooms: [invite], home, research: { agents: 1 } });
  onTestFinished(async () => void (await Promise.all([ben.close(), eve.close()])));
  await ada.client.waitForPeers(3, { room: 'lab' });
  const namesAfter = async (...args: string[]) =>
    JSON.parse((await cli(ada.home, '--json', 'room', ...args)).stdout)
      .members.map(({ name }) => name)
      .sort();
  const peers = async () => (await ada.client.getPeers('lab')).map(({ name }) => name).sort();

  expect(await namesAfter('remove', 'eve')).toEqual(['ada', 'ben']);
  await namesAfter('admit', 'eve');
  await expect.poll(peers, PATIENTLY).toEqual(['ben', 'eve', 'eve/research-1']);
  expect((await cli(ada.home, 'room', 'admin', 'add', 'ben')).stdout).toMatch(/^ben .* admin$/m);

  const file = join(tempFolder(), 'revocation.txt');
  expect((await cli(home, 'key', 'revocation', '-o', file)).stdout).toContain(eve.did);
  expect(statSync(file).mode & 0o777).toBe(0o600);
  expect((await cli(home, 'key', 'revocation', '-o', file)).stderr).toContain('exists already');
  expect((await cli(tempFolder(), 'key', 'revocation', '-o', `${file}2`)).stderr).toContain('has no key');
  writeFileSync(file, `\ufeff${readFileSync(file, 'utf8').replaceAll('\n', '\r\n')}`, 'utf16le');
  expect((await cli(ada.home, 'key', 'revoke', file)).stdout).toBe(`Revoked ${eve.did} in "lab".\n`);
  expect(await peers()).toEqual(['ben']);

  expect(await namesAfter('replace', 'eve', 'ben')).toEqual(['ada', 'ben']);
  const { stdout } = await cli(ada.home, 'room', 'members', 'lab', '--removed');
  expect(stdout).toMatch(new RegExp(`^eve +${eve.did} +revoked +${ben.did}$`, 'm'));
});
