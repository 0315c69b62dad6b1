/** In a room of over 15, members pass the leader's commits on to each other. */
import { beforeAll, describe, expect, test } from 'vitest';
import { startLargeRoom } from '../sim/large-room.js';
import type { Host } from '../sim/world.js';
import { agreeable, outcomes, task } from '../support/sim.js';

/** Sync comes every 2 s, so what takes less than this did not need it. */
const WITHOUT_SYNC_MS = 1_000;

const wide = Array.from({ length: 100 }, (_, at) => task(`s${at}`, at < 50 ? [] : [`s${at - 50}`]));
const sequence = Array.from({ length: 40 }, (_, at) => task(`s${at}`, at === 0 ? [] : [`s${at - 1}`]));
const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1];

async function roomOf(size: number, workers = size - 1) {
  const room = await startLargeRoom(size);
  for (const { client } of room.hosts.slice(-workers)) client.work(agreeable);
  await room.world.advance(4_000);
  return room;
}

test("the leader's traffic at 40 members is under 3 times that at 10, and members get few duplicates", async () => {
  const traffic = async (size: number) => {
    const { inviter, bytesDuring, runChain } = await roomOf(size);
    const [leader, ...members] = await bytesDuring(async () =>
      expect((await runChain(inviter, wide)).tookMs).toBeLessThan(WITHOUT_SYNC_MS),
    );
    return { leader, members: members.reduce((sum, bytes) => sum + bytes) / members.length };
  };
  const [small, large] = [await traffic(10), await traffic(40)];
  expect(large.leader / small.leader).toBeLessThan(3);
  // On average a member now sends a copy as well as getting one, and the log holds more claims.
  expect(large.members / small.members).toBeLessThan(3);
});

describe('in a room of 24', () => {
  let room: Awaited<ReturnType<typeof roomOf>>;
  beforeAll(async () => {
    room = await roomOf(24, 2);
  });

  test('a sequence takes no longer than in a room of 3', async () => {
    const small = await roomOf(3);
    const timeIn = async ({ inviter, runChain }: typeof room) => (await runChain(inviter, sequence, [])).tookMs;
    expect((await timeIn(room)) / (await timeIn(small))).toBeLessThan(1.2);
  });

  test("members fetch a commit's blobs from each other", async () => {
    const { inviter, bytesDuring, runChain } = room;
    const size = 200_000;
    const [leader, ...members] = await bytesDuring(() =>
      runChain(
        inviter,
        ['a', 'b', 'c', 'd'].map((id) => task(id, [], { description: id.repeat(size / 4) })),
      ),
    );
    expect(median(members)).toBeGreaterThan(size);
    expect(leader).toBeLessThan(8 * size);
  });

  test('a leader that many members are not connected to reaches them without gossip or sync', async () => {
    const { hosts, bytesDuring, runChain } = room;
    const plan = wide.slice(0, 20).map((step) => ({ ...step, description: 'x'.repeat(1_000) }));
    const bytesLedBy = (leader: Host) =>
      bytesDuring(async () => expect((await runChain(leader, plan)).tookMs).toBeLessThan(WITHOUT_SYNC_MS));
    expect(median(await bytesLedBy(hosts[20])) / median(await bytesLedBy(hosts[0]))).toBeLessThan(2);
  });

  test('frozen and dead members hold up nobody for long, and cost no attempt', async () => {
    const { world, hosts, inviter, runChain } = room;
    for (const host of hosts.slice(1, 6)) host.freeze();
    for (const host of hosts.slice(6, 10)) host.crash();
    const { chain_id, tookMs } = await runChain(inviter, sequence, hosts.slice(10));
    expect(tookMs).toBeLessThan(10_000);
    const chain = await world.run(inviter.client.getChain(chain_id));
    expect(new Set(sequence.flatMap(({ step_id }) => outcomes(chain, step_id)))).toEqual(new Set(['accepted']));
  });
});
