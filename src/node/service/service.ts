import { SocietyError } from '../../errors.js';
import type { CallOptions } from '../../operations/engine.js';
import type { InputOf, OperationName, OutputOf } from '../../operations/table.js';
import { parseDocId } from '../../protocol/ids.js';
import type { Context } from '../context.js';
import type { Reputation } from '../projections/reputation.js';
import type { Room } from '../room-loop.js';
import type { AttemptTracker } from '../worker/attempt-tracker.js';
import type { Pool } from './card-search.js';
import type { Rooms } from './rooms.js';
import type { ByHand } from './work/by-hand.js';
import { type Place, unfinishedIn } from './work/open-steps.js';
import type { Workers } from './work/workers.js';

/** A running node, as its operations see it. */
export interface Parts extends Context {
  readonly reputation: Reputation;
  readonly knowledge: Pool;
  readonly rooms: Rooms;
  readonly attempts: AttemptTracker;
  readonly workers: Workers;
  readonly byHand: ByHand;
}

export type Calls = {
  [Name in OperationName]: (
    node: Parts,
    input: InputOf<Name>,
    options: CallOptions,
  ) => OutputOf<Name> | Promise<OutputOf<Name>>;
};

/** The topic on which to hear that a member came or went. */
export const MEMBERS = 'members';

export function roomsMeant({ rooms }: Parts, room: string | undefined): Room[] {
  return room === undefined ? rooms.all : [rooms.choice.require(room)];
}

/** What another node has just done may not have reached this one, so the neighbours are asked before giving up. */
export async function lookFor<T>(
  { rooms }: Parts,
  find: () => T | undefined | Promise<T | undefined>,
): Promise<T | undefined> {
  const found = await find();
  if (found !== undefined) return found;
  await Promise.all(rooms.all.map(({ sync }) => sync.catchUp()));
  return find();
}

export function findChain({ rooms }: Parts, id: string): Place | undefined {
  for (const room of rooms.all) {
    const doc = room.ledger.chain(id);
    if (doc) return { room, doc };
  }
  return undefined;
}

/** For a call that has not found a chain or mission, and would otherwise say that there is none. */
export function refuseIfPruned({ rooms }: Parts, id: string): void {
  const log = parseDocId(id)?.log;
  for (const { ledger } of rooms.all) {
    const pruned = log && ledger.logs.pruned(log);
    if (!pruned) continue;
    const day = new Date(pruned.at).toISOString().slice(0, 10);
    throw new SocietyError('not_found', `${id} was pruned from this node on ${day}. Ask a member that has kept it.`);
  }
}

export async function requireFound<T>(
  node: Parts,
  kind: 'chain' | 'mission',
  id: string,
  find: (node: Parts, id: string) => T | undefined,
): Promise<T> {
  const found = await lookFor(node, () => find(node, id));
  if (found) return found;
  refuseIfPruned(node, id);
  throw new SocietyError(
    'not_found',
    `There is no ${kind} ${id} in this node's rooms. List the ${kind}s to see their IDs.`,
  );
}

export function requireChain(node: Parts, id: string): Promise<Place> {
  return requireFound(node, 'chain', id, findChain);
}

export function unfinishedChains({ rooms }: Parts): Place[] {
  return unfinishedIn(rooms.all);
}

/** The one chain that a step ID means. Among several, those that `fits` come first. */
export function onlyChainWith(
  step: string,
  places: readonly Place[],
  fits: (place: Place) => boolean,
): Place | undefined {
  const having = places.filter(({ doc }) => doc.state.graph.has(step));
  const fitting = having.filter(fits);
  if (fitting.length <= 1) return fitting[0] ?? having.at(-1);
  const ids = fitting.slice(0, 5).map(({ doc }) => doc.id);
  throw new SocietyError('ambiguous_step', `Several chains have a step "${step}". Give chain_id: ${ids.join(', ')}.`);
}
