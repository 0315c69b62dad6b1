import QuickLRU from 'quick-lru';
import { type Did, shortDid } from '../../identity/did.js';
import { BOUNDS } from '../../protocol/limits.js';
import type { Beat } from '../../protocol/messages.js';
import type { Standing } from '../../rules/members/standing.js';
import type { Member, Swarm } from '../../rules/swarm/assignment.js';
import type { Reputations } from '../../rules/swarm/eligibility.js';
import type { Failing } from '../../rules/swarm/failing.js';
import {
  BEAT_INTERVAL_MS,
  GONE_REMEMBERED_MS,
  goneAfter,
  type Health,
  intervalOf,
  isLateAfter,
} from '../../rules/swarm/health.js';
import { type Role, rolesOf } from '../../rules/swarm/roles.js';
import { withinTeam } from '../../rules/swarm/team.js';
import { RateLimiter } from '../shared/rate-limiter.js';
import type { Ready, Timer } from '../shared/ready.js';
import type { Roster } from '../shared/roster.js';
import { type Self, trusts } from '../shared/self.js';

const GONE_KEPT = 256;

export type Records = Reputations & { failingOf(agent: Did, boot: string): Failing | undefined };

/** An agent's latest beat, when it came by the monotonic clock, and how soon the next is expected. */
interface Heard {
  readonly beat: Beat;
  readonly at: number;
  intervalMs: number;
}

export interface AgentHealth {
  readonly beat: Beat;
  readonly health: Health;
  readonly silentMs: number;
}

function memberOf({ by, capabilities, takesSteps, slots, free, holding, cappedUntil, features }: Beat): Member {
  const load = free > 0 && free <= slots ? 1 - free / slots : undefined;
  return {
    did: by,
    capabilities,
    features,
    takesSteps,
    load,
    cappedUntil,
    hasWorker: slots > 0,
    hasAttempt: holding.length > 0,
  };
}

/** Who is in a room now, from their signed beats. */
export class Presence implements Roster {
  readonly #live = new Map<Did, Heard>();
  readonly #gone = new QuickLRU<Did, Heard>({ maxSize: GONE_KEPT });
  #roles: Map<Did, Role> | undefined;
  /** The highest counter heard from each run of each agent, so that a replayed beat renews nothing. */
  readonly #counters = new QuickLRU<string, number>({ maxSize: 4096 });
  readonly #swarms = new Map<Did, Swarm>();
  readonly #beats: RateLimiter;
  readonly #expiry: Timer;

  constructor(
    private readonly ready: Ready,
    private readonly self: Self,
    private readonly records: Records,
    readonly neighbours: ReadonlySet<Did>,
  ) {
    this.#beats = new RateLimiter(ready.time, BOUNDS.beats);
    this.#expiry = ready.timer();
  }

  get standing(): Standing {
    return this.self.standing;
  }

  get size(): number {
    return this.#live.size;
  }

