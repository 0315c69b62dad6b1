import QuickLRU from 'quick-lru';
import { type Did, shortDid } from '../../identity/did.js';
import { encode } from '../../protocol/codec.js';
import { BOUNDS, LIMITS } from '../../protocol/limits.js';
import { type Beat, beatSchema, type Message } from '../../protocol/messages.js';
import { openSigned, type Signed, signOne } from '../../protocol/signed.js';
import type { Member, Swarm } from '../../rules/swarm/assignment.js';
import {
  BEAT_INTERVAL_MS,
  GONE_REMEMBERED_MS,
  goneAfter,
  type Health,
  intervalOf,
  isLateAfter,
  restAmong,
} from '../../rules/swarm/health.js';
import { type Role, rolesOf } from '../../rules/swarm/roles.js';
import { withinTeam } from '../../rules/swarm/team.js';
import { type Context, trustListOf, trusts } from '../context.js';
import type { Cancel } from '../ports.js';
import { Alarm } from '../timers.js';
import { Allowance } from './allowance.js';
import type { Channel } from './channel.js';

/** Long enough for one beat to greet a crowd of newcomers. */
const WELCOME_DELAY_MS = 100;
/** In a large room, whose members all answer each newcomer, the delay is this share of a rest. */
const WELCOME_SHARE = 0.25;
/** The second is for its own leader, which may hear the first before it hears of a grant that was handed back. */
const BEATS_AFTER_NEWS = 2;
const GONE_KEPT = 256;

/** What a beat says about the agent's work, and how soon its leases need the next one. */
export type Workload = Pick<Beat, 'slots' | 'free' | 'takesSteps' | 'holding' | 'cappedUntil'> & {
  readonly nextBeatMs: number;
  /** Those who time its leases. */
  readonly leaders: readonly Did[];
  /** How many more attempts its daily limit allows. */
  readonly startsLeft: number;
};

export interface PresenceListener {
  workload(): Workload;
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

function memberOf({ by, capabilities, takesSteps, slots, free, cappedUntil }: Beat): Member {
  const load = free > 0 && free <= slots ? 1 - free / slots : undefined;
  return { did: by, capabilities, takesSteps, load, cappedUntil };
}

/** Who is in a room now, from their signed beats. */
export class Presence {
  readonly #live = new Map<Did, Live>();
  readonly #gone = new QuickLRU<Did, Heard>({ maxSize: GONE_KEPT });
  #roles: Map<Did, Role> | undefined;
  /** The highest counter heard from each run of each agent, so that a replayed beat renews nothing. */
  readonly #counters = new QuickLRU<string, number>({ maxSize: 4096 });
  readonly #swarms = new Map<Did, Swarm>();
  readonly #alarm: Alarm;
  /** Between the rare beats of a large room, leases are renewed with their leaders alone. */
  readonly #leaseCheck: Alarm;
  /** They are told once more, of the slot that has come free. */
  #lastLeaders: readonly Did[] = [];
  readonly #beats: Allowance;
  #beatsOwed = 0;

