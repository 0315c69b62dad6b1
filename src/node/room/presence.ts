import QuickLRU from 'quick-lru';
import { type Did, shortDid } from '../../identity/did.js';
import { encode } from '../../protocol/codec.js';
import { type Beat, beatSchema, type Message } from '../../protocol/messages.js';
import { openSigned, type Signed, signOne } from '../../protocol/signed.js';
import type { Swarm } from '../../rules/swarm/assignment.js';
import { withinTeam } from '../../rules/swarm/team.js';
import { type Context, trustListOf, trusts } from '../context.js';
import type { Cancel } from '../ports.js';
import { Alarm } from '../timers.js';
import type { Channel } from './channel.js';

export const BEAT_INTERVAL_MS = 3_000;
const SILENCE_LIMIT_MS = 10_000;
/** Long enough for one beat to greet a crowd of newcomers. */
const WELCOME_DELAY_MS = 100;

/** What a beat says about the agent's work, and how soon its leases need the next one. */
export type Workload = Pick<Beat, 'slots' | 'free' | 'takesSteps' | 'holding'> & { readonly nextBeatMs: number };

export interface PresenceListener {
  workload(): Workload;
  /** Every fresh beat, this node's own included. `isNew` if the agent has just arrived or restarted. */
  heard(beat: Beat, isNew: boolean): void;
  left(last: Beat): void;
}

/** Who is in a room now, from their signed beats. */
export class Presence {
  readonly #live = new Map<Did, { beat: Beat; cancelExpiry?: Cancel }>();
  /** The highest counter heard from each run of each agent, so that a replayed beat renews nothing. */
  readonly #counters = new QuickLRU<string, number>({ maxSize: 4096 });
  readonly #swarms = new Map<Did, Swarm>();
  readonly #alarm: Alarm;

  constructor(
    private readonly node: Context,
    private readonly room: string,
    private readonly channel: Pick<Channel, 'broadcast' | 'greet' | 'neighbours'>,
    private readonly nextCounter: () => number,
    private readonly listener: PresenceListener,
  ) {
    this.#alarm = new Alarm(node.clock, () => {
      // A node on its own beats only for its own leases, and takes it up again when it greets a peer.
      if (channel.neighbours.size > 0 || this.#hasNews()) this.beat();
    });
  }

  /** The latest beat of each live member, this node included. */
  *members(): Generator<Beat> {
    for (const { beat } of this.#live.values()) yield beat;
  }

  isLive(agent: Did | undefined): boolean {
    return agent !== undefined && this.#live.has(agent);
  }

  /** The live members who trust a leader and are trusted by it, and who are on the team if there is one. */
  swarmOf(leader: Did, team?: readonly Did[]): Swarm {
    let swarm = this.#swarms.get(leader);
    if (!swarm) {
      const trusted = this.#live.get(leader)?.beat.trust;
      swarm = {
        members: [...this.members()]
          .filter(({ by, trust }) => trusts(leader, trusted, by) && trusts(by, trust, leader))
          .map(({ by, capabilities, takesSteps }) => ({ did: by, capabilities, takesSteps })),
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

  beatWithin(delayMs: number): void {
    this.#alarm.within(delayMs);
  }

  greet(peer: Did): void {
    this.channel.greet(peer, this.#sign(false));
  }

  leave(): void {
    this.channel.broadcast(this.#sign(true));
  }

  receive(signed: Signed): void {
    const beat = openSigned(beatSchema, signed, 'beat', this.room);
    if (!beat || beat.by === this.node.identity.did) return;
    if (beat.bootedAt < (this.#live.get(beat.by)?.beat.bootedAt ?? 0)) return;
    const run = beat.by + beat.boot;
    if (beat.counter <= (this.#counters.get(run) ?? -1)) return;
    this.#counters.set(run, beat.counter);

    if (!beat.leaving)
      this.#record(
        beat,
        this.node.clock.after(SILENCE_LIMIT_MS, () => this.forget(beat.by)),
      );
    else if (this.#live.get(beat.by)?.beat.boot === beat.boot) this.forget(beat.by);
  }

  /** Until its next beat, which may yet come by another way. */
  forget(agent: Did): void {
    const member = this.#live.get(agent);
    if (!member) return;
    member.cancelExpiry?.();
    this.#live.delete(agent);
    this.#swarms.clear();
    this.listener.left(member.beat);
  }

  #hasNews(): boolean {
    const { slots, free, holding } = this.listener.workload();
    const last = this.#live.get(this.node.identity.did)?.beat;
    return holding.length > 0 || slots !== last?.slots || free !== last.free;
  }

  #record(beat: Beat, cancelExpiry?: Cancel): void {
    const previous = this.#live.get(beat.by);
    previous?.cancelExpiry?.();
    this.#live.set(beat.by, { beat, cancelExpiry });
    this.#swarms.clear();
    const isNew = previous?.beat.boot !== beat.boot;
    if (isNew && beat.by !== this.node.identity.did) this.beatWithin(WELCOME_DELAY_MS);
    this.listener.heard(beat, isNew);
  }

  #sign(leaving: boolean): Message {
    const { identity, boot, bootedAt, settings } = this.node;
    const { name, capabilities } = settings;
    const { nextBeatMs, ...work } = this.listener.workload();
    const trust = trustListOf(settings);
    const beat: Beat = {
      by: identity.did,
      boot,
      bootedAt,
      counter: this.nextCounter(),
      name,
      capabilities,
      trust,
      leaving,
      ...work,
    };
    if (!leaving) {
      this.beatWithin(nextBeatMs);
      this.#record(beat);
    }
    return { type: 'beat', beat: signOne(identity, 'beat', this.room, encode(beat)) };
  }
}
