/** What a trigger does with an event, in two parts: choosing what to act on, and acting. */
import { isDeepStrictEqual } from 'node:util';
import { SocietyError } from '../../errors.js';
import { didYouMean } from '../../near-names.js';
import type { SocietyClient } from '../../operations/client.js';
import { parseDocId } from '../../protocol/ids.js';
import { LIMITS } from '../../protocol/limits.js';
import { givenName } from '../../rules/distinct-names.js';
import type { JsonObject } from '../../values/json.js';
import { show } from '../../values/words.js';
import { resolveChainId, shortId } from '../ids.js';
import type { Recipient } from './config.js';
import { valueFor, valuesFor } from './events.js';
import type { Action } from './load.js';

export interface Effect {
  /** The chains or the mission that took it. Empty if it was a signal that no chain waits for. */
  ids: string[];
  summary: string;
  /** The node knew the key already, so nothing new was done. */
  isRepeat?: boolean;
  warnings?: string[];
}

const FIRST_ARGS_BYTES = 512;
const CHAIN_ID = /\bchain_[0-9a-f]{32}\b/;

/** To summon in a room that is not joined would join an open room of that name, and show the event to anyone in it. */
export async function requireJoined(client: SocietyClient, room: string): Promise<void> {
  await client.getPeers(room);
}

/** A chain or mission stays its creator's when a deputy takes it over. */
const isOwn = ({ did }: SocietyClient, { leader, creator }: { leader: string; creator?: string }): boolean =>
  leader === did || creator === did;

/** No prefix of an ID is taken, and no name of another member's mission, since a member may choose any name. */
async function idOf(client: SocietyClient, named: string): Promise<string> {
  if (parseDocId(named)) return named;
  const missions = await client.listMissions({ lastCycles: 0 });
  const own = missions.filter((mission) => isOwn(client, mission) && mission.endedAt === undefined);
  const [only, another] = own.filter(
    ({ id, name }) => name && [name, givenName({ id, name })].includes(named.normalize()),
  );
  if (only && !another) return only.id;
  if (only) throw new SocietyError('invalid_state', `Several missions are named ${show(named)}. Give the ID of one.`);
  const names = own.flatMap(({ name }) => name ?? []);
  const remedy = didYouMean(named.slice(0, 200), names) || ' Anything else needs its full ID.';
  throw new SocietyError('not_found', `This node has no live mission named ${show(named)}.${remedy}`);
}

/** One limit leaves out both long arguments and long results, and a chain may be too large to read with its results. */
async function argsOf(client: SocietyClient, id: string): Promise<JsonObject> {
  for (let maxMemoBytes = FIRST_ARGS_BYTES; ; maxMemoBytes *= 4) {
    const { args } = await client.getChain(id, { maxMemoBytes });
    if (args || maxMemoBytes > LIMITS.contentBytes) return args ?? {};
  }
}

async function chainsWith(client: SocietyClient, wanted: JsonObject): Promise<string[]> {
  const ids: string[] = [];
  for (const { chain_id, ended_at } of await client.listChains()) {
    if (ended_at !== undefined) continue;
    const chain = await client.getChain(chain_id, { maxMemoBytes: 0 });
    if (!isOwn(client, chain) || !Object.keys(wanted).every((name) => Object.hasOwn(chain.params ?? {}, name)))
      continue;
    const args = await argsOf(client, chain_id);
    if (Object.entries(wanted).every(([name, value]) => isDeepStrictEqual(args[name], value))) ids.push(chain_id);
  }
  return ids;
}

async function recipients(client: SocietyClient, to: Recipient, event: JsonObject): Promise<string[]> {
  if ('match' in to) return chainsWith(client, valuesFor(event, 'match', to.match));
  const named = 'mission' in to ? to.mission : valueFor(event, 'chain', to.chain);
  if (typeof named === 'string') return [await resolveChainId(client, await idOf(client, named))];
  throw new SocietyError('invalid_input', `chain: gave ${show(named)}, where an ID or a mission's name is needed.`);
}

export async function targetsOf(client: SocietyClient, action: Action, event: JsonObject): Promise<string[]> {
  if (action.is === 'summon') return [];
  return action.is === 'signal' ? recipients(client, action.to, event) : [await idOf(client, action.mission)];
}

async function signal(
  client: SocietyClient,
  { name, to, data: source }: Extract<Action, { is: 'signal' }>,
  { event, targets, key }: Occasion,
): Promise<Effect> {
  const data =
    typeof source === 'string' ? valueFor(event, 'data', source) : source && valuesFor(event, 'data', source);
  const ids: string[] = [];
  const faults: unknown[] = [];
  for (const id of targets) {
    try {
      await client.signalChain(id, name, data, { key });
      ids.push(id);
    } catch (error) {
      // A chain that merely has the same arguments may not wait for this signal, or may have ended just now.
      const isNotWaiting = error instanceof SocietyError && ['not_found', 'invalid_state'].includes(error.code);
      if (!(isNotWaiting && 'match' in to)) faults.push(error);
    }
  }
  if (faults.length > 0) throw faults[0];
  if (ids.length === 0) return { ids, summary: `no running chain matches and waits for "${name}"` };
  return { ids, summary: `sent "${name}" to ${ids.map(shortId).join(', ')}` };
}

interface Occasion {
  event: JsonObject;
  targets: string[];
  /** Makes a second call do nothing. */
  key: string;
}

async function summon(
  client: SocietyClient,
  { plan, room, args: sources }: Extract<Action, { is: 'summon' }>,
  { event, key }: Occasion,
): Promise<Effect> {
  const args = { ...plan.args, ...valuesFor(event, 'args', sources) };
  if (room !== undefined) await requireJoined(client, room);
  try {
    const { chain_id, warnings } = await client.summon({ ...plan, room, args, key });
    return {
      ids: [chain_id],
      summary: `summoned ${shortId(chain_id)}`,
      isRepeat: warnings.some(({ code }) => code === 'repeated_key'),
      warnings: warnings.map(({ message }) => message),
    };
  } catch (error) {
    // A summons finds nothing only if its key started a chain that has been pruned since.
    const pruned = error instanceof SocietyError && error.code === 'not_found' && CHAIN_ID.exec(error.message)?.[0];
    if (!pruned) throw error;
    return { ids: [pruned], summary: `summoned ${shortId(pruned)}`, isRepeat: true };
  }
}

/** Resolves once the effect is on the disk. */
export async function act(client: SocietyClient, action: Action, occasion: Occasion): Promise<Effect> {
  if (action.is === 'signal') return signal(client, action, occasion);
  if (action.is === 'summon') return summon(client, action, occasion);
  const { event, targets, key } = occasion;
  const [id = ''] = targets;
  const { cycle, repeated } = await client.runMission(id, { args: valuesFor(event, 'args', action.args), key });
  const which = cycle === undefined ? 'a cycle, once its leader is back' : `cycle ${cycle}`;
  return { ids: [id], summary: `asked ${shortId(id)} for ${which}`, isRepeat: repeated };
}
