import { messageOf } from '../errors.js';
import type { EventOf, SocietyEvent } from '../operations/events.js';

export const STARTUP_NOTICES_KEPT_MS = 1_000;

interface Subscriber {
  readonly listener: (event: SocietyEvent) => void;
  readonly onEnd?: () => void;
}

/** What a node tells its owner. Listeners run after the code that emits, so they can neither break nor re-enter it. */
export class Events {
  readonly #subscribers = new Set<Subscriber>();
  /** Notices from before anyone could subscribe, such as those of starting up. */
  #unheard: SocietyEvent[] | undefined = [];
  #isClosed = false;

  get isListening(): boolean {
    return this.#subscribers.size > 0;
  }

  subscribe(listener: Subscriber['listener'], onEnd?: () => void): () => void {
    const subscriber = { listener, onEnd };
    if (this.#isClosed) queueMicrotask(() => onEnd?.());
    else this.#subscribers.add(subscriber);
    for (const event of this.#unheard ?? []) this.#deliver(subscriber, event);
    return () => this.#subscribers.delete(subscriber);
  }

  /** Call once the node's owner has had its chance to subscribe. */
  forgetUnheard(): void {
    this.#unheard = undefined;
  }

  emit(event: SocietyEvent): void {
    if (event.type === 'notice') this.#unheard?.push(event);
    for (const subscriber of this.#subscribers) this.#deliver(subscriber, event);
  }

  notice(level: EventOf<'notice'>['level'], message: string): void {
    this.emit({ type: 'notice', level, message });
  }

  close(): void {
    this.#isClosed = true;
    queueMicrotask(() => {
      for (const { onEnd } of this.#subscribers) onEnd?.();
      this.#subscribers.clear();
    });
  }

  #deliver(subscriber: Subscriber, event: SocietyEvent): void {
    queueMicrotask(() => {
      try {
        if (this.#subscribers.has(subscriber)) subscriber.listener(JSON.parse(JSON.stringify(event)));
      } catch (error) {
        if (event.type !== 'notice')
          this.notice('warning', `A listener for "${event.type}" threw: ${messageOf(error)}`);
      }
    });
  }
}
