/** Once all work has finished: every node agrees, every history verifies, and nothing acknowledged is lost. */
import type { Chain } from '../../src/operations/shapes.js';
import type { Host } from '../../test/sim/world.js';
import { agreedView } from './agreement.js';
import { pruneEverywhere } from './pruning.js';
import { members, type Run, type Work } from './run.js';
import { Strays } from './strays.js';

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

export async function finalChecks(run: Run, started: readonly Work[]): Promise<void> {
  const { scenario, random, recorder, checker, cards, older } = run;
  const { logs } = checker;
  const hosts = members(run);
  const works = started.filter(({ id }) => logs.lastAmong(hosts, id));
  await run.removal?.checkStaysOut();
  if (older && hosts.includes(older.host)) await older.checkRefuses(works);
  await older?.upgrade();

  const holdersOf = ({ id }: Work): Host[] => hosts.filter((host) => logs.isStoredOn(host, id));
  const chains: Chain[] = [];
  for (const work of works) {
    const holders = holdersOf(work);
    chains.push(...(await agreedView(run, holders, work.id, (host) => viewOf(host, work))).chains);
    const verifiers = new Set([random.pick(holders), ...holders.filter((host) => checker.injected.has(host))]);
    // The offline checker knows only this release's features.
    for (const { client } of verifiers) await checker.checkHistory(client, work.id, !older && random.chance(0.2));
  }
  const strays = new Strays(logs, hosts);
  checker.checkStillCompleted(chains, strays);
  for (const chain of chains) checker.checkInputs(chain);
  checker.resolutions.check(chains);
  for (const { name, client } of hosts) {
    for (const problem of (await client.getStatus()).problems) recorder.violate(`${name} has a problem: ${problem}`);
  }
  const complete = hosts.filter((host) => works.every((work) => holdersOf(work).includes(host)));
  await checker.checkDurable(random.pick(complete).client, strays);
  if (cards.hasAny) await agreedView(run, hosts, 'the cards', (host) => cards.on(host));
  await cards.checkKept(random.pick(hosts), strays);
  if (!scenario.hasPruning) return;
  await pruneEverywhere(run);
  await cards.checkKept(random.pick(hosts), strays);
}
