/** Tells a room that this agent is there, what it can take on and which leases it holds. */
import type { Did } from '../../identity/did.js';
import { encode } from '../../protocol/codec.js';
import { LIMITS } from '../../protocol/limits.js';
import type { Beat, Message } from '../../protocol/messages.js';
import { signOne } from '../../protocol/signed.js';
import { BEAT_INTERVAL_MS, restAmong } from '../../rules/swarm/health.js';
import { type Context, trustListOf } from '../context.js';
import { Alarm } from '../shared/timers.js';
import type { Channel } from './channel.js';
import type { Presence } from './presence.js';

/** Long enough for one beat to greet a crowd of newcomers. */
const WELCOME_DELAY_MS = 100;
/** In a large room, whose members all answer each newcomer, the delay is this share of a rest. */
const WELCOME_SHARE = 0.25;
/** The second is for its own leader, which may hear the first before it hears of a grant that was handed back. */
const BEATS_AFTER_NEWS = 2;

/** What a beat says about the agent's work, and how soon its leases need the next one. */
export type Workload = Pick<Beat, 'slots' | 'free' | 'takesSteps' | 'holding' | 'queued' | 'cappedUntil'> & {
  readonly nextBeatMs: number;
  /** Those who time its leases. */
  readonly leaders: readonly Did[];
  /** How many more attempts its daily limit allows. */
  readonly startsLeft: number;
};

export interface HeartbeatSource {
  workload(): Workload;
  nextBeatCounter(): number;
}

export class Heartbeat {
  readonly #alarm: Alarm;
  /** Between the rare beats of a large room, leases are renewed with their leaders alone. */
  readonly #leaseCheck: Alarm;
  /** They are told once more, of the slot that has come free. */
  #lastLeaders: readonly Did[] = [];
  #last: Beat | undefined;
  #beatsOwed = 0;

  constructor(
    private readonly node: Context,
    private readonly room: string,
    private readonly channel: Pick<Channel, 'broadcast' | 'greet' | 'send' | 'neighbours'>,
    private readonly presence: Pick<Presence, 'size' | 'isSelf' | 'record'>,
    private readonly source: HeartbeatSource,
  ) {
    this.#alarm = new Alarm(node.clock, () => {
      // A node on its own beats only while it works, and takes it up again when it greets a peer.
      if (this.#hasNews() && restAmong(presence.size) === undefined) this.#beatsOwed = BEATS_AFTER_NEWS;
      if (this.#beatsOwed-- > 0 || channel.neighbours.size > 0) this.beat();
    });
    this.#leaseCheck = new Alarm(node.clock, () => this.#renewLeases());
  }

  /** A leader refills a slot without asking, so no more are offered than there are starts left. */
  offer(): Omit<Workload, 'startsLeft'> {
    const { startsLeft, ...work } = this.source.workload();
    const slots = Math.min(work.slots, startsLeft);
    const free = Math.max(0, work.free - (work.slots - slots));
    return { ...work, slots, free, takesSteps: work.takesSteps && startsLeft > 0 };
  }

  beat(): void {
    this.#alarm.clear();
    this.channel.broadcast(this.#sign(false));
  }

  /** A beat that can wait is for a lease. A resting agent leaves it out if the step is over by then. */
  beatWithin(delayMs: number): void {
    if (delayMs > 0 && this.#last?.restMs !== undefined) {
      this.#leaseCheck.within(Math.min(delayMs, BEAT_INTERVAL_MS));
      return;
    }
    this.#beatsOwed = BEATS_AFTER_NEWS;
    this.#alarm.within(delayMs);
  }

  /** Beats at once if the last beat offered more steps than may now be started. */
  offerAtMost(steps: number): void {
    if (steps === 0 || steps < (this.#last?.slots ?? 0)) this.beatWithin(0);
  }

  greet(peer: Did): void {
    this.channel.greet(peer, this.#sign(false));
  }

  /** An agent has arrived or restarted, and has yet to hear of this one. */
  welcome(): void {
    const restMs = restAmong(this.presence.size);
    if (restMs === undefined) this.#beatsOwed = BEATS_AFTER_NEWS;
    this.#alarm.within(restMs === undefined ? WELCOME_DELAY_MS : restMs * WELCOME_SHARE);
  }

  leave(): void {
    this.channel.broadcast(this.#sign(true));
  }

  #renewLeases(): void {
    const { leaders } = this.source.workload();
    const told = new Set([...leaders, ...this.#lastLeaders]);
    this.#lastLeaders = leaders;
    if (told.size === 0) return;
    const beat = this.#sign(false);
    for (const leader of told) if (!this.presence.isSelf(leader)) this.channel.send(leader, beat);
  }

  #hasNews(): boolean {
    const offer = this.offer();
    const fields = ['slots', 'free', 'takesSteps', 'cappedUntil'] as const;
    // A slot that is busy in another room will be news when it comes free.
    const isBusy = offer.holding.length > 0 || offer.free < offer.slots;
    return isBusy || fields.some((field) => offer[field] !== this.#last?.[field]);
  }

  #sign(leaving: boolean): Message {
    const { identity, boot, bootedAt, settings } = this.node;
    const { name, capabilities } = settings;
    const { nextBeatMs, leaders, ...work } = this.offer();
    const restMs = this.#beatsOwed <= 0 ? restAmong(this.presence.size) : undefined;
    const beat: Beat = {
      by: identity.did,
      boot,
      bootedAt,
      counter: this.source.nextBeatCounter(),
      name,
      capabilities,
      addresses: this.node.network.addresses().slice(0, LIMITS.addresses),
      trust: trustListOf(settings),
      restMs,
      leaving,
      ...work,
    };
    if (!leaving) {
      this.#alarm.within(restMs ?? nextBeatMs);
      if (restMs !== undefined && leaders.length > 0) this.#leaseCheck.within(nextBeatMs);
      this.#last = beat;
      this.presence.record(beat);
    }
    return { type: 'beat', beat: signOne(identity, 'beat', this.room, encode(beat)) };
  }
}
