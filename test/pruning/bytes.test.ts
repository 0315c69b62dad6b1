/** Measured in the files of real LevelDB stores. */
import { randomBytes } from 'node:crypto';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { createNode, type NodeOptions } from '../../src/index.js';
import { tempFolder } from '../support/daemon.js';
import { task } from '../support/sim.js';

const MB = 1_000_000;
const WAIT = { timeout: 60_000 };
/** Text that LevelDB cannot compress much. */
const noise = (length: number) => randomBytes(length * 0.75).toString('base64');

async function member(options: NodeOptions = {}, home = tempFolder()) {
  const node = await createNode({ home, rooms: ['lab'], ...options });
  onTestFinished(() => node.close());
  const store = join(home, 'store');
  const sizeOf = (name: string) => statSync(join(store, name), { throwIfNoEntry: false })?.size ?? 0;
  return { node, home, bytes: () => readdirSync(store).reduce((sum, name) => sum + sizeOf(name), 0) };
}

test('pruning frees 20 MB of results that were once queued, on every member', async () => {
  const away = await member();
  const worker = await member({ peers: away.node.addresses });
  const carrier = await member({ peers: worker.node.addresses });
  await worker.node.waitForPeers(2);
  const ids = ['a', 'b', 'c', 'd'];
  const { chain_id } = await away.node.summon({ goal: 'Bulk', steps: ids.map((id) => task(id)) });
  for (const id of ids) await worker.node.claimStep(id, { chain_id });
  await away.node.close();
  for (const id of ids) expect(await worker.node.submitStep(id, { memo: noise(5 * MB) })).toEqual({ state: 'queued' });
  await expect.poll(carrier.bytes, WAIT).toBeGreaterThan(20 * MB);

  const leader = await member({ peers: worker.node.addresses }, away.home);
  for (const { node } of [leader, worker, carrier]) await node.waitForChain(chain_id, { maxMemoBytes: 0 });
  for (const { node, bytes } of [carrier, leader, worker]) {
    expect(bytes()).toBeGreaterThan(20 * MB);
    expect((await node.prune({ olderThanMs: 0 })).removed).toHaveLength(1);
    expect(bytes()).toBeLessThan(0.1 * MB);
  }
}, 120_000);

test("pruning frees a running mission's 200 old cycles, on its leader and on a follower", async () => {
  const leader = await member();
  const follower = await member({ peers: leader.node.addresses });
  let cycles = 0;
  const reached = Promise.withResolvers<void>();
  const goOn = Promise.withResolvers<void>();
  follower.node.work(async () => {
    if (++cycles === 202) {
      reached.resolve();
      await goOn.promise;
    }
    return { memo: noise(20_000), frontier: [`Lead ${cycles}`], cost: 1 };
  });
  const spec = { goal: 'Long', policy: 'autonomous', cadence: { intervalMs: 1 }, maxCycles: 203 } as const;
  const { id } = await leader.node.createMission({ ...spec, steps: [task('t')] });
  await reached.promise;

  const checkpoints = await leader.node.listCheckpoints(id);
  expect(checkpoints).toHaveLength(201);
  for (const { node, bytes } of [follower, leader]) {
    const before = bytes();
    expect(before).toBeGreaterThan(4 * MB);
    expect((await node.prune({ olderThanMs: 0 })).compacted).toMatchObject([{ id, cycles: 200 }]);
    expect(bytes()).toBeLessThan(before / 50);
    expect(await node.listCheckpoints(id)).toEqual(checkpoints);
  }

  goOn.resolve();
  const newcomer = await member({ peers: follower.node.addresses });
  expect(await newcomer.node.waitForMission(id)).toMatchObject({
    status: 'completed',
    spent: { steps: 203, cost: 203 },
  });
  expect(await newcomer.node.verify(id)).toMatchObject({ ok: true, from: { cycle: 201 } });
}, 120_000);
