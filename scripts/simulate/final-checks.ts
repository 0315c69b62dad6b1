/** Once all work has finished: every node agrees, every history verifies, and nothing acknowledged is lost. */
import type { Chain } from '../../src/operations/shapes.js';
import type { Host } from '../../test/sim/world.js';
import { agreedView } from './agreement.js';
import type { Entry } from './commit-tree.js';
import { checkFiles } from './plans/files.js';
import { pruneEverywhere } from './pruning.js';
import { atMost, members, type Run, type Work } from './run.js';
import { Strays } from './strays.js';

const RESOLUTION_MS = 30_000;
const REKEY_MS = 10_000;

const holdsForkEvidence = ({ drive }: Host): boolean =>
  [...drive.entries.keys()].some((key) => key.includes('/forks/'));

/** Why a step waits depends on which node is asked. */
const withoutWaiting = (chain: Chain): Chain => ({ ...chain, steps: chain.steps.map(({ waiting, ...step }) => step) });

async function missionOn({ client }: Host, id: string) {
  return { mission: await client.getMission(id), checkpoints: await client.listCheckpoints(id) };
}

async function chainsOn({ client }: Host, { id, isMission }: Work): Promise<Chain[]> {
  const ids = isMission ? (await client.getMission(id)).cycles.map(({ chain_id }) => chain_id) : [id];
  return Promise.all(ids.map(async (chain_id) => withoutWaiting(await client.getChain(chain_id))));
}

export async function finalChecks(run: Run, started: readonly Work[]): Promise<void> {
  const { scenario, random, recorder, checker, cards, older } = run;
  const { logs } = checker;
  const hosts = members(run);
  const works = started.filter(({ id }) => logs.lastAmong(hosts, id));
  await run.removal?.checkStaysOut();
  if (older && hosts.includes(older.host)) await older.checkRefuses(works);
  await older?.upgrade();
  // A stray commit can wait for seconds behind a fetch, and only then show a member that its log has forked.
  if (scenario.first)
    await atMost(run, RESOLUTION_MS, () => !hosts.some(holdsForkEvidence) && logs.lagging(hosts).length === 0);

  const holdersOf = ({ id }: Work): Host[] => hosts.filter((host) => logs.isStoredOn(host, id));
  const isWholeOn = (host: Host, { id }: Work): boolean => logs.isStoredOn(host, id) && !logs.isCompactedOn(host, id);
  const chains: Chain[] = [];
  for (const work of works) {
    const holders = holdersOf(work);
    const whole = holders.filter((host) => isWholeOn(host, work));
    if (work.isMission)
      checker.plans.ended((await agreedView(run, holders, work.id, (host) => missionOn(host, work.id))).mission);
    if (scenario.hasDynamicPlans)
      checker.plans.countDecisions(logs.tree.trailTo(logs.lastAmong(hosts, work.id) as Entry));
    chains.push(...(await agreedView(run, whole, work.id, (host) => chainsOn(host, work))));
    const verifiers = new Set([random.pick(holders), ...holders.filter((host) => checker.injected.has(host))]);
    // The offline checker knows only this release's features.
    for (const { client } of verifiers) await checker.checkHistory(client, work.id, !older && random.chance(0.2));
  }
  const strays = new Strays(logs, hosts);
  checker.checkStillCompleted(chains, strays);
  for (const chain of chains) checker.checkInputs(chain);
  checker.resolutions.check(chains);
  if (scenario.hasDynamicPlans) checker.plans.check(chains);
  for (const { name, client } of hosts) {
    // A removed key can use its new invite at any moment, and an admin takes a few seconds to replace the secret.
    if (run.removal?.invite && (await client.getStatus()).problems.length > 0) await run.world.advance(REKEY_MS);
    for (const problem of (await client.getStatus()).problems) recorder.violate(`${name} has a problem: ${problem}`);
  }
  const complete = hosts.filter((host) => works.every((work) => isWholeOn(host, work)));
  await checker.checkDurable(random.pick(complete).client, strays);
  await checkFiles(run, chains, complete);
  if (cards.hasAny) await agreedView(run, hosts, 'the cards', (host) => cards.on(host));
  await cards.checkKept(random.pick(hosts), strays);
  if (!scenario.hasPruning) return;
  await pruneEverywhere(run);
  await cards.checkKept(random.pick(hosts), strays);
}
