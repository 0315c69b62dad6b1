import { SocietyError } from '../../errors.js';
import type { CallOptions } from '../../operations/engine.js';
import type { Receipt } from '../../operations/shapes.js';
import type { InputOf, OperationName, OutputOf } from '../../operations/table.js';
import { agentLogId, parseDocId } from '../../protocol/ids.js';
import { type Response, subjectOf } from '../../rules/chain/responses.js';
import type { ChainDoc, Doc } from '../../state/doc.js';
import type { Room } from '../room.js';
import type { Host } from '../room-loop.js';
import type { Turns } from '../shared/turns.js';
import { TOPICS } from '../shared/watch.js';
import type { CardMeaning } from './card-meaning.js';
import type { Rooms } from './rooms.js';
import { refuseIfUnsupported } from './upgrades.js';
import type { ByHand } from './work/by-hand.js';
import { catchUp, type Place } from './work/open-steps.js';
import type { Workers } from './work/workers.js';

/** A running node, as its operations see it. */
export interface Service extends Host {
  readonly rooms: Rooms;
  readonly workers: Workers;
  readonly byHand: ByHand;
  readonly cardMeaning: CardMeaning;
  /** For calls with a key, of which only the first may have an effect. */
  readonly keyed: Turns;
}

export type Calls = {
  [Name in OperationName]: (
    node: Service,
    input: InputOf<Name>,
    options: CallOptions,
  ) => OutputOf<Name> | Promise<OutputOf<Name>>;
};

export function roomsMeant({ rooms }: Service, room: string | undefined): Room[] {
  return room === undefined ? rooms.all : [rooms.choice.require(room)];
}

/** What another node has just done may not have reached this one, so the neighbours are asked before giving up. */
export async function lookFor<T>(
  { rooms, clock }: Service,
  find: () => T | undefined | Promise<T | undefined>,
): Promise<T | undefined> {
  const found = await find();
  if (found !== undefined) return found;
  await catchUp(clock, rooms.all);
  return find();
}

/** Resolves once members have had their chance to return commits that this node has lost. */
export async function untilRecovered({ watch, self }: Service, { id, ledger }: Room): Promise<void> {
  await watch.until(TOPICS.recovery, () => ledger.stateOf(agentLogId(id, self.did)) !== 'recovering' || undefined);
}

/** No commit tells of a response that is queued, so the node's other clients are told here. */
export async function respond({ events }: Service, room: Room, doc: Doc, response: Response): Promise<Receipt> {
  const receipt = await room.submit('respond', doc, response);
  if (receipt.state === 'queued') events.emit({ type: 'queued', room_id: room.id, id: subjectOf(response) });
  return receipt;
}

export function findChain({ rooms }: Service, id: string): Place | undefined {
  for (const room of rooms.all) {
    const doc = room.ledger.chain(id);
    if (doc) return { room, doc };
  }
  return undefined;
}

/** For a call that has not found a chain or mission, and would otherwise say that there is none. */
export function refuseIfPruned({ rooms }: Service, id: string): void {
  const log = parseDocId(id)?.log;
  for (const { ledger } of rooms.all) {
    const pruned = log && ledger.logs.pruned(log);
    const firstKept = log && ledger.logs.snapshots.base(log)?.cycle;
    if (firstKept && Number(parseDocId(id)?.name) < firstKept) {
      const kept = `Its checkpoint is kept, and so are the cycles from ${firstKept} on.`;
      throw new SocietyError('not_found', `${id} was pruned, here or before it reached this node. ${kept}`);
    }
    if (!pruned) continue;
    const day = new Date(pruned.at).toISOString().slice(0, 10);
    throw new SocietyError('not_found', `${id} was pruned from this node on ${day}. Ask a member that has kept it.`);
  }
}

export async function requireFound<T>(
  node: Service,
  kind: 'chain' | 'mission',
  id: string,
  find: (node: Service, id: string) => T | undefined,
): Promise<T> {
  const found = await lookFor(node, () => find(node, id));
  if (found) return found;
  refuseIfPruned(node, id);
  refuseIfUnsupported(node.rooms.all, id);
  throw new SocietyError(
    'not_found',
    `There is no ${kind} ${id} in this node's rooms. List the ${kind}s to see their IDs.`,
  );
}

export function requireChain(node: Service, id: string): Promise<Place> {
  return requireFound(node, 'chain', id, findChain);
}

/** The unfinished chain that has made this request or asked this question. */
export function chainThatAsked({ rooms }: Service, id: string): Place | undefined {
  const hasAsked = ({ state }: ChainDoc): boolean =>
    state.approvals.has(id) || state.requests.has(id) || state.questions.has(id);
  for (const room of rooms.all) {
    const parked = room.ledger.parked.asker(id);
    const doc = parked ? room.ledger.chain(parked) : [...room.ledger.activeChains()].find(hasAsked);
    if (doc) return { room, doc };
  }
  return undefined;
}
