/** Whole commits that come after a damaged one, and that no member has. */
import { describe, expect, test } from 'vitest';
import { openLevelDisk } from '../../src/state/level-disk.js';
import { PATIENTLY, tempFolder } from '../support/daemon.js';
import { lab, task } from '../support/sim.js';
import { flip, keysOf, rebuildDrive } from './drives.js';
import { start, storeOf } from './support.js';

const LONG = 'PAY 100. '.repeat(2_000);
const STEPS = [task('seen'), task('unseen', ['seen']), task('open', ['unseen'])];
const memosOf = ({ steps }) => steps.map(({ result }) => result?.memo);
const gapsIn = ({ findings }) => findings.filter(({ message }) => message.includes('cannot read'));

async function complete(client, step: string, memo: string) {
  await client.claimStep(step);
  await client.submitStep(step, { memo });
}

test('on LevelDB, they outlast restarts, and come back once a member returns the damaged commit', async () => {
  const [home, memberHome] = [tempFolder(), tempFolder()];
  const member = await start({ home: memberHome, rooms: ['lab'] });
  const first = await start({ home, rooms: ['lab'], peers: member.addresses });
  await first.waitForPeers(1);
  const { chain_id: id } = await first.summon({ goal: 'A test', steps: STEPS });
  await complete(first, 'seen', 'Seen');
  await expect.poll(async () => memosOf(await member.getChain(id))[0], PATIENTLY).toBe('Seen');
  await member.close();
  await complete(first, 'unseen', LONG);
  await first.close();

  const disk = await openLevelDisk(storeOf(home));
  const [key, value] = (await disk.scan('')).filter(([one]) => one.includes(`/commits/${id}/`))[1];
  await disk.write([[key, value.map((byte, at) => (at === 40 ? byte ^ 8 : byte))]]).finally(() => disk.close());

  const repaired = await start({ home });
  expect(gapsIn(await repaired.diagnose())).toMatchObject([
    { level: 'problem', message: expect.stringContaining(`cannot read commit 1 of ${id}`) },
  ]);
  await repaired.close();
  const node = await start({ home });
  node.work(() => 'Later');
  const back = await start({ home: memberHome, peers: node.addresses });
  for (const one of [node, back]) expect(memosOf(await one.waitForChain(id))).toEqual(['Seen', LONG, 'Later']);
  await expect.poll(async () => gapsIn(await node.diagnose()), PATIENTLY).toEqual([]);
  expect(await back.verify(id)).toEqual({ ok: true, problems: [] });
});

describe('with a member in reach that has none of the results', () => {
  /** `b` has the first result, and is down. `c` has only the chain's start. `a` has both results, and has stopped. */
  async function scene() {
    const room = await lab({ a: {}, b: {}, c: {} });
    const { a, b, c, run, world, summon } = room;
    const id = await summon(STEPS);
    await world.advance(1_000);
    await c.stop();
    await run(complete(a.client, 'seen', `Seen ${LONG}`));
    await world.advance(1_000);
    await b.stop();
    const seenBlobs = keysOf(a, '/chunks/');
    await run(complete(a.client, 'unseen', LONG));
    await a.stop();
    await c.restart();
    const commits = keysOf(a, `/commits/${id}/`).sort();
    const repair = async (keys: string[]) => {
      expect(keys).not.toEqual([]);
      for (const key of keys) flip(a, key);
      await rebuildDrive(a);
      await a.restart();
      const notices: string[] = [];
      a.client.on('notice', ({ message }) => notices.push(message));
      a.client.work(() => 'Later');
      await world.advance(30_000);
      return notices;
    };
    return { ...room, id, commits, seenBlobs, repair };
  }

  test.each([
    ['commit 1', ({ commits }) => [commits[1]]],
    ['commits 1 to 2', ({ commits }) => commits.slice(1, 3)],
    ['a blob of commit 2', ({ seenBlobs }) => seenBlobs],
  ])('the leader names %s, and waits through a prune and a second repair', async (what, keysIn) => {
    const made = await scene();
    const { a, b, c, id, run, get, ended, world, repair } = made;
    expect(await repair(keysIn(made))).toContainEqual(expect.stringContaining(`cannot read ${what} of ${id}`));
    expect((await get(id)).steps[0].waiting.reason).toBe('recovering');
    await run(a.client.prune({ olderThanMs: 0 }));
    await a.stop();
    await repair(keysOf(a, '/gaps/'));

    await b.restart();
    for (const host of [a, b, c]) expect(memosOf(await ended(id, host))).toEqual([`Seen ${LONG}`, LONG, 'Later']);
    await world.advance(5_000);
    expect([...keysOf(a, '/gaps/'), ...keysOf(a, '/orphans/')]).toEqual([]);
  });

  test.each([
    ['one in the middle', 3],
    ['the last', 4],
  ])('only the operator gives up a commit that nobody has: %s', async (_, seq) => {
    const { a, b, id, run, get, ended, commits, repair } = await scene();
    await b.restart();
    await repair([commits[seq]]);
    expect(gapsIn(await run(a.client.diagnose()))).toMatchObject([
      {
        message: expect.stringContaining(`commit ${seq} of ${id}`),
        remedy: expect.stringContaining('recover --alone'),
      },
    ]);
    expect(memosOf(await get(id))).toEqual([`Seen ${LONG}`, undefined, undefined]);

    expect(await run(a.client.recover({ alone: true }))).toEqual({ recovered: [id] });
    expect(memosOf(await ended(id, b))).toEqual([`Seen ${LONG}`, 'Later', 'Later']);
    expect(gapsIn(await run(a.client.diagnose()))).toEqual([]);
    expect(keysOf(a, '/orphans/')).toEqual([]);
  });
});

