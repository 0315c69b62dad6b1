/** Open approvals, questions and requests to go past a budget, alike for docs that are in memory and those that are not. */
import type { Did } from '../identity/did.js';
import type { Question } from '../operations/questions.js';
import type { Approval } from '../operations/shapes.js';
import { cycleOf, type DocId, type LogId } from '../protocol/ids.js';
import { BUDGET_ACTION } from '../rules/budget/records.js';
import { type Ask, type AskContent, asksOf, budgetAsksOf, CONTENT_OF } from '../rules/chain/asks.js';
import type { ChainState } from '../rules/chain/state.js';
import { CHAIN_DOC, type ChainDoc, type MissionDoc } from '../state/doc.js';
import type { ParkedChain, ParkedDetails } from '../state/parked-record.js';
import { artifactsUpTo, givenView } from './results.js';
import type { RoomState } from './room.js';
import { withValues } from './values.js';

/** A chain or mission with open asks. */
export interface Asker {
  readonly id: DocId;
  readonly log: LogId;
  readonly approvers: readonly Did[];
  readonly asks: readonly Ask[];
  /** It may read the disk, so call it only for what is shown. */
  contentOf<Kind extends Ask['kind']>(kind: Kind, id: string): AskContent[Kind];
}

const contentIn: <Kind extends Ask['kind']>(chain: ChainState, kind: Kind, id: string) => AskContent[Kind] = (
  chain,
  kind,
  id,
) => CONTENT_OF[kind](chain, id) as never;

function askerOf({ standing }: RoomState, doc: ChainDoc | MissionDoc): Asker {
  const { id, log, state } = doc;
  return {
    id,
    log,
    approvers: standing.holdersOf(state.charter.approvers),
    asks: doc.is(CHAIN_DOC) ? asksOf(doc.state) : budgetAsksOf(state),
    // A mission asks only about its budget.
    contentOf: (kind, ask) => contentIn(state as ChainState, kind, ask),
  };
}

function parkedAskerOf({ standing, ledger }: RoomState, parked: ParkedChain): Asker {
  const { log } = parked.head;
  let chain: ChainState | undefined;
  return {
    id: log,
    log,
    approvers: standing.holdersOf(parked.roles.approvers),
    asks: parked.asks,
    contentOf(kind, ask) {
      const { contents }: Partial<ParkedDetails> = chain ? {} : ledger.parked.detailsOf(parked);
      if (contents) return contents[ask] as never;
      chain ??= (ledger.chain(log) as ChainDoc).state;
      return contentIn(chain, kind, ask);
    },
  };
}

export function askersIn(room: RoomState): Asker[] {
  const { ledger } = room;
  const parked = [...ledger.parked.all()].filter(({ asks }) => asks.length > 0);
  const inMemory = [...ledger.activeChains(), ...ledger.liveMissions()];
  return [...parked.map((one) => parkedAskerOf(room, one)), ...inMemory.map((doc) => askerOf(room, doc))];
}

export function approvalView(
  { id: room_id, ledger: { blobs } }: RoomState,
  asker: Asker,
  id: string,
  { record, goal, description, run, earlier, inputs, hasWorkspace, params, item }: AskContent['approval'],
  maxMemoBytes?: number,
): Approval {
  const { step, action, details, asked_by, asked_at, reason } = record;
  const source = { text: blobs.text.bind(blobs), header: { workspace: hasWorkspace } };
  const view: Approval = {
    id,
    chain_id: asker.id,
    mission_id: cycleOf(asker.id)?.mission_id,
    room_id,
    step_id: step,
    action,
    goal,
    description,
    run,
    details: blobs.text(details) || undefined,
    inputs: [...earlier, ...givenView(blobs, source, inputs, artifactsUpTo(maxMemoBytes), maxMemoBytes)],
    asked_by,
    asked_at,
    approvers: [...asker.approvers],
    reason,
  };
  return withValues(view, params === undefined ? undefined : blobs.text(params), item);
}

export function budgetView(room: RoomState, asker: Asker, id: string): Approval {
  const { record, goal } = asker.contentOf('budget', id);
  const spender = asker.id === asker.log && asker.id.startsWith('mission_') ? 'mission' : 'chain';
  return {
    id,
    ...(spender === 'chain' ? { chain_id: asker.id } : { mission_id: asker.id }),
    room_id: room.id,
    action: BUDGET_ACTION,
    goal,
    description: `The ${spender} is paused because ${record.details}. Approving grants as much again; denying ends the ${spender}.`,
    inputs: [],
    asked_by: room.ledger.leaderOf(asker.log) as Did,
    asked_at: record.asked_at,
    approvers: [...asker.approvers],
  };
}

export function questionView(room: RoomState, asker: Asker, id: string): Question {
  const { record, goal, description } = asker.contentOf('question', id);
  const { step, question, choices, asked_by = '', asked_at } = record;
  return {
    id,
    room_id: room.id,
    mission_id: cycleOf(asker.id)?.mission_id,
    chain_id: asker.id,
    step_id: step,
    question,
    choices: choices?.slice(),
    goal,
    description,
    asked_by,
    asked_at,
    approvers: [...asker.approvers],
  };
}
