/** Keeps one peer connected over any of its addresses, preferring a direct one. It retries for ever. */
import type { PeerId } from '@libp2p/interface';
import type { Cancel, DialFailure } from '../../ports/index.js';
import { type Address, rangeOf } from './address.js';
import { dial, failureAt } from './dial.js';
import type { Host } from './host.js';

/** The user named the address as a peer's or as a server's, or the node learned it from the network. */
export type DialReason = 'named' | 'server' | 'learned';
type DialRequest = { readonly reason: DialReason; onFailure(): void };

interface Target {
  readonly address: Address;
  readonly requests: Set<DialRequest>;
  attempt?: AbortController;
  failure?: DialFailure;
}

type Path = 'none' | 'relayed' | 'direct';

/** The pause between rounds is `share` of the time for which the peer has been away, or reached only by relay. */
const BACKOFF = {
  named: { share: 1, minMs: 50, maxMs: 1_000 },
  learned: { share: 0.25, minMs: 250, maxMs: 30_000 },
  relayed: { share: 1, minMs: 2_000, maxMs: 300_000 },
} as const;
/** A round dials each address this long after the one before, or sooner if it would otherwise outlast `ROUND_MS`. */
const HEAD_START_MS = 250;
const ROUND_MS = 1_500;
/** Two members learn of each other at the same moment, so the one with the greater ID lets the other dial first. */
const TIE_BREAK_MS = 500;
/** A connection that closes sooner than this does not reset the backoff. */
const STABLE_AFTER_MS = 1_000;
/**
 * When a second process dials with this node's key, the peer drops both connections, and has opened no stream on the new
 * one. The two can learn of each other only by taking turns. So whoever keeps losing a working link stays away for
 * `pauseMs`, and whoever was turned away tries again within that time, `quickTries` times in a row.
 */
const CONTESTED = { withinMs: 10_000, pauseMs: 2_200, retryMs: 500, quickTries: 4 } as const;

export class Redialler {
  readonly #targets = new Map<string, Target>();
  /** The addresses that this round has yet to dial. */
  #round: Target[] = [];
  #timer: NodeJS.Timeout | undefined;
  #path: Path;
  #pathSinceMs = performance.now();
  #awaySinceMs = performance.now();
  /** When working links were lately lost. */
  #lostAtMs: number[] = [];
  /** Whether the peer has opened its stream since it was last out of reach. */
  #isAnswered: boolean;
  /** Connections in a row that closed unanswered. */
  #turnedAway = 0;

  /** If the address names no peer, `peer` becomes whichever peer last answered there. */
  constructor(
    private readonly host: Host,
    public peer: PeerId | undefined,
  ) {
    this.#path = this.#currentPath();
    this.#isAnswered = this.#path !== 'none';
  }

  get isIdle(): boolean {
    return this.#targets.size === 0;
  }

  add(address: Address, request: DialRequest): Cancel {
    const key = String(address.multiaddr);
    const target = this.#targets.get(key) ?? { address, requests: new Set() };
    const shouldDialNow = target.requests.size === 0 || (request.reason !== 'learned' && !this.#isNamedByUser);
    target.requests.add(request);
    this.#targets.set(key, target);
    if (shouldDialNow) this.#startRoundIn(this.#tieBreakMs());
    return () => {
      if (target.requests.delete(request) && target.requests.size === 0) this.#drop(target);
    };
  }

  connectionsChanged(): void {
    const path = this.#currentPath();
    if (path === this.#path) return;
    const now = performance.now();
    const wasStable = this.#path !== 'none' && now - this.#pathSinceMs > STABLE_AFTER_MS;
    if (wasStable) this.#awaySinceMs = now;
    this.#path = path;
    this.#pathSinceMs = now;
    for (const target of this.#targets.values()) target.failure = undefined;
    this.#startRoundIn((path === 'none' ? this.#lost(now, wasStable) : this.#backoffMs()) + this.#tieBreakMs());
  }

  answered(): void {
    this.#isAnswered = true;
    this.#turnedAway = 0;
  }

  failures(isServer: (peer: PeerId) => boolean): DialFailure[] {
    const targets = [...this.#targets.values()];
    if (this.#path === 'none') return targets.flatMap(({ failure }) => failure ?? []);
    if (!this.peer || !isServer(this.peer)) return [];
    return targets
      .filter(({ requests }) => [...requests].some(({ reason }) => reason === 'named'))
      .map(({ address }) => failureAt(address, 'not_a_node', 'It is a relay, which is in no room.'));
  }

  stop(): void {
    for (const target of this.#targets.values()) this.#drop(target);
  }

  get #isNamedByUser(): boolean {
    return [...this.#targets.values()].some(({ requests }) => [...requests].some(({ reason }) => reason !== 'learned'));
  }

  /** Notes the loss of the last connection, and returns how long to wait before dialling. */
  #lost(now: number, wasStable: boolean): number {
    if (!this.#isAnswered) {
      const isQuick = ++this.#turnedAway % (CONTESTED.quickTries + 1) !== 0;
      return isQuick ? Math.min(this.#backoffMs(), CONTESTED.retryMs) : this.#backoffMs();
    }
    this.#isAnswered = false;
    this.#lostAtMs = [...this.#lostAtMs.filter((at) => now - at < CONTESTED.withinMs), now];
    // Short links are also lost when both sides dial at once, so it takes one more of those.
    return this.#lostAtMs.length >= (wasStable ? 2 : 3) ? CONTESTED.pauseMs : this.#backoffMs();
  }

  #drop(target: Target): void {
    target.requests.clear();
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

  /** A round does not wait for the previous round's dials, so an address that hangs delays no other. */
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
      for (const request of target.requests) request.onFailure();
      if (this.#round.length > 0) this.#tryNextIn(0);
    }
  }

  #backoffMs(): number {
    const isRelayed = this.#path === 'relayed';
    const { share, minMs, maxMs } = BACKOFF[isRelayed ? 'relayed' : this.#isNamedByUser ? 'named' : 'learned'];
    const elapsedMs = performance.now() - (isRelayed ? this.#pathSinceMs : this.#awaySinceMs);
    // Jitter keeps two nodes that dial each other from colliding again and again.
    return Math.min(Math.max(share * elapsedMs, minMs), maxMs) * (0.5 + Math.random() / 2);
  }

  #tieBreakMs(): number {
    return !this.#isNamedByUser && String(this.host.peerId) > String(this.peer) ? TIE_BREAK_MS : 0;
  }
}
