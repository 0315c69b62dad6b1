/** How a chain or mission ended, and how that is shown by a node that never got the commits which ended it. */
import type { Outcome } from '../protocol/ending.js';
import { MISSED, UNKNOWN_OUTCOME } from '../rules/chain/progress.js';
import { type ChainChange, hasEnded, isDone, isHeld, isSettled } from '../rules/chain/records.js';
import type { ChainState } from '../rules/chain/state.js';
import type { MissionChange } from '../rules/mission/records.js';
import type { MissionState } from '../rules/mission/state.js';
import { type Change, ONLY } from '../rules/tables.js';
import { CHAIN_DOC, type Doc, MISSION_DOC } from './doc.js';

/** The outcome that these records of a log's main doc give it, if they end it. */
export function outcomeIn(records: readonly Change[]): Outcome | undefined {
  for (const record of records as readonly (ChainChange | MissionChange)[]) {
    if (record.table === 'progress' && hasEnded(record.value)) {
      const { status, reason, ended_at = 0 } = record.value;
      return { status: status as Outcome['status'], reason, ended_at };
    }
    if (record.table === 'course' && record.value.ending && record.value.ended_at !== undefined)
      return { ...record.value.ending, ended_at: record.value.ended_at };
  }
  return undefined;
}

/** What became of each step is unknown. A completed chain has none left to do, so those without a result are skipped. */
function* chainEnding(chain: ChainState, { status, reason, ended_at }: Outcome): Generator<ChainChange> {
  yield { table: 'progress', key: ONLY, value: { status, reason, ended_at } };
  for (const [key, attempt] of chain.attempts) {
    if (attempt.outcome === 'running' || attempt.outcome === 'lost')
      yield { table: 'attempts', key, value: { ...attempt, outcome: 'withdrawn', detail: MISSED } };
  }
  for (const [key, approval] of chain.approvals)
    if (approval.status === 'open') yield { table: 'approvals', key, value: { ...approval, status: 'withdrawn' } };
  for (const [key, question] of chain.questions)
    if (question.status === 'open') yield { table: 'questions', key, value: { ...question, status: 'withdrawn' } };
  for (const node of chain.graph.values()) {
    const step = chain.step(node);
    if (status === 'completed' && isDone(step.status) && !isSettled(step))
      yield { table: 'steps', key: node.id, value: { ...step, is_expanding: undefined } };
    if (status === 'completed' ? isDone(step.status) : !isHeld(step.status)) continue;
    const shown = status === 'completed' ? 'skipped' : 'pending';
    const value = { ...step, status: shown, agent: undefined, reason: UNKNOWN_OUTCOME } as const;
    yield { table: 'steps', key: node.id, value };
  }
}

function* missionEnding(mission: MissionState, { status, reason = '', ended_at }: Outcome): Generator<MissionChange> {
  const ending = { status: status === 'failed' ? status : 'completed', reason } as const;
  yield mission.steer({ ending, ended_at, due: undefined, request: undefined });
  for (const [cycle, record] of mission.cycles) {
    if (record.status === 'running')
      yield {
        table: 'cycles',
        key: String(cycle),
        value: { ...record, status: 'cancelled', reason: MISSED, ended_at },
      };
  }
}

/** Changes for the doc's state alone. Its Yjs doc stays as the log left it, so the real commits can still follow. */
export function endingChanges(doc: Doc, outcome: Outcome): Change[] {
  if (doc.is(CHAIN_DOC)) return [...chainEnding(doc.state, outcome)];
  return doc.is(MISSION_DOC) ? [...missionEnding(doc.state, outcome)] : [];
}