test('a long run of them comes back whole', async () => {
  const { a, b, run, world, summon, ended } = await lab({ a: {}, b: {} });
  const steps = Array.from({ length: 150 }, (_, n) => task(`s${n}`, n > 0 ? [`s${n - 1}`] : []));
  const id = await summon(steps);
  await world.advance(1_000);
  await b.stop();
  a.client.work(({ step_id }) => step_id);
  const memos = memosOf(await ended(id));
  await a.stop();
  flip(a, keysOf(a, `/commits/${id}/`).sort()[0]);
  await rebuildDrive(a);
  await a.restart();
  await b.restart();
  await world.advance(10_000);
  for (const { client } of [a, b]) expect(memosOf(await run(client.getChain(id)))).toEqual(memos);
});

test('one that no majority had stored is not taken for committed', async () => {
  const { a, b, c, run, world, summon, when, ended } = await lab({ a: {}, b: {}, c: {} });
  const id = await summon([task('t')], { deputies: [b.did, c.did] });
  await world.advance(1_000);
  world.partition([a], [b, c]);
  a.client.cancelChain(id).catch(() => {});
  await world.advance(200);
  a.crash();
  flip(a, keysOf(a, `/commits/${id}/`).sort()[0]);
  await rebuildDrive(a);
  expect(keysOf(a, '/orphans/')).not.toEqual([]);
  await when(id, ({ leader }) => leader !== a.did, b);
  world.heal();
  await a.restart();
  await world.advance(10_000);
  b.client.work(() => 'Done');
  expect((await ended(id)).status).toBe('completed');
  expect((await run(a.client.auditLog(id))).map(({ type }) => type)).not.toContain('fork_resolved');
  expect((await run(a.client.getStatus())).problems).toEqual([]);
});

test("cards beyond a gap in the agent's own log are merged with those that it has added since", async () => {
  const { a, b, run, world } = await lab({ a: {}, b: {} });
  const add = (title: string) => run(a.client.addCard({ type: 'finding', title, content: `About ${title}.` }));
  await add('seen');
  await world.advance(1_000);
  await b.stop();
  await add('unseen');
  await a.stop();
  flip(
    a,
    keysOf(a, '/commits/').find((key) => Buffer.from(a.drive.entries.get(key)).includes('About seen')),
  );
  await rebuildDrive(a);
  await a.restart();
  await add('since');
  await b.restart();
  await world.advance(20_000);
  for (const { client } of [a, b])
    expect((await run(client.searchCards({}))).map(({ title }) => title).sort()).toEqual(['seen', 'since', 'unseen']);
  expect(gapsIn(await run(a.client.diagnose()))).toEqual([]);
});
