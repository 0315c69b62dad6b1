/** Once all work has finished: every node agrees, every history verifies, and nothing acknowledged is lost. */
import { isDeepStrictEqual } from 'node:util';
import type { Chain } from '../../src/operations/shapes.js';
import type { Host } from '../../test/sim/world.js';
import type { Run, Work } from './run.js';

const POLL_MS = 400;
const LAST_COMMIT_MS = 10_000;

/** Why a step waits depends on which node is asked. */
const withoutWaiting = (chain: Chain): Chain => ({ ...chain, steps: chain.steps.map(({ waiting, ...step }) => step) });

async function viewOf({ client }: Host, { id, isMission }: Work) {
  const mission = isMission ? await client.getMission(id) : undefined;
  const ids = mission?.cycles.map(({ chain_id }) => chain_id) ?? [id];
  return {
    mission,
    checkpoints: mission && (await client.listCheckpoints(id)),
    chains: await Promise.all(ids.map(async (chain_id) => withoutWaiting(await client.getChain(chain_id)))),
  };
}

/** What all `hosts` show. A node shows a commit just before it is on its disk, so the last may still be on its way. */
async function agreedView<View>(
  { world, recorder }: Run,
  hosts: readonly Host[],
  subject: string,
  read: (host: Host) => Promise<View>,
): Promise<View> {
  for (let waitedMs = 0; ; waitedMs += POLL_MS) {
    const views = await Promise.all(hosts.map(read));
    if (views.every((view) => isDeepStrictEqual(view, views[0]))) return views[0] as View;
    if (waitedMs >= LAST_COMMIT_MS) {
      for (const [at, view] of views.entries()) recorder.trace(`${hosts[at]?.name} shows ${JSON.stringify(view)}`);
      recorder.violate(`Convergent: the nodes differ on ${subject}`);
      return views[0] as View;
    }
    await world.advance(POLL_MS);
  }
}

export async function finalChecks(run: Run, works: readonly Work[]): Promise<void> {
  const { world, random, recorder, checker, cards } = run;
  const holdersOf = ({ id }: Work): Host[] => world.hosts.filter((host) => checker.logs.isStoredOn(host, id));
  const chains: Chain[] = [];
  for (const work of works) {
    const holders = holdersOf(work);
    chains.push(...(await agreedView(run, holders, work.id, (host) => viewOf(host, work))).chains);
    const verifiers = new Set([random.pick(holders), ...holders.filter((host) => checker.injected.has(host))]);
    for (const { client } of verifiers) await checker.checkHistory(client, work.id, random.chance(0.2));
  }
  checker.checkStillCompleted(chains);
  for (const { name, client } of world.hosts) {
    for (const problem of (await client.getStatus()).problems) recorder.violate(`${name} has a problem: ${problem}`);
  }
  const complete = world.hosts.filter((host) => works.every((work) => holdersOf(work).includes(host)));
  await checker.checkDurable(random.pick(complete).client);
  if (cards.hasAny) {
    await agreedView(run, world.hosts, 'the cards', (host) => cards.on(host));
    await cards.checkKept();
  }
}
