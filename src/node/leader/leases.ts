/** Times the running attempts of the chains that this node leads, on its own monotonic clock and no other. */
import type { Did } from '../../identity/did.js';
import { type DocId, kindOf, type LogId } from '../../protocol/ids.js';
import type { Time } from '../ports/index.js';
import type { Ready, Timer } from '../shared/ready.js';

const LONGEST_TICK_MS = 1_000;
/** Only its holder says that an attempt waits for a folder, and its word must not keep a step for ever. */
const TIMEOUTS_IN_QUEUE = 100;

export interface LeaseTerms {
  readonly chain: DocId;
  /** The attempt's `grantKey`. */
  readonly key: string;
  readonly agent: Did;
  readonly boot: string;
  /** Whether it takes up one of the agent's slots. */
  readonly standing: boolean;
  readonly leaseMs: number;
  readonly timeoutMs: number;
}

interface Lease extends LeaseTerms {
  expiresAt: number;
  timesOutAt: number;
  /** Whether a beat has named it. */
  isRenewed?: boolean;
  /** What is left of the timeout while it is stopped. */
  heldTimeMs?: number;
  /** Whether it waits for approval or an answer. Unset if it never has. */
  isAsking?: boolean;
  /** It was approved, and its agent says that it waits for a slot. */
  isQueued?: boolean;
  /** Until when it may be queued without having asked for approval. */
  queuedUntil?: number;
}

export interface DueLease {
  readonly lease: LeaseTerms;
  /** It is `missed` if its agent went on beating and never named it, so the grant cannot have arrived. */
  readonly cause: 'expired' | 'missed' | 'timed_out';
  readonly isRenewed: boolean;
}

export class Leases {
  count = 0;
  readonly #byChain = new Map<string, Map<string, Lease>>();
  readonly #loads = new Map<Did, number>();
  /** The latest beat of each agent that has a load. */
  readonly #beats = new Map<Did, { readonly boot: string; readonly at: number }>();
  readonly #timer: Timer;
  readonly #time: Time;
  /** When the leases were last looked at, by both clocks, and how soon they were to be looked at again. */
  #lastLook = { monotonic: 0, wall: 0, tickMs: 0 };

  constructor(ready: Ready) {
    this.#time = ready.time;
    this.#timer = ready.timer();
  }

  loadOf(agent: Did): number {
    return this.#loads.get(agent) ?? 0;
  }

