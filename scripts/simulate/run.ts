import type { Backup } from '../../test/sim/machine.js';
import type { Random } from '../../test/sim/random.js';
import type { Host, World } from '../../test/sim/world.js';
import type { CardUsers } from './cards.js';
import type { Checker } from './checker.js';
import type { OlderNode } from './older-node.js';
import type { Recorder } from './recorder.js';
import type { Removal } from './removal.js';
import type { Scenario } from './scenario.js';

export const LEASE_MS = 3_000;

/** The state that all parts of one run share. */
export interface Run {
  readonly scenario: Scenario;
  readonly world: World;
  readonly random: Random;
  readonly recorder: Recorder;
  readonly checker: Checker;
  readonly cards: CardUsers;
  /** All that has been started. */
  readonly works: Work[];
  /** Hosts in the middle of a fault of their own. Nobody calls them, and no other such fault picks them. */
  readonly down: Set<Host>;
  /** Hosts that are pruning. None is handed a log, which it could then prune as its leader. */
  readonly pruning: Set<Host>;
  /** An earlier state of each host's drive. */
  readonly backups: Map<Host, Backup>;
  older?: OlderNode;
  removal?: Removal;
  /** The name of the open room, or the invite to the private one once its founder has started. */
  room: string | undefined;
  /** Set when the faults end. From then on agents are quick and reliable, and operators only help. */
  isRecovering: boolean;
}

/** A chain or a mission. */
export interface Work {
  readonly id: string;
  readonly isMission: boolean;
  /** Its approver: the host that started it, or the one whose key has replaced that host's. */
  creator: Host;
  /** Empty if it has no deputies. */
  readonly voters: readonly Host[];
  /** For a chain that was summoned with a key: makes the same call, and resolves to the ID that it gets. */
  readonly summonAgain?: () => Promise<string>;
}

/** The leader as far as a random host knows, which may be out of date. */
export function likelyLeader({ world, random, checker }: Run, { id, creator }: Work): Host {
  const leader = checker.logs.headOn(random.pick(world.hosts), id)?.leader;
  return world.hosts.find(({ did }) => did === leader) ?? creator;
}

export const founderOf = ({ world }: Run): Host => world.hosts[0] as Host;

/** The hosts whose keys are not removed. */
export const members = ({ world, removal }: Run): Host[] => world.hosts.filter((host) => host !== removal?.outcast);

/** The hosts that can read the work. */
export const readers = ({ world, older }: Run): Host[] =>
  world.hosts.filter((host) => host !== older?.host || older.isUpgraded);

export const runningHosts = ({ world, down }: Run): Host[] => world.hosts.filter((host) => !down.has(host));

/** Resolves when `condition` holds, or after `ms`. */
export async function atMost({ world }: Run, ms: number, condition: () => boolean): Promise<void> {
  const deadlineMs = world.elapsedMs + ms;
  world.scheduler.after(ms, () => {});
  await world.until(() => condition() || world.elapsedMs >= deadlineMs);
}
