/** When a budget holds steps back, and when it is time to ask for more. */

import type { Did } from '../../identity/did.js';
import { shortDid } from '../../identity/did.js';
import type { Hash } from '../../protocol/codec.js';
import { hashOfParts } from '../../protocol/codec.js';
import { idOf } from '../../protocol/ids.js';
import type { IntentOf } from '../../protocol/intents.js';
import { costsNothing } from '../chain/graph.js';
import { waitsForPerson } from '../chain/questions.js';
import { parseGrantKey } from '../chain/records.js';
import type { ChainState } from '../chain/state.js';
import { type Account, explain, limitedMeasures, type Overrun, overrunsOf } from './limits.js';
import type { RequestRecord } from './records.js';

/** How long to wait for a stopped agent to report its usage. */
const LATE_REPORT_MS = 4_000;

export type Spender = 'chain' | 'mission';

/** Whether one of these running attempts is working, and not just waiting for a person. */
export function hasActiveAttempt(chain: ChainState, keys: Iterable<string> = chain.running): boolean {
  for (const key of keys) if (!waitsForPerson(chain, chain.node(parseGrantKey(key).step))) return true;
  return false;
}

const onSteps = ({ what }: Overrun): boolean => what === 'steps';

/** Why no step is granted. A step that `isFree` is held back only by the limit on steps. */
export function holdForBudget(
  spender: Spender,
  account: Account,
  chain: ChainState | undefined,
  isFree: boolean,
): string | undefined {
  const overruns = overrunsOf(account).filter((overrun) => !isFree || onSteps(overrun));
  if (overruns.length > 0) return `The ${spender} grants no more steps because ${explain(overruns)}.`;
  const unknown = limitedMeasures(account.budget).find((measure) => account.tallies[measure].reported === 0);
  if (isFree || !unknown || !chain || !hasActiveAttempt(chain, chain.runningPaid)) return undefined;
  return `To keep to its budget, the ${spender} runs one step at a time until an attempt has reported its ${unknown}.`;
}

export const awaitingRenewal = (spender: Spender, id: string, request: RequestRecord | undefined): string =>
  `The ${spender} is paused because ${request?.details}. To renew it: society-node approve ${id}`;

/** The limits at which work has come to a stop. Running steps finish first, and so do ready ones that are free. */
export function overrunsAtRest(account: Account, chain: ChainState | undefined): Overrun[] {
  if (!chain) return overrunsOf(account);
  // A chain that only sleeps or waits for a signal may need no further attempt.
  if (chain.running.size > 0 || (chain.ready.size === 0 && chain.openApprovals.size === 0)) return [];
  const overruns = overrunsOf(account);
  const hasFreeStep = [...chain.ready.values()].some(([first]) => first && costsNothing(first));
  return hasFreeStep && !overruns.some(onSteps) ? [] : overruns;
}

/** Until when to wait for missing reports, if they could yet change the decision to stop. */
export function reportsDueBy(
  { tallies }: Account,
  chain: ChainState | undefined,
  overruns: readonly Overrun[],
  now: number,
  lastCycleEndedAt = 0,
): number | undefined {
  const isUnsure = ({ what, cause }: Overrun): boolean =>
    what !== 'steps' && cause !== 'spent' && tallies[what].unreported > 0;
  if (!overruns.every(isUnsure)) return undefined;
  const lastEndedAt = [...(chain?.attempts.values() ?? [])].reduce(
    (latest, { ended_at = 0 }) => Math.max(latest, ended_at),
    lastCycleEndedAt,
  );
  return now >= lastEndedAt && now < lastEndedAt + LATE_REPORT_MS ? lastEndedAt + LATE_REPORT_MS : undefined;
}

interface RequestChange {
  readonly table: 'requests';
  readonly key: string;
  readonly value: RequestRecord;
}

interface Asker {
  readonly id: string;
  readonly requests: ReadonlyMap<string, RequestRecord>;
}

export function newRequest({ id, requests }: Asker, overruns: readonly Overrun[], now: number): RequestChange {
  const details = explain(overruns);
  const key = idOf('approval', hashOfParts(id, details, requests.size));
  return { table: 'requests', key, value: { details, status: 'open', asked_at: now } };
}

/** For an open request. `denial` is why the work ends, if the answer is no. */
export function answerTo(
  { requests }: Asker,
  { id, by, intent }: { id: Hash; by: Did; intent: IntentOf<'approve' | 'deny'> },
): { answered: RequestChange; denial?: string } {
  const request = requests.get(intent.approval) as RequestRecord;
  const status = intent.type === 'approve' ? 'approved' : 'denied';
  const value = { ...request, status, decided_by: by, act: id } as const;
  const answered = { table: 'requests', key: intent.approval, value } as const;
  if (intent.type === 'approve') return { answered };
  const denial = `${request.details}, and ${shortDid(by)} denied it more${intent.reason ? `: ${intent.reason}` : ''}`;
  return { answered, denial };
}
