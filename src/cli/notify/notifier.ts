/** Delivers notifications to one hook, one at a time. Every failure is reported as a warning. */

import { messageOf } from '../../errors.js';
import type { Clock } from '../../node/ports/index.js';
import { Alarm } from '../../node/shared/timers.js';
import type { SocietyClient } from '../../operations/client.js';
import { counted } from '../../protocol/counted.js';
import { dueNotifications, type Memory } from './news.js';
import { type Hook, HookRefusal, type Notification, type NotificationKind } from './notification.js';
import { StateReader } from './state-reader.js';

/** Waits out a burst of commits, as when a node catches up, so that only the state after it is notified. */
const SETTLE_MS = 500;
/** A mission becoming stalled raises no event, so it has to be polled for. */
const POLL_MS = 5_000;
const RETRY_DELAYS_MS = [1_000, 4_000, 16_000, 64_000, 256_000];
const MAX_QUEUED = 100;

export interface NotifierOptions {
  hook: Hook;
  kinds: readonly NotificationKind[];
  clock: Clock;
  memory: Memory;
  save(memory: Memory): Promise<void>;
  isTrusted(leader: string): boolean;
  warn(message: string): void;
}

export class Notifier {
  readonly #closing = new AbortController();
  readonly #reader: StateReader;
  readonly #nextPoll: Alarm;
  readonly #startedAt: number;
  /**
   * Notifications that were given up on. They are not saved, so a restart with a repaired hook sends those still due.
   */
  #abandoned = new Set<string>();
  #queue: Notification[] = [];
  #memory: Memory;
  #saved: string;
  #polling: Promise<void> = Promise.resolve();
  #saving: Promise<void> = Promise.resolve();
  #sending: Promise<void> | undefined;

  constructor(
    client: SocietyClient,
    private readonly options: NotifierOptions,
  ) {
    this.#memory = options.memory;
    this.#saved = JSON.stringify(options.memory);
    this.#startedAt = options.clock.now();
    this.#nextPoll = new Alarm(options.clock, () => this.#queuePoll());
    this.#reader = new StateReader(client, options.isTrusted, () => this.#nextPoll.within(SETTLE_MS));
    this.#queuePoll();
  }

  /** Aborts the call that is under way. Whatever was not delivered is due again at the next start. */
  async close(): Promise<void> {
    this.#closing.abort();
    this.#reader.close();
    this.#nextPoll.clear();
    await Promise.all([this.#polling, this.#sending]);
    await this.#saving;
  }

  #queuePoll(): void {
    this.#polling = this.#polling
      .then(() => this.#poll())
      .catch((error: unknown) => this.#warn(`cannot read the missions: ${messageOf(error)}`))
      .then(() => {
        if (!this.#closing.signal.aborted) this.#nextPoll.within(POLL_MS);
      });
  }

  async #poll(): Promise<void> {
    const { clock, kinds } = this.options;
    const now = clock.now();
    const seen = await this.#reader.poll();
    const { due, memory } = dueNotifications({ ...seen, now, startedAt: this.#startedAt }, this.#memory);
    this.#memory = memory;
    this.#abandoned = new Set(due.map(({ id }) => id).filter((id) => this.#abandoned.has(id)));

    const wanted = due.filter(({ id, kind }) => kinds.includes(kind) && !this.#abandoned.has(id));
    const dropped = new Set(excessOf(wanted));
    if (dropped.size > 0) {
      this.#warn(`dropped ${counted(dropped.size, 'notification')}, as more than ${MAX_QUEUED} were waiting.`);
    }
    this.#queue = wanted.filter((one) => !dropped.has(one));
    // Kinds that were not asked for are settled too, or asking for one later would replay its history.
    this.#settle(due.filter((one) => dropped.has(one) || !kinds.includes(one.kind)));
    this.#sendNext();
  }

  #sendNext(): void {
    const [next] = this.#queue;
    if (!next || this.#sending || this.#closing.signal.aborted) return;
    this.#sending = this.#deliver(next).then(() => {
      this.#queue = this.#queue.filter(({ id }) => id !== next.id);
      this.#sending = undefined;
      this.#sendNext();
    });
  }

  async #deliver(notification: Notification): Promise<void> {
    const { id } = notification;
    const isStillDue = (): boolean => !this.#closing.signal.aborted && this.#queue.some((one) => one.id === id);
    for (let tries = 0; isStillDue(); tries++) {
      try {
        await this.#call(notification);
        return this.#settle([notification]);
      } catch (error) {
        const delayMs = error instanceof HookRefusal ? undefined : RETRY_DELAYS_MS[tries];
        const next = delayMs === undefined ? 'left until the next start' : `tried again in ${delayMs / 1000}s`;
        this.#warn(`${id} was not delivered, and is ${next}. ${messageOf(error)}`);
        if (delayMs === undefined) return void this.#abandoned.add(id);
        await this.#pause(delayMs);
      }
    }
  }

  async #call(notification: Notification): Promise<void> {
    const { hook, clock } = this.options;
    const ending = new AbortController();
    const abort = (): void => ending.abort();
    const late = (): void => ending.abort(new Error(`It took more than ${hook.timeoutMs / 1000}s.`));
    const cancel = clock.after(hook.timeoutMs, late);
    this.#closing.signal.addEventListener('abort', abort);
    try {
      await hook.send(notification, ending.signal);
    } finally {
      cancel();
      this.#closing.signal.removeEventListener('abort', abort);
    }
  }

  #pause(delayMs: number): Promise<void> {
    const { signal } = this.#closing;
    return new Promise((resolve) => {
      if (signal.aborted) return resolve();
      const cancel = this.options.clock.after(delayMs, wake);
      function wake(): void {
        cancel();
        signal.removeEventListener('abort', wake);
        resolve();
      }
      signal.addEventListener('abort', wake);
    });
  }

  #settle(notifications: Notification[]): void {
    const memory = { ...this.#memory, settled: [...this.#memory.settled, ...notifications.map(({ id }) => id)] };
    this.#memory = memory;
    const text = JSON.stringify(memory);
    if (text === this.#saved) return;
    this.#saved = text;
    this.#saving = this.#saving
      .then(() => this.options.save(memory))
      .catch((error: unknown) => this.#warn(`cannot note what was sent, which may be sent again: ${messageOf(error)}`));
  }

  #warn(message: string): void {
    if (!this.#closing.signal.aborted) this.options.warn(`--notify-${this.options.hook.name}: ${message}`);
  }
}

/** The notifications to drop from a full queue: cycles first, since nothing waits on them, and then the oldest. */
function excessOf(queue: Notification[]): Notification[] {
  const expendableFirst = queue.toSorted((a, b) => Number(b.kind === 'cycle') - Number(a.kind === 'cycle'));
  return expendableFirst.slice(0, Math.max(0, queue.length - MAX_QUEUED));
}
