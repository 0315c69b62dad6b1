/**
 * Records the usage of an attempt that has no counted result. It is accepted even after its chain or mission has ended,
 * because the money was spent.
 */
import { type Did, shortDid } from '../../identity/did.js';
import type { Hash } from '../../protocol/codec.js';
import type { IntentOf } from '../../protocol/intents.js';
import { grantKey } from '../chain/records.js';
import type { ChainState } from '../chain/state.js';
import { Refused } from '../refusal.js';
import type { ChangeOf } from '../tables.js';
import type { LateUsage } from './meter.js';
import type { BUDGET_TABLES } from './records.js';

/** `chain` is the one that the act names, if there is one. */
export function countLateUsage(
  late: LateUsage,
  chain: ChainState | undefined,
  { id, by, intent: { cycle, step, grant, cost, tokens } }: { id: Hash; by: Did; intent: IntentOf<'usage'> },
): ChangeOf<typeof BUDGET_TABLES> {
  const attemptKey = grantKey(step, grant);
  const attempt = chain?.attempts.get(attemptKey);
  if (attempt?.agent !== by || attempt.outcome === 'handed_back')
    throw new Refused('not_holder', `${shortDid(by)} made no such attempt at "${step}".`);
  const key = cycle === undefined ? attemptKey : `${cycle}:${attemptKey}`;
  if (chain?.results.has(attemptKey) || late.reported.has(key))
    throw new Refused('invalid_state', `What this attempt at "${step}" used has been counted already.`);
  return { table: 'usage', key, value: { act: id, cost, tokens } };
}
