/** Checks what must hold once every member has recovered. Each violation is one line. */
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { messageOf } from '../../src/errors.js';
import type { SocietyClient } from '../../src/operations/client.js';
import type { Load } from './load.js';

const CARDS_PER_PAGE = 1_000;
const LOOK_AGAIN_MS = 1_000;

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
  const { leaders, queued } = await client.getStatus();
  const lines = leaders.map((leadership) => `${name}: this has not finished: ${JSON.stringify(leadership)}`);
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
  for (let offset = 0; ; offset += CARDS_PER_PAGE) {
    const cards = await client.searchCards({ limit: CARDS_PER_PAGE, offset });
    for (const card of cards) view.set(card.id, card);
    if (cards.length < CARDS_PER_PAGE) return view;
  }
}

async function differences(witnesses: readonly Witness[]): Promise<string[]> {
  const views = await Promise.all(witnesses.map(viewOf));
  return [...new Set(views.flatMap((view) => [...view.keys()]))].flatMap((id) => {
    const others = witnesses.filter((_, at) => !isDeepStrictEqual(views[at]?.get(id), views[0]?.get(id)));
    return others.map(({ name }) => `${name} and ${witnesses[0]?.name} differ on ${id}.`);
  });
}

/** Waits for all work to finish and all nodes to agree, and returns what still stands in the way at the end. */
export async function settle(witnesses: readonly Witness[], withinMs: number, signal: AbortSignal): Promise<string[]> {
  const deadline = performance.now() + withinMs;
  for (;;) {
    const unfinished = (await Promise.all(witnesses.map(unfinishedOn))).flat();
    const obstacles = unfinished.length > 0 ? unfinished : await differences(witnesses);
    if (obstacles.length === 0 || performance.now() > deadline) return obstacles;
    await sleep(LOOK_AGAIN_MS, undefined, { signal });
  }
}

export async function violationsOn({ name, client }: Witness, load: Load): Promise<string[]> {
  const lines = [...(await client.getStatus()).problems, ...(await load.acknowledgements.lostBy(client))];
  for (const id of await logsOf(client))
    lines.push(...(await client.verify(id)).problems.map((problem) => `${id} does not verify: ${problem}`));
  for (const [id, content] of load.cards) {
    const shown = await client.getCard(id).then((card) => card.content, messageOf);
    if (shown !== content) lines.push(`${id} was acknowledged as "${content}", and is now: ${shown}`);
  }
  return lines.map((line) => `${name}: ${line}`);
}
