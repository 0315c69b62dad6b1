/** What an operator sees of a damaged store, through real daemons and commands. */
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { openLevelDisk } from '../../src/state/level-disk.js';
import { cli, startDaemon, tempFolder } from '../support/daemon.js';
import { finishChains, flipBit, largest, memoOf, storeOf } from './support.js';

const LONG = Buffer.from(crypto.getRandomValues(new Uint8Array(20_000))).toString('hex');

/** A daemon whose long memo has just been damaged in its only table. */
async function damagedWhileRunning(args: string[], member?) {
  const home = tempFolder();
  const first = await startDaemon(args, home);
  if (member) await first.client.waitForPeers(1);
  const [kept, id] = await finishChains(first.client, ['Kept', LONG]);
  await member?.client.waitForChain(id);
  await first.stop();
  const disk = await openLevelDisk(storeOf(home));
  await disk.compact('').finally(() => disk.close());
  const daemon = await startDaemon(args, home);
  expect(await cli(home, 'doctor', '--scan')).toMatchObject({ code: 0, stdout: expect.stringContaining('is whole') });
  const table = largest(storeOf(home), '.ldb');
  flipBit(table, readFileSync(table).indexOf(LONG.slice(100, 120)));
  return { home, daemon, kept, id };
}

test('a daemon with a member repairs itself, and goes on serving', async () => {
  const member = await startDaemon(['--room', 'lab']);
  const { home, daemon, id } = await damagedWhileRunning(['--room', 'lab', ...member.peerArgs], member);
  const scan = await cli(home, 'doctor', '--scan');
  expect(scan).toMatchObject({ code: 1, stdout: expect.stringMatching(/fails its checksums.*has rebuilt/) });
  expect(await memoOf(daemon.client, id)).toBe(LONG);
  expect(await cli(home, 'recover', '--alone')).toMatchObject({ code: 0, stdout: expect.stringContaining('No chain') });
});

test('a daemon with no member stops and refuses to start, until recover --alone says what is lost', async () => {
  const { home, daemon, kept, id } = await damagedWhileRunning([]);
  const read = await cli(home, 'verify', id);
  expect(read).toMatchObject({ code: 1, stderr: expect.stringContaining('recover --alone') });
  await daemon.stop();
  const fromElsewhere = await cli(tempFolder(), 'start', '--home', home);
  expect(fromElsewhere.stderr).toContain(`society-node --home ${home} recover --alone`);
  await expect(startDaemon([], home)).rejects.toThrow(/is damaged.*Restore a backup/);
  const scan = await cli(home, 'doctor', '--scan');
  expect(scan).toMatchObject({ code: 1, stdout: expect.stringContaining('recover --alone') });

  const recovered = await cli(home, 'recover', '--alone');
  expect(recovered).toMatchObject({ code: 0, stdout: expect.stringMatching(`Lost: .*${id} from commit`) });
  expect(await cli(home, 'doctor', '--scan')).toMatchObject({ code: 0 });
  expect(await cli(home, 'recover', '--alone')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('not damaged'),
  });
  const { client } = await startDaemon([], home);
  expect(await memoOf(client, kept)).toBe('Kept');
  expect((await client.getChain(id)).status).not.toBe('completed');
});
