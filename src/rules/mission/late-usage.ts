/**
 * Records the usage of an attempt that has no counted result. It goes in the mission's doc, because a cycle that has
 * ended is never written to. It is accepted even after the mission has ended, because the money was spent.
 */
import { shortDid } from '../../identity/did.js';
import type { IntentOf } from '../../protocol/intents.js';
import type { Proposal } from '../chain/decide.js';
import { grantKey } from '../chain/records.js';
import type { ChainState } from '../chain/state.js';
import { Refused } from '../refusal.js';
import type { MissionChange } from './records.js';
import type { MissionState } from './state.js';

/** `chain` is the cycle that the act names, if there is one. */
export function countLateUsage(
  mission: MissionState,
  chain: ChainState | undefined,
  { id, by, intent: { cycle, step, grant, cost, tokens } }: Proposal<IntentOf<'usage'>>,
): MissionChange {
  const attemptKey = grantKey(step, grant);
  const attempt = chain?.attempts.get(attemptKey);
  if (attempt?.agent !== by || attempt.outcome === 'handed_back')
    throw new Refused('not_holder', `${shortDid(by)} made no such attempt at "${step}".`);
  const key = `${cycle}:${attemptKey}`;
  if (chain?.results.has(attemptKey) || mission.usage.has(key))
    throw new Refused('invalid_state', `What this attempt at "${step}" used has been counted already.`);
  return { table: 'usage', key, value: { act: id, cost, tokens } };
}
