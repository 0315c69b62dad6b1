/** Work that will not move until somebody acts or comes back. */
import type { Finding } from '../operations/rooms.js';
import type { FoundChain } from '../operations/search.js';
import { STUCK_SHOWN, type StuckWork, stuckLine } from '../operations/upkeep.js';
import { isDone } from '../rules/chain/records.js';
import { waitingOf } from '../rules/chain/waiting.js';
import { CHAIN_DOC, type ChainDoc, type Doc, MISSION_DOC } from '../state/doc.js';
import { outlookOf } from './chain.js';
import { waitingView } from './mission.js';
import type { RoomState } from './room.js';

/** Waits that end by themselves. */
const PASSING = new Set([
  ...['dependencies', 'review', 'backoff', 'no_free_agent', 'no_healthy_agent'],
  ...['cadence', 'planning', 'window', 'budget'],
]);

/** The waits of a step in a chain that is getting on. */
const MOVING = new Set(['dependencies', 'review', 'backoff', 'no_free_agent', 'no_healthy_agent', 'deciding', 'sleep']);

/** One entry for each reason, which names the first step that has it. */
function stuckSteps(room: RoomState, doc: ChainDoc, now: number): StuckWork[] {
  const chain = doc.state;
  const outlook = outlookOf(room, doc, now);
  const byReason = new Map<string, StuckWork & { steps: number }>();
  for (const node of chain.graph.values()) {
    const { status } = chain.step(node);
    if (isDone(status) || (status === 'pending' && !chain.isReady(node))) continue;
    const waiting = waitingOf(chain, node, outlook);
    // A mission's pause is reported once, for the mission.
    if (!waiting || PASSING.has(waiting.reason) || waiting.reason === 'paused') continue;
    const entry = byReason.get(waiting.reason) ?? { id: doc.id, step_id: node.id, steps: 0, ...waiting };
    entry.steps++;
    byReason.set(waiting.reason, entry);
  }
  return [...byReason.values()];
}

/** For a chain's row in a list, which also mentions a pause, a budget or a signal. */
export function whyStuck(room: RoomState, doc: ChainDoc, now: number): FoundChain['stuck'] {
  const chain = doc.state;
  const outlook = outlookOf(room, doc, now);
  for (const node of chain.graph.values()) {
    const isBehindOthers = node.form === 'agent' && !chain.isReady(node) && !chain.due.has(node);
    if (isBehindOthers && chain.step(node).status === 'pending') continue;
    const waiting = waitingOf(chain, node, outlook);
    if (waiting && !MOVING.has(waiting.reason)) return { step_id: node.id, ...waiting };
  }
  return undefined;
}

export function stuckWork(room: RoomState, docs: Iterable<Doc>, now: number): StuckWork[] {
  return [...docs].flatMap((doc) => {
    if (doc.state.finished) return [];
    if (doc.is(CHAIN_DOC)) return stuckSteps(room, doc, now);
    if (!doc.is(MISSION_DOC)) return [];
    const { runningChain, course } = doc.state;
    // Whatever else holds up a running cycle is reported for that cycle's steps.
    if (runningChain && !course.paused_by && !course.request) return [];
    const waiting = waitingView(room, doc.state, runningChain && room.ledger.chain(runningChain), now);
    return waiting && !PASSING.has(waiting.reason) ? [{ id: doc.id, ...waiting }] : [];
  });
}

export function stuckFindings(stuck: readonly StuckWork[]): Finding[] {
  const findings = stuck.slice(0, STUCK_SHOWN).map((work) => `Stuck: ${stuckLine(work, work.id)}`);
  const more = stuck.length > STUCK_SHOWN ? [`And ${stuck.length - STUCK_SHOWN} more, which status --json lists.`] : [];
  return [...findings, ...more].map((message) => ({ level: 'warning', code: 'stuck', message }));
}
