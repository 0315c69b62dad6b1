/** What the parts of a room ask its loop to do, after the `Ready` of etcd/raft. Parts only add to it. */
import type { Did } from '../../identity/did.js';
import type { EventOf, SocietyEvent } from '../../operations/events.js';
import type { Message } from '../../protocol/messages.js';
import type { Time } from '../ports/index.js';

const NEVER = Number.POSITIVE_INFINITY;

export type Outgoing =
  | { readonly route: 'room'; readonly message: Message }
  /** By way of other members, if there is no connection. */
  | { readonly route: 'member'; readonly to: Did; readonly message: Message }
  /** To connected peers, who need not be members: an outsider cannot open it. */
  | { readonly route: 'direct'; readonly to: readonly Did[]; readonly message: Message }
  | { readonly route: 'unsealed'; readonly to: Did; readonly frame: Uint8Array };

/** A deadline. The loop runs an iteration by then, in which the timer's owner asks whether it `fires`. */
export class Timer {
  at = NEVER;

  constructor(private readonly time: Time) {}

  get isSet(): boolean {
    return this.at !== NEVER;
  }

  /** Of several deadlines, the earliest stands. */
  within(delayMs: number): void {
    this.at = Math.min(this.at, this.time.monotonic() + delayMs);
  }

  clear(): void {
    this.at = NEVER;
  }

  fires(): boolean {
    if (!this.isSet || this.time.monotonic() < this.at) return false;
    this.clear();
    return true;
  }
}

export class Ready {
  /** Set if what has been written must be on the disk before anything is sent. */
  mustSync = false;
  readonly outgoing: Outgoing[] = [];
  /** Members to stay connected to. With no addresses, one that need not be dialled any more. */
  readonly dials: [member: Did, addresses: readonly string[] | undefined][] = [];
  readonly events: SocietyEvent[] = [];
  /** The topics on which calls may be waiting. */
  readonly changed = new Set<string>();
  /** Answers to callers. They run once this iteration's commits are synced and applied. */
  readonly replies: (() => void)[] = [];
  readonly #timers: Timer[] = [];

  constructor(
    readonly time: Time,
    /** Events that nobody listens for need not be made. */
    readonly audience: { readonly isListening: boolean },
  ) {}

  /** When the next iteration is due, by the monotonic clock. */
  get deadline(): number {
    if (this.mustSync || this.outgoing.length + this.dials.length > 0) return 0;
    return this.#timers.reduce((earliest, { at }) => Math.min(earliest, at), NEVER);
  }

  timer(): Timer {
    const timer = new Timer(this.time);
    this.#timers.push(timer);
    return timer;
  }

  broadcast(message: Message): void {
    this.outgoing.push({ route: 'room', message });
  }

  send(to: Did, message: Message): void {
    this.outgoing.push({ route: 'member', to, message });
  }

  sendDirect(to: readonly Did[], message: Message): void {
    if (to.length > 0) this.outgoing.push({ route: 'direct', to, message });
  }

  notice(level: EventOf<'notice'>['level'], message: string): void {
    this.events.push({ type: 'notice', level, message });
  }
}
