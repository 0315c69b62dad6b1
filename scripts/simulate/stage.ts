import type { Random } from '../../test/sim/random.js';
import type { Host, World } from '../../test/sim/world.js';
import type { Checker } from './checker.js';
import type { Findings } from './findings.js';

export const LEASE_MS = 3_000;

/** What every player in one run shares. */
export interface Stage {
  readonly world: World;
  readonly random: Random;
  readonly findings: Findings;
  readonly checker: Checker;
  /** Hosts in the middle of a fault of their own. Nobody calls them, and no other such fault picks them. */
  readonly down: Set<Host>;
  /** Once set, agents are quick and reliable, and the operator only helps. */
  isCalm: boolean;
}

/** The chain or mission of a run. */
export interface Undertaking {
  readonly id: string;
  readonly isMission: boolean;
  readonly creator: Host;
  /** Empty if it has no deputies. */
  readonly voters: readonly Host[];
}

/** As far as a random host knows, which may be out of date. */
export function supposedLeader({ world, random, checker }: Stage, { id, creator }: Undertaking): Host {
  const leader = checker.published.headOn(random.pick(world.hosts), id)?.leader;
  return world.hosts.find(({ did }) => did === leader) ?? creator;
}
