/** Keeps one peer connected over whichever of its addresses works, and directly if it can. It never gives up. */
import type { PeerId } from '@libp2p/interface';
import type { Cancel, DialFailure } from '../../ports/index.js';
import { type Address, rangeOf } from './address.js';
import { dial, failureAt } from './dial.js';
import type { Host } from './host.js';

export interface Wish {
  /** Whether the user named it as a peer or as a server, or a peer said that it is there. */
  readonly reason: 'named' | 'server' | 'heard';
  failed?(): void;
}

interface Target {
  readonly address: Address;
  readonly wishes: Set<Wish>;
  attempt?: AbortController;
  failure?: DialFailure;
}

type Path = 'none' | 'relayed' | 'direct';

/** The pause between rounds is a share of how long things have been as they are. */
const BACKOFF = {
  named: { share: 1, minMs: 50, maxMs: 1_000 },
  heard: { share: 0.25, minMs: 250, maxMs: 30_000 },
  relayed: { share: 1, minMs: 2_000, maxMs: 300_000 },
} as const;
/** How long an address is tried alone before the next joins it, and how long until all have. */
const HEAD_START_MS = 250;
const ROUND_MS = 1_500;
/** Two members hear of each other at the same moment, so the one with the greater ID lets the other dial first. */
const GIVE_WAY_MS = 500;
/** A peer that hangs up sooner is backed off from like one that never answers. */
const STEADY_MS = 1_000;

export class Redialler {
  readonly #targets = new Map<string, Target>();
  /** What is left of this round. */
  #round: Target[] = [];
  #timer: NodeJS.Timeout | undefined;
  #path: Path = 'none';
  #pathSinceMs = performance.now();
  #awaySinceMs = performance.now();

  /** Without `peer`, it is whoever last answered. */
  constructor(
    private readonly host: Host,
    public peer: PeerId | undefined,
  ) {
    this.#path = this.#currentPath();
  }

  get isIdle(): boolean {
    return this.#targets.size === 0;
  }

  want(address: Address, given: Wish): Cancel {
    const key = String(address.multiaddr);
    const target = this.#targets.get(key) ?? { address, wishes: new Set() };
    const isNews = target.wishes.size === 0 || (given.reason !== 'heard' && !this.#isUrgent);
    const wish = { ...given };
    target.wishes.add(wish);
    this.#targets.set(key, target);
    if (isNews) this.#startRoundIn(this.#giveWayMs());
    return () => {
      if (target.wishes.delete(wish) && target.wishes.size === 0) this.#drop(target);
    };
  }

  connectionsChanged(): void {
    const path = this.#currentPath();
    if (path === this.#path) return;
    const now = performance.now();
    if (this.#path !== 'none' && now - this.#pathSinceMs > STEADY_MS) this.#awaySinceMs = now;
    this.#path = path;
    this.#pathSinceMs = now;
    for (const target of this.#targets.values()) target.failure = undefined;
    this.#startRoundIn(this.#backoffMs() + this.#giveWayMs());
  }

  failures(isServer: (peer: PeerId) => boolean): DialFailure[] {
    const targets = [...this.#targets.values()];
    if (this.#path === 'none') return targets.flatMap(({ failure }) => failure ?? []);
    if (!this.peer || !isServer(this.peer)) return [];
    return targets
      .filter(({ wishes }) => [...wishes].some(({ reason }) => reason === 'named'))
      .map(({ address }) => failureAt(address, 'not_a_node', 'It is a relay, which is in no room.'));
  }

  stop(): void {
    for (const target of this.#targets.values()) this.#drop(target);
  }

  get #isUrgent(): boolean {
    return [...this.#targets.values()].some(({ wishes }) => [...wishes].some(({ reason }) => reason !== 'heard'));
  }

  #drop(target: Target): void {
    target.wishes.clear();
    target.attempt?.abort();
    this.#targets.delete(String(target.address.multiaddr));
    this.#round = this.#round.filter((other) => other !== target);
    if (this.isIdle) clearTimeout(this.#timer);
  }

  #currentPath(): Path {
    const open = this.peer ? this.host.getConnections(this.peer).filter(({ status }) => status === 'open') : [];
    if (open.length === 0) return 'none';
    return open.some(({ direct }) => direct) ? 'direct' : 'relayed';
  }

  #startRoundIn(delayMs: number): void {
    this.#round = [];
    this.#tryNextIn(delayMs);
  }

  #tryNextIn(delayMs: number): void {
    clearTimeout(this.#timer);
    if (this.#path !== 'direct' && !this.isIdle) this.#timer = setTimeout(() => this.#tryNext(), delayMs);
  }

  /** A round does not wait for the tries of the last, so an address that hangs holds up no other. */
  #tryNext(): void {
    if (this.#round.length === 0) {
      const rank = ({ address }: Target) => (address.isRelayed ? 3 : 0) + rangeOf(address.multiaddr);
      this.#round = [...this.#targets.values()]
        .filter(({ address, attempt }) => !attempt && !(address.isRelayed && this.#path === 'relayed'))
        .sort((a, b) => rank(a) - rank(b));
    }
    const target = this.#round.shift();
    const headStartMs = Math.min(HEAD_START_MS, ROUND_MS / this.#targets.size);
    this.#tryNextIn(this.#round.length > 0 ? headStartMs : this.#backoffMs());
    if (target) void this.#try(target);
  }

  async #try(target: Target): Promise<void> {
    target.attempt = new AbortController();
    const outcome = await dial(this.host, target.address, target.attempt);
    target.attempt = undefined;
    if ('connection' in outcome) {
      this.peer = outcome.connection.remotePeer;
      for (const { address, attempt } of this.#targets.values()) {
        if (address.isRelayed || outcome.connection.direct) attempt?.abort();
      }
      this.connectionsChanged();
    } else if (outcome.isSelf) {
      this.#drop(target);
    } else if (this.#path === 'none') {
      target.failure = outcome.failure;
      for (const wish of target.wishes) wish.failed?.();
      if (this.#round.length > 0) this.#tryNextIn(0);
    }
  }

  #backoffMs(): number {
    const isRelayed = this.#path === 'relayed';
    const { share, minMs, maxMs } = BACKOFF[isRelayed ? 'relayed' : this.#isUrgent ? 'named' : 'heard'];
    const elapsedMs = performance.now() - (isRelayed ? this.#pathSinceMs : this.#awaySinceMs);
    // Jitter keeps two nodes that dial each other from colliding again and again.
    return Math.min(Math.max(share * elapsedMs, minMs), maxMs) * (0.5 + Math.random() / 2);
  }

  #giveWayMs(): number {
    return !this.#isUrgent && String(this.host.peerId) > String(this.peer) ? GIVE_WAY_MS : 0;
  }
}
