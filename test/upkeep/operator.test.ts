/** Recovery by hand: homes that are copied or emptied with ordinary tools, and mistyped commands. */
import { cpSync, existsSync, mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Tokens } from '../../src/api/tokens.js';
import { recoverHome, scanHome } from '../../src/node/home-repair.js';
import { finishChains, MEMO, memoOf, start, storeOf } from '../damage/support.js';
import { cli, PATIENTLY, tempFolder } from '../support/daemon.js';
import { task } from '../support/sim.js';

function copyOf(home: string): string {
  const copy = join(tempFolder(), 'copy');
  cpSync(home, copy, { recursive: true });
  return copy;
}

/** A stopped home that leads one open chain, in a room whose other member has gone. */
async function stoppedLeader() {
  const home = tempFolder();
  const member = await start({ rooms: ['lab'] });
  const node = await start({ home, rooms: ['lab'], peers: member.addresses });
  await node.waitForPeers(1);
  const { chain_id } = await node.summon({ goal: 'A test', steps: [task('pay')] });
  await member.close();
  await node.close();
  return { home, chain_id };
}

const codesOf = async (node) => (await node.diagnose()).findings.map(({ code }) => code);

test('a restored node says from its first moment that it waits for members', async () => {
  const { home, chain_id } = await stoppedLeader();
  const node = await start({ home: copyOf(home) });
  expect((await node.getChain(chain_id)).steps[0].waiting?.reason).toBe('recovering');
  expect(await codesOf(node)).toContain('recovering');
  expect(node.notices).toContainEqual(expect.objectContaining({ message: expect.stringMatching(/restored.*"lab"/) }));
});

test('recover --alone on a stopped home applies to its next start, and to no copy of it', async () => {
  const { home, chain_id } = await stoppedLeader();
  const restored = copyOf(home);
  expect(await recoverHome(restored)).toBeUndefined();
  const copy = await start({ home: copyOf(restored) });
  expect(await codesOf(copy)).toContain('recovering');
  await copy.close();

  const node = await start({ home: restored });
  expect(await codesOf(node)).not.toContain('recovering');
  expect(node.notices.map(({ message }) => message)).toEqual([
    expect.stringContaining('was restored'),
    expect.stringContaining('as recover --alone asked'),
  ]);
  expect((await node.cancelChain(chain_id)).status).toBe('cancelled');
  expect(existsSync(join(restored, 'recover-alone'))).toBe(false);
});

test.each(['missing', 'empty'])('a home whose store is %s starts empty only when told to', async (state) => {
  const home = tempFolder();
  const first = await start({ home });
  await finishChains(first, [MEMO]);
  await first.close();
  rmSync(storeOf(home), { recursive: true });
  if (state === 'empty') mkdirSync(storeOf(home));

  const refusal = { code: 'storage_failed', message: expect.stringMatching(/missing or empty.*recover --alone/) };
  for (const _ of [1, 2]) await expect(start({ home })).rejects.toMatchObject(refusal);
  expect(await scanHome(home)).toEqual({ fault: expect.stringContaining('missing or empty') });
  expect(await recoverHome(home)).toMatchObject({ lost: [expect.stringContaining('every')] });
  const node = await start({ home });
  expect([node.did, await node.listChains()]).toEqual([first.did, []]);
});

test('a node that has lost its store and is given its room gets its work back', async () => {
  const member = await start({ rooms: ['lab'] });
  const options = { home: tempFolder(), rooms: ['lab'], peers: member.addresses };
  const first = await start(options);
  await first.waitForPeers(1);
  const [id] = await finishChains(first, [MEMO]);
  await member.waitForChain(id);
  await first.close();
  rmSync(storeOf(options.home), { recursive: true });

  const node = await start(options);
  expect(node.notices).toContainEqual(expect.objectContaining({ message: expect.stringContaining('was missing') }));
  await expect.poll(() => memoOf(node, id), PATIENTLY).toBe(MEMO);
});

test('a removed node is warned that nobody will see what it summons', async () => {
  const founder = await start({});
  const { invite } = await founder.createRoom('lab');
  const node = await start({ rooms: [invite] });
  await founder.waitForPeers(1);
  await founder.removeMember(node.did);
  await expect.poll(() => codesOf(node), PATIENTLY).toContain('shut_out');
  const { warnings } = await node.summon({ goal: 'A test', steps: [task('pay')] });
  expect(warnings.map(({ code }) => code)).toContain('shut_out');
});

test('the start of its ID names a token, unless it is the start of several', () => {
  const tokens = new Tokens(tempFolder());
  // Two of any seventeen share their first digit.
  const ids = Array.from({ length: 17 }, () => tokens.create({ scope: 'read' }).id);
  const shared = ids.find((id, at) => ids.findIndex((other) => other[0] === id[0]) < at) as string;
  expect(() => tokens.revoke(shared[0])).toThrow(/Several/);
  expect(tokens.revoke(shared.slice(0, 10)).id).toBe(shared);
  expect(tokens.list()).toHaveLength(16);
});

test.each([
  [['backup', '-'], /Name a file/],
  [['restore', 'no-such.backup'], /no such file\.$/],
  [['recover'], /recovers by itself.*--alone/],
  [['token', 'create', '--scope', 'admin'], /metrics, read, work, full/],
])('%j is refused in JSON, with its cause', async (args, cause) => {
  const { code, stderr } = await cli(tempFolder(), '--json', ...args);
  expect(code).toBe(2);
  expect(JSON.parse(stderr)).toEqual({ error: { code: 'invalid_input', message: expect.stringMatching(cause) } });
});
