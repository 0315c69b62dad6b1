import QuickLRU from 'quick-lru';
import { type Did, shortDid } from '../../identity/did.js';
import { BOUNDS } from '../../protocol/limits.js';
import { type Beat, beatSchema } from '../../protocol/messages.js';
import { openSigned, type Signed } from '../../protocol/signed.js';
import type { Member, Swarm } from '../../rules/swarm/assignment.js';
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
import { type Context, trustListOf, trusts } from '../context.js';
import type { Cancel } from '../ports/index.js';
import { RateLimiter } from '../shared/rate-limiter.js';
import type { Channel } from './channel.js';

const GONE_KEPT = 256;

export interface PresenceListener {
  /** Every fresh beat, this node's own included. `isNew` if the agent has just arrived or restarted. */
  heard(beat: Beat, isNew: boolean): void;
  left(last: Beat): void;
}

/** An agent's latest beat, and when it came by the monotonic clock. */
interface Heard {
  readonly beat: Beat;
  readonly at: number;
}

interface Live extends Heard {
  /** How soon its next beat is expected. */
  intervalMs: number;
  cancelExpiry?: Cancel;
}

export interface Sighting {
  readonly beat: Beat;
  readonly health: Health;
  readonly silentMs: number;
}

function memberOf({ by, capabilities, takesSteps, slots, free, holding, cappedUntil }: Beat): Member {
  const load = free > 0 && free <= slots ? 1 - free / slots : undefined;
  return { did: by, capabilities, takesSteps, load, cappedUntil, hasWorker: slots > 0, isHolding: holding.length > 0 };
}

/** Who is in a room now, from their signed beats. */
export class Presence {
  readonly #live = new Map<Did, Live>();
  readonly #gone = new QuickLRU<Did, Heard>({ maxSize: GONE_KEPT });
  #roles: Map<Did, Role> | undefined;
  /** The highest counter heard from each run of each agent, so that a replayed beat renews nothing. */
  readonly #counters = new QuickLRU<string, number>({ maxSize: 4096 });
  readonly #swarms = new Map<Did, Swarm>();
  readonly #beats: RateLimiter;

  constructor(
    private readonly node: Context,
    private readonly room: string,
    private readonly channel: Pick<Channel, 'neighbours'>,
    private readonly listener: PresenceListener,
  ) {
    this.#beats = new RateLimiter(node.clock, BOUNDS.beats);
  }

  get size(): number {
    return this.#live.size;
  }

