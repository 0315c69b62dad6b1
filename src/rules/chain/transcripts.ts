/** An attempt has at most one transcript: the first that its agent signs. */
import { type Did, shortDid } from '../../identity/did.js';
import type { IntentOf } from '../../protocol/intents.js';
import { Refused } from '../refusal.js';
import { isOfAnotherBranch } from './attempts.js';
import { type ChainChange, grantKey } from './records.js';
import type { ChainState } from './state.js';

/** It decides nothing, so it is taken even after its attempt or its chain has ended. */
export function keepTranscript(chain: ChainState, by: Did, intent: IntentOf<'transcript'>): ChainChange[] {
  const key = grantKey(intent.step, intent.grant);
  const attempt = chain.attempts.get(key);
  if (attempt?.agent !== by || isOfAnotherBranch(intent, attempt))
    throw new Refused('not_holder', `${shortDid(by)} did not make this attempt at "${intent.step}".`);
  if (chain.transcripts.has(key))
    throw new Refused('invalid_state', `This attempt at "${intent.step}" has a transcript already.`);
  return [{ table: 'transcripts', key, value: intent.transcript }];
}
