import { SocietyError } from '../../errors.js';
import type { Cancel, Clock } from '../ports/index.js';

/** Besides these, each doc's ID is a topic. */
export const TOPICS = {
  /** A member came or went. */
  members: 'members',
  /** A step may have become claimable. */
  openSteps: 'open steps',
  /** A room's logs are no longer `recovering`. */
  recovery: 'recovery',
  /** A beat has come from another run of this node's key. */
  twins: 'twins',
  /** A room's card index may be due to be saved. */
  cards: 'cards',
} as const;

export interface WaitOptions {
  readonly timeoutMs?: number;
  readonly signal?: AbortSignal;
}

/** Lets calls wait for a condition without polling. Whoever changes something names its topic. */
export class Watch {
  readonly #watchers = new Map<string, Set<() => void>>();
  #closed: SocietyError | undefined;

  constructor(private readonly clock: Clock) {}

  changed(topic: string): void {
    const watchers = this.#watchers.get(topic);
    if (watchers) for (const look of [...watchers]) look();
  }

  /** The first answer of `check` other than `undefined`, or `undefined` once the time is up. */
  until<T>(topic: string, check: () => T | undefined, { timeoutMs, signal }: WaitOptions = {}): Promise<T | undefined> {
    return new Promise((resolve, reject) => {
      const watchers = this.#watchers.get(topic) ?? new Set();
      let cancelTimer: Cancel | undefined;
      const stop = (): void => {
        cancelTimer?.();
        signal?.removeEventListener('abort', look);
        if (watchers.delete(look) && watchers.size === 0) this.#watchers.delete(topic);
      };
      const look = (): void => {
        try {
          if (this.#closed) throw this.#closed;
          if (signal?.aborted) throw new SocietyError('aborted', 'The call was aborted.', { cause: signal.reason });
          const answer = check();
          if (answer === undefined) return;
          resolve(answer);
        } catch (error) {
          reject(error);
        }
        stop();
      };
      this.#watchers.set(topic, watchers.add(look));
      signal?.addEventListener('abort', look);
      if (timeoutMs !== undefined) {
        cancelTimer = this.clock.after(timeoutMs, () => {
          stop();
          resolve(undefined);
        });
      }
      look();
    });
  }

  /** Resolves at the next change of a topic, or once the time is up. */
  async next(topic: string, options: WaitOptions): Promise<void> {
    let looks = 0;
    await this.until(topic, () => (looks++ > 0 ? true : undefined), options);
  }

  /** A bare timer would leave a call hanging if the node closed, or running on if its caller left. */
  async pause(timeoutMs: number, signal?: AbortSignal): Promise<void> {
    await this.until('nothing', () => undefined, { timeoutMs, signal });
  }

  close(reason: SocietyError): void {
    this.#closed = reason;
    for (const topic of [...this.#watchers.keys()]) this.changed(topic);
  }
}
