/** The outline of a run. It is drawn without starting a node, so a search can skip seeds that lack what it needs. */
import { Random } from '../../test/sim/random.js';
import { COMMON_FAULTS, type FaultName } from './faults.js';

export interface Scenario {
  readonly hosts: number;
  /** Whether the hosts join by an invite. */
  readonly isPrivate: boolean;
  readonly hasHostileMember: boolean;
  readonly chains: number;
  readonly hasMission: boolean;
  /** Whether the plans decide as they run. Results then carry files too. */
  readonly hasDynamicPlans: boolean;
  /** Whether agents ask questions, both in place and by ending their attempts. */
  readonly hasQuestions: boolean;
  /** Whether one more chain has left memory by the time that the faults begin. */
  readonly hasParkedChain: boolean;
  /** How many hosts vote on a log that has deputies. With 0, no log has any. */
  readonly voters: number;
  readonly hasCards: boolean;
  readonly hasPruning: boolean;
  readonly hasHandovers: boolean;
  /** Whether the work requires a feature that one host lacks. */
  readonly hasOlderNode: boolean;
  /** A restore, damage or removal that begins with the work. Only such a run has any later ones. */
  readonly first?: FaultName;
  readonly faults: readonly FaultName[];
}

/** A run with many chains costs several times as much as one with a single chain, so few seeds draw one. */
const MANY_CHAINS_CHANCE = 0.03;

const DYNAMIC_PLANS_CHANCE = 0.4;
const SEEDS_PER_RUN_WITH_QUESTIONS = 10;
const SEEDS_PER_RUN_WITH_PARKED_CHAIN = 3;
const RECOVERY_CHANCE = 0.4;
const FIRST_FAULTS: readonly FaultName[] = [
  ...(['snapshots', 'snapshots', 'snapshots', 'snapshots', 'backups', 'backups'] as const),
  ...(['flipped bits', 'garbled text', 'truncations', 'removals', 'removals', 'replacements'] as const),
];

export function drawScenario(seed: number): Scenario {
  const random = new Random(`scenario ${seed}`);
  const hosts = random.pick([3, 3, 3, 3, 3, 3, 3, 4, 4, 5]);
  const hasMany = random.chance(MANY_CHAINS_CHANCE);
  const hasMission = hasMany || random.chance(0.3);
  const voters = random.chance(0.6) ? random.pick([3, hosts]) : 0;
  // A run with every fault at once gets little done, and so tests less than many runs with a few each.
  const faults = Array.from({ length: random.between([1, 4]) }, () =>
    random.pick(Object.keys(COMMON_FAULTS) as FaultName[]),
  );
  if (voters > 0 && random.chance(0.3)) faults.push('staggered partitions');
  if (random.chance(0.15)) faults.push('exceptions');
  const isPrivate = random.chance(0.3);
  const hasHostileMember = random.chance(0.25);
  const chains = hasMany ? random.between([5, 16]) : hasMission ? 0 : 1;
  const hasDynamicPlans = random.fork('dynamic plans').chance(DYNAMIC_PLANS_CHANCE);
  const outline = {
    hosts,
    isPrivate,
    hasHostileMember,
    chains,
    hasMission,
    hasDynamicPlans,
    hasQuestions: seed % SEEDS_PER_RUN_WITH_QUESTIONS === 0,
    hasParkedChain: !hasDynamicPlans && seed % SEEDS_PER_RUN_WITH_PARKED_CHAIN === 1,
    voters,
    hasCards: random.chance(0.2),
    hasPruning: random.chance(0.12),
    hasHandovers: random.chance(0.5),
  };
  const hasOlderNode = random.chance(0.08);
  if (!random.chance(RECOVERY_CHANCE)) return { ...outline, hasOlderNode, faults };

  const first = random.pick(FIRST_FAULTS);
  const isRemoval = first === 'removals' || first === 'replacements';
  if (!isRemoval) faults.push(first);
  if (random.chance(0.3)) faults.push(random.pick(['snapshots', 'backups', 'flipped bits', 'truncations']));
  const simpler = isRemoval && { isPrivate: true, chains: hasMission ? 0 : 1 };
  return {
    ...outline,
    // No member can return commits that it has pruned, so the work might never finish.
    hasPruning: false,
    ...simpler,
    // A log without deputies forks far more easily.
    voters: first === 'snapshots' && random.chance(0.3) ? 0 : voters,
    hasCards: outline.hasCards || random.chance(0.15),
    hasOlderNode,
    first,
    faults,
  };
}
