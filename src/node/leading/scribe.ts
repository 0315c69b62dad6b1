import type { SocietyError } from '../../errors.js';
import { inFrames } from '../../protocol/signed.js';
import type { Ledger } from '../../state/ledger.js';
import type { Context } from '../context.js';
import type { Channel } from '../room/channel.js';
import { Alarm } from '../timers.js';
import { Turn } from './turn.js';

interface Job {
  readonly lingerMs: number;
  task(turn: Turn): unknown;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

/**
 * The one writer of the logs that this node leads in a room. Jobs that arrive together share a turn: they are decided
 * in order, signed once and synced once, and nobody hears of any of it until the disk has.
 */
export class Scribe {
  #jobs: Job[] = [];
  #turn: Promise<void> | undefined;
  #closed: SocietyError | undefined;
  readonly #alarm: Alarm;

  constructor(
    private readonly node: Pick<Context, 'identity' | 'clock' | 'store'>,
    private readonly ledger: Ledger,
    private readonly channel: Pick<Channel, 'broadcast'>,
  ) {
    this.#alarm = new Alarm(node.clock, () => {
      // A task can ask for a turn from within one. Two at once would sign two commits for one place in a log.
      if (this.#turn) return;
      this.#turn = this.#takeTurn().then(() => {
        this.#turn = undefined;
        for (const { lingerMs } of this.#jobs) this.#alarm.within(lingerMs);
      });
    });
  }

  /** Resolves to the task's result once what it recorded is published. It may wait `lingerMs` for company. */
  write<T>(task: (turn: Turn) => T, lingerMs = 0): Promise<T> {
    if (this.#closed) return Promise.reject(this.#closed);
    if (!this.#turn) this.#alarm.within(lingerMs);
    return new Promise((resolve, reject) => this.#jobs.push({ task, lingerMs, resolve, reject }));
  }

  /** Runs `change` at a moment when everything stored is also published. */
  async betweenTurns(change: () => unknown): Promise<void> {
    while (this.#turn) await this.#turn;
    if (!this.#closed) change();
  }

  async close(reason: SocietyError): Promise<void> {
    this.#closed = reason;
    this.#alarm.clear();
    for (const job of this.#jobs.splice(0)) job.reject(reason);
    await this.#turn;
  }

  async #takeTurn(): Promise<void> {
    const turn = new Turn(this.node, this.ledger);
    const done = this.#jobs.splice(0).flatMap((job) => {
      try {
        return { job, result: job.task(turn) };
      } catch (error) {
        job.reject(error);
        return [];
      }
    });

    try {
      const sealed = turn.seal();
      if (sealed.length > 0) {
        for (const { commit } of sealed) this.ledger.logs.stage(commit);
        await this.node.store.flush();
        for (const commits of inFrames(sealed.map(({ commit }) => commit.signed))) {
          this.channel.broadcast({ type: 'commits', commits });
        }
        this.ledger.publish(sealed);
      }
      for (const { job, result } of done) job.resolve(result);
    } catch (error) {
      for (const { job } of done) job.reject(error);
    }
  }
}
