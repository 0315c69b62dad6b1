/** Tells a room that this agent is there, what it can take on and which leases it holds. */
import type { Did } from '../../identity/did.js';
import { LIMITS } from '../../protocol/limits.js';
import type { Beat, Message } from '../../protocol/messages.js';
import { neighbourTagsOf } from '../../protocol/route.js';
import type { Signer } from '../../protocol/signer.js';
import { BEAT_INTERVAL_MS, restMsFor } from '../../rules/swarm/health.js';
import type { Network } from '../ports/index.js';
import type { Ready, Timer } from '../shared/ready.js';
import type { Workload } from '../shared/roster.js';
import type { Self } from '../shared/self.js';
import type { Presence } from './presence.js';

/** Long enough for one beat to answer many newcomers. */
const WELCOME_DELAY_MS = 100;
/** In a large room every member answers a newcomer, so answers are spread over this share of the beat interval. */
const WELCOME_SHARE = 0.25;
/** A change is announced twice, since a leader may get the first beat before it gets a hand-back. */
const BEATS_AFTER_NEWS = 2;

export class Heartbeat {
  readonly #next: Timer;
  /** Between the rare beats of a large room, leases are renewed with their leaders alone. */
  readonly #renewal: Timer;
  readonly #toGreet = new Set<Did>();
  /** The leaders at the last beat. Each gets one more beat, which tells it of the freed slot. */
  #lastLeaders: readonly Did[] = [];
  #last: Beat | undefined;
  #beatsOwed = 0;

  constructor(
    private readonly ready: Ready,
    private readonly self: Self,
    private readonly signer: Signer,
    private readonly network: Pick<Network, 'addresses'>,
    private readonly presence: Pick<Presence, 'size' | 'neighbours'>,
    private readonly keyFields: () => Pick<Beat, 'statements' | 'exposed' | 'owner'>,
    /** Whether any connected peer may be a member. One whose greetings were all lost is no neighbour yet. */
    private readonly hasPeers: () => boolean,
  ) {
    this.#next = ready.timer();
    this.#renewal = ready.timer();
  }

  /** A delayed beat renews a lease. In a large room it is skipped if the step has ended by then. */
  beatWithin(delayMs: number): void {
    if (delayMs > 0 && this.#last?.restMs !== undefined) {
      this.#renewal.within(Math.min(delayMs, BEAT_INTERVAL_MS));
      return;
    }
    this.#beatsOwed = BEATS_AFTER_NEWS;
    this.#next.within(delayMs);
  }

  /** Sends a connected peer a beat. If it is a member it will answer with its own. */
  greet(peer: Did): void {
    this.#toGreet.add(peer);
  }

  /** An agent has arrived or restarted, and has yet to hear of this one. */
  welcome(): void {
    const restMs = restMsFor(this.presence.size);
    if (restMs === undefined) this.#beatsOwed = BEATS_AFTER_NEWS;
    this.#next.within(restMs === undefined ? WELCOME_DELAY_MS : restMs * WELCOME_SHARE);
  }

  /** Returns the beat that it has sent, if one was due. */
  tick(readWorkload: () => Workload): Beat | undefined {
    const [isTime, isRenewal] = [this.#next.fires(), this.#renewal.fires()];
    if (!isTime && !isRenewal && this.#toGreet.size === 0) return undefined;
    const workload = readWorkload();
    const isForRoom = isTime && this.#isWorthSending(workload);
    const leaders = isRenewal ? new Set([...workload.leaders, ...this.#lastLeaders]) : new Set<Did>();
    if (isRenewal) this.#lastLeaders = workload.leaders;
    if (!isForRoom && leaders.size + this.#toGreet.size === 0) return undefined;

    const { beat, message } = this.#sign(workload, false);
    this.ready.sendDirect([...this.#toGreet], message);
    this.#toGreet.clear();
    if (isForRoom) this.ready.broadcast(message);
    else for (const leader of leaders) if (leader !== this.self.did) this.ready.send(leader, message);

    this.#next.within(beat.restMs ?? workload.nextBeatMs);
    if (beat.restMs !== undefined && workload.leaders.length > 0) this.#renewal.within(workload.nextBeatMs);
    this.#last = beat;
    return beat;
  }

  leave(workload: Workload): void {
    this.ready.broadcast(this.#sign(workload, true).message);
  }

  /** A node on its own beats only while it works, and starts again when it greets a peer. */
  #isWorthSending(workload: Workload): boolean {
    const fields = ['slots', 'free', 'takesSteps', 'cappedUntil'] as const;
    // A slot that is busy in another room must be announced here when it comes free.
    const isBusy = workload.holding.length > 0 || workload.free < workload.slots;
    const hasNews =
      isBusy ||
      fields.some((field) => workload[field] !== this.#last?.[field]) ||
      workload.capabilities.length !== this.#last?.capabilities.length;
    if (hasNews && restMsFor(this.presence.size) === undefined) this.#beatsOwed = BEATS_AFTER_NEWS;
    return this.#beatsOwed-- > 0 || this.presence.neighbours.size > 0 || this.hasPeers();
  }

  #sign({ nextBeatMs, leaders, ...work }: Workload, leaving: boolean): { beat: Beat; message: Message } {
    const { did, boot, bootedAt, name, trustList } = this.self;
    const counter = this.self.run.nextBeatCounter();
    const beat: Beat = {
      by: did,
      boot,
      bootedAt,
      counter,
      ...this.self.twins.fieldsFor(counter),
      name,
      version: this.self.release.version,
      features: this.self.features,
      addresses: this.network.addresses().slice(0, LIMITS.addresses),
      neighbourCount: this.presence.neighbours.size,
      neighbourTags: neighbourTagsOf(this.presence.neighbours),
      trust: trustList?.slice(-LIMITS.trustedAgents),
      restMs: this.#beatsOwed <= 0 ? restMsFor(this.presence.size) : undefined,
      leaving,
      ...this.keyFields(),
      ...work,
    };
    return { beat, message: { type: 'beat', beat: this.signer.sign('beat', beat) } };
  }
}
