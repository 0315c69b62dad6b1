/** A simulated room that everyone joins through its first host, and the bytes that each host then moves. */
import type { PlanStepInput } from '../../src/index.js';
import { type Host, World } from './world.js';

const POLL_MS = 1_000;

/** The rest dial only the `inviter`, and then whom they choose. Resolves once each has heard from all the others. */
export async function startLargeRoom(size: number, log: (line: string) => void = () => {}) {
  const world = new World({ seed: 'large room', keys: 'large room' });
  const inviter = await world.start('inviter');
  while (world.hosts.length < size) await world.start(`m${world.hosts.length}`, { peers: [inviter] });
  const { hosts } = world;
  log(`${size} nodes have started.`);
  // Asked once a second, since a call that waits would count the members again at each arrival.
  for (const { client } of hosts.toReversed())
    while ((await world.run(client.getPeers())).length < size - 1) await world.advance(POLL_MS);

  return {
    world,
    hosts,
    inviter,
    /** What each host sent and received while `work` ran, in the order of `hosts`. */
    async bytesDuring(work: () => Promise<unknown>): Promise<number[]> {
      const before = hosts.map(({ did }) => world.switchboard.bytesOf(did));
      await work();
      return hosts.map(({ did }, at) => world.switchboard.bytesOf(did) - (before[at] as number));
    },
    /** Resolves to the chain's ID and the virtual time that it took, once all the `followers` hold it completed. */
    async runChain(leader: Host, steps: PlanStepInput[], followers: readonly Host[] = hosts) {
      const startMs = world.elapsedMs;
      const { chain_id } = await world.run(leader.client.summon({ goal: 'A workflow', steps }));
      for (const { client, name } of [leader, ...followers]) {
        const { status } = await world.run(client.waitForChain(chain_id));
        if (status !== 'completed') throw new Error(`The chain is ${status} on ${name}.`);
      }
      return { chain_id, tookMs: world.elapsedMs - startMs };
    },
  };
}
