/** IDs as people see and type them. Any unique prefix is accepted, with or without the ID's kind. */
import { SocietyError } from '../errors.js';
import type { SocietyClient } from '../operations/client.js';
import type { MissionInfo } from '../operations/missions.js';
import { givenName } from '../rules/distinct-names.js';

const MATCHES_SHOWN = 5;
const FULL_ID = /^(chain|mission)_[0-9a-f]{32}$/;

/** Enough of an ID to type back. A cycle keeps its number. */
export function shortId(id: string): string {
  return id.replace(/^([a-z]+_[0-9a-f]{8})[0-9a-f]+/, '$1');
}

function startingWith(ids: string[], typed: string): string[] {
  if (/^([a-z]+_)?$/.test(typed)) throw new SocietyError('invalid_input', 'Give an ID, or the start of one.');
  const isStart = (id: string): boolean => typed.includes('_') && id.startsWith(typed);
  return ids.filter((id) => isStart(id) || id.slice(id.indexOf('_') + 1).startsWith(typed));
}

function theOnly(matches: string[], typed: string, noun: string, listCommand: string): string {
  const [only] = matches;
  if (!only) throw new SocietyError('not_found', `No ${noun} matches "${typed}". See: society-node ${listCommand}`);
  if (matches.length === 1) return only;
  const shown = matches.slice(0, MATCHES_SHOWN).join(', ');
  throw new SocietyError(
    'invalid_input',
    `"${typed}" matches ${matches.length} IDs, such as ${shown}. Give enough of one to tell them apart.`,
  );
}

export function resolveAmong(ids: string[], typed: string, noun: string, listCommand: string): string {
  return theOnly(startingWith(ids, typed), typed, noun, listCommand);
}

/** A name takes precedence over an ID prefix. Names can be reused, so a live mission is preferred to an ended one. */
function missionsMeant(missions: MissionInfo[], typed: string): string[] {
  const named = missions.filter(({ id, name }) => name && [name, givenName({ id, name })].includes(typed.normalize()));
  const live = named.filter(({ endedAt }) => endedAt === undefined);
  const ids = (some: MissionInfo[]): string[] => some.map(({ id }) => id);
  return named.length > 0 ? ids(live.length > 0 ? live : named) : startingWith(ids(missions), typed);
}

export async function resolveMissionId(client: SocietyClient, typed: string): Promise<string> {
  if (FULL_ID.test(typed)) return typed;
  return theOnly(missionsMeant(await client.listMissions({ lastCycles: 0 }), typed), typed, 'mission', 'mission list');
}

/** A chain, a mission, or a mission's cycle as `MISSION.N`. */
export async function resolveHistoryId(client: SocietyClient, typed: string): Promise<string> {
  if (FULL_ID.test(typed)) return typed;
  const [, mission, cycle] = /^(.+)\.(\d+)$/.exec(typed) ?? [];
  if (mission && FULL_ID.test(mission)) return typed;

  const [chains, missions] = await Promise.all([client.listChains(), client.listMissions({ lastCycles: 0 })]);
  const ownChains = chains.map(({ chain_id }) => chain_id).filter((id) => FULL_ID.test(id));
  const whole = [...startingWith(ownChains, typed), ...missionsMeant(missions, typed)];
  const cycles = mission ? missionsMeant(missions, mission).map((id) => `${id}.${Number(cycle)}`) : [];
  return theOnly(whole.length > 0 ? whole : cycles, typed, 'chain or mission', 'chain list');
}

/** A mission stands for its latest cycle. */
export async function resolveChainId(client: SocietyClient, typed: string): Promise<string> {
  const id = await resolveHistoryId(client, typed);
  if (!id.startsWith('mission_') || id.includes('.')) return id;
  const latest = (await client.getMission(id, { lastCycles: 1 })).cycles.at(-1);
  if (!latest) throw new SocietyError('not_found', `${shortId(id)} is a mission that has started no cycle yet.`);
  return latest.chain_id;
}

/** A DID is returned as it is. Agents choose their own names, so a name that two of them use is refused. */
export function resolveAmongNames(
  agents: readonly { did: string; name?: string }[],
  typed: string,
  noun: string,
  listCommand: string,
): string {
  if (typed.startsWith('did:')) return typed;
  const named = new Set(agents.filter(({ name }) => name === typed).map(({ did }) => did));
  return theOnly([...named], typed, noun, listCommand);
}

/** A DID, or the name of this node or of a live peer. */
export async function resolveAgent(client: SocietyClient, typed: string): Promise<string> {
  const agents = (await Promise.all([client.getStatus(), client.getPeers()])).flat();
  return resolveAmongNames(agents, typed, 'live agent', 'swarm');
}