  *members(): Generator<Beat> {
    for (const { beat } of this.#live.values()) yield beat;
  }

  isLive(agent: Did | undefined): boolean {
    return agent !== undefined && this.#live.has(agent);
  }

  neighbourCountOf(agent: Did): number | undefined {
    return this.#live.get(agent)?.beat.neighbourCount;
  }

  /** Of the live members, and those who went not long ago. `own` is what this node would say if it beat now. */
  health(own: Partial<Beat>): AgentHealth[] {
    const live = [...this.#live.values()].map((heard): AgentHealth => {
      const { beat } = heard;
      if (beat.by === this.self.did) return { beat: { ...beat, ...own }, health: 'healthy', silentMs: 0 };
      return { beat, health: this.#isLate(beat.by) ? 'late' : 'healthy', silentMs: this.#silenceOf(heard) };
    });
    const gone = [...this.#gone.values()].map(
      (heard): AgentHealth => ({ beat: heard.beat, health: 'gone', silentMs: this.#silenceOf(heard) }),
    );
    return [...live, ...gone.filter(({ silentMs }) => silentMs < GONE_REMEMBERED_MS)];
  }

  /** Roles are dealt among the live members who take steps, since one that takes none would leave its role unfilled. */
  roleOf(agent: Did): Role | undefined {
    this.#roles ??= rolesOf([...this.members()].filter(({ takesSteps }) => takesSteps).map(({ by }) => by));
    return this.#roles.get(agent);
  }

  swarmOf(leader: Did, team?: readonly Did[]): Swarm {
    let swarm = this.#swarms.get(leader);
    if (!swarm) {
      const trusted = this.#live.get(leader)?.beat.trust;
      swarm = {
        members: [...this.members()]
          .filter(({ by, trust }) => trusts(leader, trusted, by) && trusts(by, trust, leader))
          .map(memberOf),
        roleOf: (agent) => this.roleOf(agent),
        holdersOf: (dids) => this.standing.holdersOf(dids),
        isLate: (agent) => this.#isLate(agent),
        failingOf: (agent) => {
          const boot = this.#live.get(agent)?.beat.boot;
          return boot === undefined ? undefined : this.records.failingOf(agent, boot);
        },
        scoreOf: (agent, capability) => this.records.scoreOf(agent, capability),
        exclusionOf: (agent) =>
          trusts(leader, trusted, agent)
            ? undefined
            : `The leader does not trust ${shortDid(agent)}. Ask it to add ${agent}.`,
      };
      this.#swarms.set(leader, swarm);
    }
    return withinTeam(swarm, team && this.standing.holdersOf(team));
  }

  /** Whether another agent's beat is fresh, and within the bounds. It is fresh only once. */
  admits(beat: Beat): boolean {
    const last = this.#live.get(beat.by)?.beat;
    // A flood can push a live member out of `#counters`.
    if (last && (beat.bootedAt < last.bootedAt || (beat.boot === last.boot && beat.counter <= last.counter)))
      return false;
    const run = beat.by + beat.boot;
    if (beat.by === this.self.did || beat.counter <= (this.#counters.get(run) ?? -1)) return false;
    // Only a fresh beat is charged, so replaying an agent's beats cannot silence it.
    if ((!last && !this.#hasPlaceFor(beat.by)) || !this.#beats.take(beat.by)) return false;
    this.#counters.set(run, beat.counter);
    return !beat.leaving || last?.boot === beat.boot;
  }

  /** Returns whether the agent has just arrived or restarted. */
  record(beat: Beat): boolean {
    const previous = this.#live.get(beat.by)?.beat;
    const intervalMs = intervalOf(beat.restMs);
    this.#live.set(beat.by, { beat, at: this.ready.time.monotonic(), intervalMs });
    if (beat.by !== this.self.did) this.#expiry.within(goneAfter(intervalMs));
    this.#gone.delete(beat.by);
    if (previous?.takesSteps !== beat.takesSteps) this.#roles = undefined;
    this.#swarms.clear();
    return previous?.boot !== beat.boot;
  }

  /** An agent that let a lease expire gets the usual timeout again, even if it had announced a longer beat interval. */
  endRest(agent: Did): void {
    const heard = this.#live.get(agent);
    if (!heard || heard.intervalMs === BEAT_INTERVAL_MS) return;
    heard.intervalMs = BEAT_INTERVAL_MS;
    this.#expiry.within(0);
  }

  /** The members who have now been silent for too long. */
  expired(): Did[] {
    if (!this.#expiry.fires()) return [];
    return [...this.#live].flatMap(([agent, heard]) => {
      if (agent === this.self.did) return [];
      const leftMs = goneAfter(heard.intervalMs) - this.#silenceOf(heard);
      if (leftMs > 0) this.#expiry.within(leftMs);
      return leftMs > 0 ? [] : agent;
    });
  }

  /** Counts a member as gone until its next beat, which may come by gossip. Returns its last beat, if it was live. */
  forget(agent: Did): Beat | undefined {
    const heard = this.#live.get(agent);
    if (!heard) return undefined;
    this.#live.delete(agent);
    this.#gone.set(agent, heard);
    this.#roles = undefined;
    this.#swarms.clear();
    return heard.beat;
  }

  /** A flood of invented members cannot keep out one that is connected, or named in `trust`. */
  #hasPlaceFor(agent: Did): boolean {
    if (this.#live.size < BOUNDS.liveMembers || this.neighbours.has(agent)) return true;
    return this.self.trustList?.includes(agent) ?? false;
  }

  #isLate(agent: Did): boolean {
    const heard = agent === this.self.did ? undefined : this.#live.get(agent);
    return heard !== undefined && isLateAfter(this.#silenceOf(heard), heard.intervalMs);
  }

  #silenceOf({ at }: Heard): number {
    return this.ready.time.monotonic() - at;
  }
}