  /** The latest beat of each live member, this node included. */
  *members(): Generator<Beat> {
    for (const { beat } of this.#live.values()) yield beat;
  }

  isSelf(agent: Did | undefined): boolean {
    return agent === this.node.identity.did;
  }

  isLive(agent: Did | undefined): boolean {
    return agent !== undefined && this.#live.has(agent);
  }

  /** The live members, and those who went not long ago. `own` is what this node would say if it beat now. */
  sightings(own: Partial<Beat>): Sighting[] {
    const now = this.node.clock.monotonic();
    const live = [...this.#live.values()].map(({ beat, at }): Sighting => {
      if (this.isSelf(beat.by)) return { beat: { ...beat, ...own }, health: 'healthy', silentMs: 0 };
      return { beat, health: this.#isLate(beat.by) ? 'late' : 'healthy', silentMs: now - at };
    });
    const gone = [...this.#gone.values()].map(
      ({ beat, at }): Sighting => ({ beat, health: 'gone', silentMs: now - at }),
    );
    return [...live, ...gone.filter(({ silentMs }) => silentMs < GONE_REMEMBERED_MS)];
  }

  /** Roles are dealt among the live members who take steps, since one that takes none would leave its role unfilled. */
  roleOf(agent: Did): Role | undefined {
    this.#roles ??= rolesOf([...this.members()].filter(({ takesSteps }) => takesSteps).map(({ by }) => by));
    return this.#roles.get(agent);
  }

  /** The live members who trust a leader and are trusted by it, and who are on the team if there is one. */
  swarmOf(leader: Did, team?: readonly Did[]): Swarm {
    let swarm = this.#swarms.get(leader);
    if (!swarm) {
      const trusted = this.#live.get(leader)?.beat.trust;
      swarm = {
        members: [...this.members()]
          .filter(({ by, trust }) => trusts(leader, trusted, by) && trusts(by, trust, leader))
          .map(memberOf),
        roleOf: (agent) => this.roleOf(agent),
        isLate: (agent) => this.#isLate(agent),
        failingOf: (agent) => {
          const boot = this.#live.get(agent)?.beat.boot;
          return boot === undefined ? undefined : this.node.reputation.failingOf(agent, boot);
        },
        scoreOf: (agent, capability) => this.node.reputation.scoreOf(agent, capability),
        exclusionOf: (agent) =>
          trusts(leader, trusted, agent)
            ? undefined
            : `The leader does not trust ${shortDid(agent)}. Ask it to add ${agent}.`,
      };
      this.#swarms.set(leader, swarm);
    }
    return withinTeam(swarm, team);
  }

  /** Returns whether the beat was taken. */
  receive(signed: Signed): boolean {
    const beat = openSigned(beatSchema, signed, 'beat', this.room);
    if (!beat || beat.by === this.node.identity.did) return false;
    const last = this.#live.get(beat.by)?.beat;
    // A flood can push a live member out of `#counters`.
    if (last && (beat.bootedAt < last.bootedAt || (beat.boot === last.boot && beat.counter <= last.counter)))
      return false;
    const run = beat.by + beat.boot;
    if (beat.counter <= (this.#counters.get(run) ?? -1)) return false;
    // Only a fresh beat is charged, so replaying an agent's beats cannot silence it.
    if ((!last && !this.#hasPlaceFor(beat.by)) || !this.#beats.take(beat.by)) return false;
    this.#counters.set(run, beat.counter);

    if (!beat.leaving) this.record(beat);
    else if (this.#live.get(beat.by)?.beat.boot === beat.boot) this.forget(beat.by);
    return true;
  }

  /** For a beat that is known to be fresh, as this node's own are. */
  record(beat: Beat): void {
    const previous = this.#live.get(beat.by);
    previous?.cancelExpiry?.();
    const member = { beat, at: this.node.clock.monotonic(), intervalMs: intervalOf(beat.restMs) };
    this.#live.set(beat.by, member);
    if (!this.isSelf(beat.by)) this.#expire(member);
    this.#gone.delete(beat.by);
    if (previous?.beat.takesSteps !== beat.takesSteps) this.#roles = undefined;
    this.#swarms.clear();
    this.listener.heard(beat, previous?.beat.boot !== beat.boot);
  }

  /** An agent that let a lease run out should have been beating, whatever rest it announced before the grant. */
  endRest(agent: Did): void {
    const member = this.#live.get(agent);
    if (!member || this.isSelf(agent) || member.intervalMs === BEAT_INTERVAL_MS) return;
    member.intervalMs = BEAT_INTERVAL_MS;
    this.#expire(member);
  }

  /** Until its next beat, which may yet come by another way. */
  forget(agent: Did): void {
    const member = this.#live.get(agent);
    if (!member) return;
    member.cancelExpiry?.();
    this.#live.delete(agent);
    this.#gone.set(agent, { beat: member.beat, at: member.at });
    this.#roles = undefined;
    this.#swarms.clear();
    this.listener.left(member.beat);
  }

  /** A crowd of invented members cannot keep out one that is connected, or named in `trust`. */
  #hasPlaceFor(agent: Did): boolean {
    if (this.#live.size < BOUNDS.liveMembers || this.channel.neighbours.has(agent)) return true;
    return trustListOf(this.node.settings)?.includes(agent) ?? false;
  }

  #isLate(agent: Did): boolean {
    const heard = this.isSelf(agent) ? undefined : this.#live.get(agent);
    return heard !== undefined && isLateAfter(this.node.clock.monotonic() - heard.at, heard.intervalMs);
  }

  #expire(member: Live): void {
    const { clock } = this.node;
    const leftMs = goneAfter(member.intervalMs) - (clock.monotonic() - member.at);
    member.cancelExpiry?.();
    if (leftMs > 0) member.cancelExpiry = clock.after(leftMs, () => this.forget(member.beat.by));
    else this.forget(member.beat.by);
  }
}
