/** Checks what must hold once every member has recovered. Each violation is one line. */
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { messageOf } from '../../src/errors.js';
import type { SocietyClient } from '../../src/operations/client.js';
import { cardsOf, type Facts } from './facts.js';
import type { Load } from './load.js';
import { Trails } from './trails.js';

const LOOK_AGAIN_MS = 1_000;
const GAP_WAIT_MS = 20_000;

export interface Witness {
  readonly name: string;
  readonly client: SocietyClient;
}

/** Of chains and missions. A cycle is part of its mission's log. */
export async function logsOf(client: SocietyClient): Promise<string[]> {
  const chains = (await client.listChains()).map(({ chain_id }) => chain_id).filter((id) => id.startsWith('chain_'));
  return [...chains, ...(await client.listMissions()).map(({ id }) => id)];
}

async function unfinishedOn({ name, client }: Witness): Promise<string[]> {
  const { leaders, queued, problems } = await client.getStatus();
  const lines = leaders.map((leadership) => `${name}: this has not finished: ${JSON.stringify(leadership)}`);
  lines.push(...problems.map((problem) => `${name}: ${problem}`));
  return queued > 0 ? [...lines, `${name}: ${queued} acts are still queued.`] : lines;
}

/** Everything that a node shows, by ID. */
async function viewOf({ client }: Witness): Promise<Map<string, unknown>> {
  const view = new Map<string, unknown>();
  for (const id of await logsOf(client)) view.set(`the history of ${id}`, await client.auditLog(id));
  for (const mission of await client.listMissions()) view.set(mission.id, mission);
  for (const { chain_id } of await client.listChains()) {
    const chain = await client.getChain(chain_id);
    // Why a step waits depends on who is looking.
    view.set(chain_id, { ...chain, steps: chain.steps.map(({ waiting, ...step }) => step) });
  }
  for (const card of await cardsOf(client)) view.set(card.id, card);
  return view;
}

async function differences(witnesses: readonly Witness[]): Promise<string[]> {
  const views = await Promise.all(witnesses.map(viewOf));
  return [...new Set(views.flatMap((view) => [...view.keys()]))].flatMap((id) => {
    const others = witnesses.filter((_, at) => !isDeepStrictEqual(views[at]?.get(id), views[0]?.get(id)));
    return others.map(({ name }) => `${name} and ${witnesses[0]?.name} differ on ${id}.`);
  });
}

/** Does as an operator would for a repaired node whose damaged commit no member has returned in good time. */
export async function giveUpGaps({ name, client }: Witness, signal: AbortSignal): Promise<void> {
  const deadline = performance.now() + GAP_WAIT_MS;
  while ((await client.diagnose()).findings.some(({ code, level }) => code === 'recovering' && level === 'problem')) {
    if (performance.now() > deadline) {
      console.log(`${name} goes on without a damaged commit that no member has`);
      await client.recover({ alone: true });
    }
    await sleep(LOOK_AGAIN_MS, undefined, { signal });
  }
}

/** Waits for all work to finish, all forks to be resolved and all nodes to agree, and returns what still stands in the way at the end. */
export async function settle(witnesses: readonly Witness[], withinMs: number, signal: AbortSignal): Promise<string[]> {
  const deadline = performance.now() + withinMs;
  for (;;) {
    const unfinished = (await Promise.all(witnesses.map(unfinishedOn))).flat();
    const obstacles = unfinished.length > 0 ? unfinished : await differences(witnesses);
    if (obstacles.length === 0 || performance.now() > deadline) return obstacles;
    await sleep(LOOK_AGAIN_MS, undefined, { signal });
  }
}

export async function violationsOn({ name, client }: Witness, load: Load, held: Facts): Promise<string[]> {
  const trails = new Trails(client);
  const lines = [...(await load.acknowledgements.lostBy(trails)), ...(await held.missingFrom(client, trails))];
  for (const id of await logsOf(client))
    lines.push(...(await client.verify(id)).problems.map((problem) => `${id} does not verify: ${problem}`));
  for (const { chain_id } of await client.listChains()) load.memos.checkChain(await client.getChain(chain_id));
  for (const [id, { content }] of load.cards) {
    const shown = await client.getCard(id).then((card) => card.content, messageOf);
    if (shown !== content) lines.push(`${id} was acknowledged as "${content}", and is now: ${shown}`);
  }
  await client.checkStore().catch((error: unknown) => lines.push(messageOf(error)));
  return lines.map((line) => `${name}: ${line}`);
}