  constructor(
    private readonly node: Context,
    private readonly room: string,
    private readonly channel: Pick<Channel, 'broadcast' | 'greet' | 'send' | 'neighbours'>,
    private readonly nextCounter: () => number,
    private readonly listener: PresenceListener,
  ) {
    this.#beats = new Allowance(node.clock, BOUNDS.beats);
    this.#alarm = new Alarm(node.clock, () => {
      // A node on its own beats only for its own leases, and takes it up again when it greets a peer.
      if (this.#hasNews() && restAmong(this.#live.size) === undefined) this.#beatsOwed = BEATS_AFTER_NEWS;
      if (this.#beatsOwed-- > 0 || channel.neighbours.size > 0) this.beat();
    });
    this.#leaseCheck = new Alarm(node.clock, () => this.#renewLeases());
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

  /** The live members, and those who went not long ago. */
  sightings(): Sighting[] {
    const now = this.node.clock.monotonic();
    const live = [...this.#live.values()].map(({ beat, at }): Sighting => {
      if (this.isSelf(beat.by)) return { beat: { ...beat, ...this.#offer() }, health: 'healthy', silentMs: 0 };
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

  beat(): void {
    this.#alarm.clear();
    this.channel.broadcast(this.#sign(false));
  }

  /** A beat that can wait is for a lease. A resting agent leaves it out if the step is over by then. */
  beatWithin(delayMs: number): void {
    if (delayMs > 0 && this.#live.get(this.node.identity.did)?.beat.restMs !== undefined) {
      this.#leaseCheck.within(Math.min(delayMs, BEAT_INTERVAL_MS));
      return;
    }
    this.#beatsOwed = BEATS_AFTER_NEWS;
    this.#alarm.within(delayMs);
  }

  /** Beats at once if the last beat offered more steps than may now be started. */
  offerAtMost(steps: number): void {
    const offered = this.#live.get(this.node.identity.did)?.beat.slots ?? 0;
    if (steps === 0 || steps < offered) this.beatWithin(0);
  }

  greet(peer: Did): void {
    this.channel.greet(peer, this.#sign(false));
  }

  leave(): void {
    this.channel.broadcast(this.#sign(true));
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

    if (!beat.leaving) this.#record(beat);
    else if (this.#live.get(beat.by)?.beat.boot === beat.boot) this.forget(beat.by);
    return true;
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

  #renewLeases(): void {
    const { leaders } = this.listener.workload();
    const told = new Set([...leaders, ...this.#lastLeaders]);
    this.#lastLeaders = leaders;
    if (told.size === 0) return;
    const beat = this.#sign(false);
    for (const leader of told) if (!this.isSelf(leader)) this.channel.send(leader, beat);
  }

  #welcome(): void {
    const restMs = restAmong(this.#live.size);
    if (restMs === undefined) this.#beatsOwed = BEATS_AFTER_NEWS;
    this.#alarm.within(restMs === undefined ? WELCOME_DELAY_MS : restMs * WELCOME_SHARE);
  }

  /** A leader refills a slot without asking, so no more are offered than there are starts left. */
  #offer(): Omit<Workload, 'startsLeft'> {
    const { startsLeft, ...work } = this.listener.workload();
    const slots = Math.min(work.slots, startsLeft);
    const free = Math.max(0, work.free - (work.slots - slots));
    return { ...work, slots, free, takesSteps: work.takesSteps && startsLeft > 0 };
  }

  #hasNews(): boolean {
    const offer = this.#offer();
    const last = this.#live.get(this.node.identity.did)?.beat;
    const fields = ['slots', 'free', 'takesSteps', 'cappedUntil'] as const;
    return offer.holding.length > 0 || fields.some((field) => offer[field] !== last?.[field]);
  }

  #record(beat: Beat): void {
    const previous = this.#live.get(beat.by);
    previous?.cancelExpiry?.();
    const member = { beat, at: this.node.clock.monotonic(), intervalMs: intervalOf(beat.restMs) };
    this.#live.set(beat.by, member);
    if (!this.isSelf(beat.by)) this.#expire(member);
    this.#gone.delete(beat.by);
    if (previous?.beat.takesSteps !== beat.takesSteps) this.#roles = undefined;
    this.#swarms.clear();
    const isNew = previous?.beat.boot !== beat.boot;
    if (isNew && beat.by !== this.node.identity.did) this.#welcome();
    this.listener.heard(beat, isNew);
  }

  #sign(leaving: boolean): Message {
    const { identity, boot, bootedAt, settings } = this.node;
    const { name, capabilities } = settings;
    const { nextBeatMs, leaders, ...work } = this.#offer();
    const trust = trustListOf(settings);
    const restMs = this.#beatsOwed <= 0 ? restAmong(this.#live.size) : undefined;
    const beat: Beat = {
      by: identity.did,
      boot,
      bootedAt,
      counter: this.nextCounter(),
      name,
      capabilities,
      addresses: this.node.network.addresses().slice(0, LIMITS.addresses),
      trust,
      restMs,
      leaving,
      ...work,
    };
    if (!leaving) {
      this.#alarm.within(restMs ?? nextBeatMs);
      if (restMs !== undefined && leaders.length > 0) this.#leaseCheck.within(nextBeatMs);
      this.#record(beat);
    }
    return { type: 'beat', beat: signOne(identity, 'beat', this.room, encode(beat)) };
  }
}
