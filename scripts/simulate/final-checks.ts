/** Once all work has finished: every node agrees, every history verifies, and nothing acknowledged is lost. */
import { isDeepStrictEqual } from 'node:util';
import type { Chain } from '../../src/operations/shapes.js';
import type { Host } from '../../test/sim/world.js';
import { pruneEverywhere } from './pruning.js';
import type { Run, Work } from './run.js';
import { Strays } from './strays.js';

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

export async function finalChecks(run: Run, started: readonly Work[]): Promise<void> {
  const { scenario, world, random, recorder, checker, cards, older } = run;
  const { logs } = checker;
  const members = world.hosts;
  const works = started.filter(({ id }) => logs.lastAmong(members, id));
  await older?.checkRefuses(works);
  await older?.upgrade();

  const holdersOf = ({ id }: Work): Host[] => members.filter((host) => logs.isStoredOn(host, id));
  const chains: Chain[] = [];
  for (const work of works) {
    const holders = holdersOf(work);
    chains.push(...(await agreedView(run, holders, work.id, (host) => viewOf(host, work))).chains);
    const verifiers = new Set([random.pick(holders), ...holders.filter((host) => checker.injected.has(host))]);
    // The offline checker knows only this release's features.
    for (const { client } of verifiers) await checker.checkHistory(client, work.id, !older && random.chance(0.2));
  }
  const strays = new Strays(logs, members);
  checker.checkStillCompleted(chains, strays);
  checker.resolutions.check(chains);
  for (const { name, client } of members) {
    for (const problem of (await client.getStatus()).problems) recorder.violate(`${name} has a problem: ${problem}`);
  }
  const complete = members.filter((host) => works.every((work) => holdersOf(work).includes(host)));
  await checker.checkDurable(random.pick(complete).client, strays);
  if (cards.hasAny) await agreedView(run, members, 'the cards', (host) => cards.on(host));
  await cards.checkKept(random.pick(members), strays);
  if (!scenario.hasPruning) return;
  await pruneEverywhere(run);
  await cards.checkKept(random.pick(members), strays);
}
