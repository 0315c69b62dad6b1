/** The events that a commit's changes amount to. */
import type { SocietyEvent } from '../../operations/events.js';
import { cycleOf } from '../../protocol/ids.js';
import { BUDGET_ACTION } from '../../rules/budget/records.js';
import { skipCauseOf } from '../../rules/chain/progress.js';
import type { ChainChange } from '../../rules/chain/records.js';
import { shownStatus } from '../../rules/chain/shown-status.js';
import type { MissionChange } from '../../rules/mission/records.js';
import type { ChainDoc, MissionDoc } from '../../state/doc.js';
import type { LedgerView } from '../log/ledger.js';

/** Its end was announced when it was abandoned, and is not announced again when its leader commits that. */
function wasAbandoned({ abandonment }: { abandonment: unknown }, changes: readonly { table: string }[]): boolean {
  return abandonment !== undefined && changes.every(({ table }) => table !== 'header');
}

/** A new chain is announced before its steps, and its end after them. */
export function* chainEvents(
  ledger: LedgerView,
  doc: ChainDoc,
  changes: readonly ChainChange[],
): Generator<SocietyEvent> {
  const chain = doc.state;
  if (wasAbandoned(chain, changes) && chain.progress.status === 'cancelled') return;
  const place = { room_id: ledger.room, chain_id: chain.id };
  const hasMoved = changes.some(({ table }) => table === 'header' || table === 'progress');
  if (hasMoved && !chain.finished) yield { type: 'chain', ...ledger.summaries.of(doc) };
  const written = new Set(changes.flatMap(({ table, key }) => (table === 'steps' ? key : [])));
  for (const change of changes) {
    // No record of a step changes when it gets children or begins to wait.
    const isStart = change.table === 'decisions' && ['start', 'round'].includes(change.value.type);
    const started = isStart && !written.has(change.value.step) ? change.value.step : undefined;
    const id = change.table === 'steps' ? change.key : started;
    if (id !== undefined) {
      const node = chain.node(id);
      const last = chain.lastAttempt(node);
      // A question has an event of its own, and as a reason it would read as a fault.
      const fault = last?.outcome === 'needs_input' ? undefined : last?.detail;
      const { agent, attempts, reason = fault } = chain.step(node);
      yield {
        type: 'step',
        ...place,
        step_id: node.id,
        status: shownStatus(chain, node),
        skip_cause: skipCauseOf(chain, node),
        assigned_to: agent,
        attempts,
        reason,
        parent: node.parent?.id,
        children: chain.childrenOf(node).length || undefined,
        fan_out: node.form === 'fan_out' || undefined,
      };
    } else if (change.table === 'requests') {
      yield { type: 'approval', ...place, id: change.key, action: BUDGET_ACTION, status: change.value.status };
    } else if (change.table === 'approvals') {
      const { step, action, status } = change.value;
      yield {
        type: 'approval',
        ...place,
        mission_id: cycleOf(chain.id)?.mission_id,
        step_id: step,
        id: change.key,
        action,
        status,
      };
    } else if (change.table === 'questions') {
      const { step: step_id, question, choices, status } = change.value;
      const mission_id = cycleOf(chain.id)?.mission_id;
      yield { type: 'question', ...place, mission_id, step_id, id: change.key, question, choices, status };
    }
  }
  if (hasMoved && chain.finished) yield { type: 'chain', ...ledger.summaries.of(doc) };
}

export function* missionEvents(
  room: string,
  doc: MissionDoc,
  changes: readonly MissionChange[],
): Generator<SocietyEvent> {
  const { state: mission } = doc;
  const { id } = mission;
  if (wasAbandoned(mission, changes)) return;
  // A late report would otherwise announce the mission's end a second time.
  if (mission.finished && changes.every(({ table }) => table === 'usage' || table === 'superseded_usage')) return;
  for (const change of changes) {
    if (change.table !== 'requests') continue;
    yield {
      type: 'approval',
      room_id: room,
      mission_id: id,
      id: change.key,
      action: BUDGET_ACTION,
      status: change.value.status,
    };
  }
  const ended = changes.find((change) => change.table === 'cycles' && change.value.status !== 'running');
  yield missionEvent(room, doc, ended && Number(ended.key));
}

export function missionEvent(room: string, { state }: MissionDoc, endedCycle?: number): SocietyEvent {
  const { id, status, header, course } = state;
  const { name, goal } = header;
  return {
    type: 'mission',
    room_id: room,
    id,
    name,
    goal,
    status,
    cycle: course.cycle,
    endedCycle,
    reason: course.ending?.reason,
  };
}
