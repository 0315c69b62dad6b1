/**
 * The spans of a chain and its attempts. They hold IDs, names, numbers and words from closed lists, and no free text.
 * The GenAI conventions have no name for a cost or for a total of tokens, so those are under `society`.
 */
import { type Did, shortDid } from '../identity/did.js';
import { cycleOf, idempotencyKeyOf } from '../protocol/ids.js';
import { attemptSpanId, chainSpanId, traceIdOf } from '../protocol/trace-ids.js';
import { type AttemptOutcome, type AttemptRecord, parseGrantKey } from '../rules/chain/records.js';
import type { ChainState } from '../rules/chain/state.js';
import type { ChainSummary } from '../state/summary.js';
import type { Span } from './span.js';
import { waitedMs } from './waiting.js';

const ERRORS: readonly AttemptOutcome[] = ['failed', 'timed_out', 'lost', 'superseded'];

function placeOf(room: string, { id }: ChainState): Span['attributes'] {
  const { mission_id, cycle } = cycleOf(id) ?? {};
  return {
    'gen_ai.conversation.id': id,
    'society.room.id': room,
    'society.chain.id': id,
    'society.mission.id': mission_id,
    'society.mission.cycle': cycle,
  };
}

/** Its totals have names of their own, so that a sum over a trace's attempts counts nothing twice. */
export function chainSpan(room: string, chain: ChainState, spent: ChainSummary['spent'] | undefined): Span {
  const { template, created_at } = chain.header;
  const { status, ended_at = created_at } = chain.progress;
  const isError = status === 'failed';
  return {
    traceId: traceIdOf(chain.id),
    spanId: chainSpanId(chain.id),
    name: template ? `invoke_workflow ${template}` : 'invoke_workflow',
    kind: 'internal',
    startedAt: created_at,
    endedAt: ended_at,
    isError,
    attributes: {
      'gen_ai.operation.name': 'invoke_workflow',
      'gen_ai.agent.name': template,
      'error.type': isError ? status : undefined,
      ...placeOf(room, chain),
      'society.chain.status': status,
      'society.chain.steps': chain.graph.size,
      'society.chain.cost_usd': spent?.cost ?? undefined,
      'society.chain.tokens': spent?.tokens ?? undefined,
    },
  };
}

export function attemptSpan(room: string, chain: ChainState, key: string, names: ReadonlyMap<Did, string>): Span {
  const { agent, outcome, started_at, ended_at = started_at } = chain.attempts.get(key) as AttemptRecord;
  const { step, grant } = parseGrantKey(key);
  const node = chain.node(step);
  const { kind, run } = node.spec;
  const { cost, tokens, decision } = chain.results.get(key) ?? {};
  const name = names.get(agent) || shortDid(agent);
  const operation = run === undefined ? 'invoke_agent' : 'execute_tool';
  const isError = ERRORS.includes(outcome);
  const number = [...chain.attemptsAt(node)].filter(([other]) => parseGrantKey(other).grant <= grant).length;
  return {
    traceId: traceIdOf(chain.id),
    spanId: attemptSpanId(idempotencyKeyOf(chain.id, step), grant, started_at),
    parentId: chainSpanId(chain.id),
    name: `${operation} ${run ?? name}`,
    kind: run === undefined ? 'client' : 'internal',
    startedAt: started_at,
    endedAt: ended_at,
    isError,
    attributes: {
      'gen_ai.operation.name': operation,
      'gen_ai.provider.name': run === undefined ? 'society-node' : undefined,
      'gen_ai.agent.id': agent,
      'gen_ai.agent.name': name,
      'gen_ai.tool.name': run,
      'error.type': isError ? outcome : undefined,
      ...placeOf(room, chain),
      'society.step.id': step,
      'society.step.kind': kind,
      'society.attempt.number': number,
      'society.attempt.outcome': outcome,
      'society.attempt.decision': decision,
      'society.attempt.waited_ms': waitedMs(chain, node, key, started_at),
      'society.attempt.cost_usd': cost,
      'society.attempt.tokens': tokens,
    },
  };
}