  open(terms: LeaseTerms): void {
    const { chain, key, leaseMs, timeoutMs } = terms;
    if (this.#byChain.get(chain)?.has(key)) return;
    const now = this.#time.monotonic();
    const tickMs = Math.min(LONGEST_TICK_MS, leaseMs / 3, timeoutMs);
    if (this.#byChain.size === 0) this.#lastLook = { monotonic: now, wall: this.#time.now(), tickMs };
    const leases = this.#byChain.get(chain) ?? new Map<string, Lease>();
    this.#byChain.set(chain, leases.set(key, { expiresAt: now + leaseMs, timesOutAt: now + timeoutMs, ...terms }));
    this.count++;
    this.#addLoad(terms, 1);
    this.#timer.within(tickMs);
  }

  close(chain: DocId, key: string): void {
    const leases = this.#byChain.get(chain);
    const lease = leases?.get(key);
    if (!leases || !lease) return;
    leases.delete(key);
    if (leases.size === 0) this.#byChain.delete(chain);
    this.count--;
    if (!lease.isAsking) this.#addLoad(lease, -1);
  }

  /** Of one chain, or of all the chains in a log. */
  closeAll(scope: DocId | LogId): void {
    const chains = kindOf(scope as LogId) === 'mission' ? [...this.#byChain.keys()] : [scope];
    for (const chain of chains.filter((id) => id === scope || id.startsWith(`${scope}.`)) as DocId[])
      for (const key of [...(this.#byChain.get(chain)?.keys() ?? [])]) this.close(chain, key);
  }

  heard(agent: Did, boot: string): void {
    if (this.#loads.has(agent)) this.#beats.set(agent, { boot, at: this.#time.monotonic() });
  }

  /** Returns whether the agent had such a lease. */
  renew(chain: string, key: string, agent: Did, isQueued: boolean): boolean {
    const lease = this.#byChain.get(chain)?.get(key);
    if (lease?.agent !== agent) return false;
    const now = this.#time.monotonic();
    lease.expiresAt = now + lease.leaseMs;
    lease.isRenewed = true;
    if (isQueued) lease.queuedUntil ??= now + TIMEOUTS_IN_QUEUE * lease.timeoutMs;
    lease.isQueued = isQueued && (lease.isAsking !== undefined || now < (lease.queuedUntil ?? 0));
    this.#stopOrStartTimeout(lease);
    return true;
  }

  /** An attempt that waits for a person takes up no slot. */
  setAsking(chain: DocId, key: string, isAsking: boolean): void {
    const lease = this.#byChain.get(chain)?.get(key);
    if (!lease || isAsking === (lease.isAsking ?? false)) return;
    lease.isAsking = isAsking;
    this.#addLoad(lease, isAsking ? -1 : 1);
    this.#stopOrStartTimeout(lease);
  }

  /** An attempt's timeout does not run while it waits for a person, for a slot after that, or for a folder. Its lease does. */
  #stopOrStartTimeout(lease: Lease): void {
    const isWaiting = Boolean(lease.isAsking || lease.isQueued);
    if (isWaiting === (lease.heldTimeMs !== undefined)) return;
    const now = this.#time.monotonic();
    const leftMs = lease.heldTimeMs ?? lease.timesOutAt - now;
    lease.heldTimeMs = isWaiting ? leftMs : undefined;
    lease.timesOutAt = isWaiting ? Number.POSITIVE_INFINITY : now + leftMs;
  }

  /** The leases that have run out, and which way. */
  due(): DueLease[] {
    const now = this.#forgiveAbsence();
    return [...this.#all()]
      .filter(({ expiresAt, timesOutAt }) => now >= Math.min(expiresAt, timesOutAt))
      .map((lease) => ({ lease, cause: this.#causeOf(lease), isRenewed: lease.isRenewed ?? false }));
  }

  #causeOf({ agent, boot, expiresAt, timesOutAt, leaseMs, isRenewed }: Lease): DueLease['cause'] {
    if (timesOutAt < expiresAt) return 'timed_out';
    const beat = this.#beats.get(agent);
    return !isRenewed && beat?.boot === boot && beat.at >= expiresAt - leaseMs / 2 ? 'missed' : 'expired';
  }

  *#all(): Generator<Lease> {
    for (const leases of this.#byChain.values()) yield* leases.values();
  }

  #addLoad({ agent, standing }: LeaseTerms, change: number): void {
    const load = this.loadOf(agent) + (standing ? change : 0);
    if (load > 0) this.#loads.set(agent, load);
    else for (const byAgent of [this.#loads, this.#beats]) byAgent.delete(agent);
  }

  /** A leader that was frozen or asleep heard no beats, and cannot hold that against anyone. Returns the time. */
  #forgiveAbsence(): number {
    const [monotonic, wall] = [this.#time.monotonic(), this.#time.now()];
    const absentMs = Math.max(monotonic - this.#lastLook.monotonic, wall - this.#lastLook.wall) - this.#lastLook.tickMs;
    this.#lastLook = { ...this.#lastLook, monotonic, wall };
    for (const lease of this.#all()) {
      if (absentMs <= lease.leaseMs / 3) continue;
      lease.expiresAt = monotonic + lease.leaseMs;
      lease.timesOutAt = Math.max(lease.timesOutAt, lease.expiresAt);
    }
    return monotonic;
  }

  /** Returns whether some lease has run out. */
  tick(): boolean {
    if (!this.#timer.fires()) return false;
    const now = this.#forgiveAbsence();
    let tickMs = LONGEST_TICK_MS;
    let isDue = false;
    for (const { expiresAt, timesOutAt, leaseMs } of this.#all()) {
      const leftMs = Math.min(expiresAt, timesOutAt) - now;
      isDue ||= leftMs <= 0;
      tickMs = Math.min(tickMs, leaseMs / 3, leftMs > 0 ? leftMs : tickMs);
    }
    this.#lastLook.tickMs = tickMs;
    if (this.#byChain.size > 0) this.#timer.within(Math.ceil(tickMs));
    return isDue;
  }
}
