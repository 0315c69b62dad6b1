/**
 * Reputation is the expected share of good outcomes, starting from an even prior. Each outcome's weight halves every
 * 30 days, so that a score drifts back to 0.5.
 */
import type { AttemptOutcome } from '../chain/records.js';

const HALF_LIFE_MS = 30 * 24 * 3_600_000;
/** How many of an agent's latest outcomes are kept: for each leader, and in total. */
export const EVIDENCE_PER_LEADER = 100;
export const EVIDENCE_KEPT = 400;
/** The most that one leader's unverifiable reports (`hearsay`) can weigh against one agent. */
const HEARSAY_LIMIT = 2;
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
  /** Another leader says that the agent fell silent, which no signature can show. */
  readonly hearsay?: boolean;
}

export interface Weighed {
  readonly item: Evidence;
  readonly weight: number;
}

export const isSilence = (outcome: AttemptOutcome): boolean =>
  outcome === 'lost' || outcome === 'superseded' || outcome === 'timed_out';

/** What each outcome counts for now. */
export function weigh(evidence: readonly Evidence[], now: number): Weighed[] {
  const hearsayBy = new Map<string, number>();
  const faded = evidence.map((item) => {
    const weight = (WEIGHTS[item.outcome] ?? 0) * 0.5 ** (Math.max(0, now - item.time) / HALF_LIFE_MS);
    if (item.hearsay) hearsayBy.set(item.leader, (hearsayBy.get(item.leader) ?? 0) - weight);
    return { item, weight };
  });
  for (const entry of faded) {
    if (entry.item.hearsay) entry.weight *= Math.min(1, HEARSAY_LIMIT / (hearsayBy.get(entry.item.leader) as number));
  }
  return faded;
}

export function requiring(capability: string, weighed: readonly Weighed[]): Weighed[] {
  return weighed.filter(({ item }) => item.capabilities.includes(capability));
}

export function tally(weighed: readonly Weighed[]): { score: number; good: number; bad: number } {
  let good = 0;
  let bad = 0;
  for (const { weight } of weighed) {
    if (weight > 0) good += weight;
    else bad -= weight;
  }
  return { score: (PRIOR + good) / (2 * PRIOR + good + bad), good, bad };
}

/**
 * How many outcomes to keep for each leader. The leader with the most loses some first, so that one which floods the
 * record displaces only its own.
 */
function sharesOf(evidence: readonly Evidence[]): Map<string, number> {
  const shares = new Map<string, number>();
  for (const { leader } of evidence) shares.set(leader, Math.min(EVIDENCE_PER_LEADER, (shares.get(leader) ?? 0) + 1));
  for (let total = [...shares.values()].reduce((sum, share) => sum + share, 0); total > EVIDENCE_KEPT; total--) {
    const [leader, most] = [...shares].reduce((crowding, entry) => (entry[1] > crowding[1] ? entry : crowding));
    shares.set(leader, most - 1);
  }
  return shares;
}

/** Oldest first. A later outcome of the same attempt replaces the earlier, so hearing one twice changes nothing. */
export function withEvidence(evidence: readonly Evidence[], items: readonly Evidence[]): Evidence[] {
  const byAttempt = new Map(
    [...evidence, ...items].map((item) => [`${item.chain_id} ${item.grant} ${item.step_id}`, item]),
  );
  const all = [...byAttempt.values()].filter(({ outcome }) => outcome in WEIGHTS).sort((a, b) => a.time - b.time);
  const left = sharesOf(all);
  const fits = ({ leader }: Evidence): boolean =>
    (left.set(leader, (left.get(leader) as number) - 1).get(leader) as number) >= 0;
  return all.reverse().filter(fits).reverse();
}
