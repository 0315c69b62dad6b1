/**
 * Reputation is the expected share of good outcomes, starting from an even prior. Each outcome's weight halves every
 * 30 days, so that a score drifts back to 0.5.
 */
import type { AttemptOutcome } from '../chain/records.js';

export const HALF_LIFE_MS = 30 * 24 * 3_600_000;
/** Only an agent's latest outcomes are kept. */
export const EVIDENCE_KEPT = 100;
/** As if every newcomer had this many good outcomes, and as many bad ones. */
const PRIOR = 2;

/** Positive is for the agent and negative against. Outcomes that are not listed say nothing about it. */
const WEIGHTS: Partial<Record<AttemptOutcome, number>> = {
  accepted: 1,
  rejected: -1.5,
  failed: -1,
  timed_out: -1,
  lost: -0.5,
  superseded: -0.5,
};

export interface Evidence {
  readonly chain_id: string;
  readonly step_id: string;
  readonly grant: number;
  readonly leader: string;
  readonly outcome: AttemptOutcome;
  readonly capabilities: readonly string[];
  readonly time: number;
}

export function weightOf({ outcome, time }: Evidence, now: number): number {
  return (WEIGHTS[outcome] ?? 0) * 0.5 ** (Math.max(0, now - time) / HALF_LIFE_MS);
}

export function scoreOf(evidence: readonly Evidence[], now: number): number {
  let good = PRIOR;
  let all = 2 * PRIOR;
  for (const item of evidence) {
    const weight = weightOf(item, now);
    good += Math.max(0, weight);
    all += Math.abs(weight);
  }
  return good / all;
}

/** Oldest first. A later outcome of the same attempt replaces the earlier, so hearing one twice changes nothing. */
export function withEvidence(evidence: readonly Evidence[], item: Evidence): Evidence[] {
  const kept = evidence.filter(
    (other) => other.grant !== item.grant || other.step_id !== item.step_id || other.chain_id !== item.chain_id,
  );
  if (item.outcome in WEIGHTS) kept.splice(kept.findLastIndex(({ time }) => time <= item.time) + 1, 0, item);
  return kept.slice(-EVIDENCE_KEPT);
}
