/** The `work` handlers of this node. */

import { SocietyError } from '../../../errors.js';
import type { EngineWorkOptions, Worker, WorkHandler } from '../../../operations/engine.js';
import { LIMITS } from '../../../protocol/limits.js';
import { allowanceOf, limitedMeasures } from '../../../rules/budget/limits.js';
import type { Room } from '../../room.js';
import type { Host } from '../../room-loop.js';
import { Alarm, atMost } from '../../shared/timers.js';
import { TOPICS } from '../../shared/watch.js';
import type { RunningAttempt } from '../../worker/attempt.js';
import type { SlotPool } from '../../worker/slot-pool.js';
import { AttemptHandle } from './attempt-handle.js';
import { FairShare } from './fair-share.js';
import { inWorkspace } from './in-workspace.js';
import { runHandler } from './run-handler.js';
import { onUntimedWait } from './untimed.js';
import type { Slot } from './waiting.js';

/** How long stopping waits to hear that its releases were taken. After that, leases do the same job. */
export const RELEASE_WAIT_MS = 2_000;
/** An aborted handler keeps its slot until it returns. One that ignores its signal is given up on after this long. */
const ABORT_GRACE_MS = 3_000;
/** Timers stand still while a laptop sleeps, so the daily limit is checked against the wall clock this often. */
const CAP_CHECK_MS = 60_000;

export class Workers {
  readonly #fairShare: FairShare;
  /** Stopping waits a little for these handlers to return, so that a node which closes still reports what they used. */
  readonly #budgetedRuns = new WeakMap<RunningAttempt, Promise<void>>();
  readonly #capCheck: Alarm;
  #isCapped = false;
  #runCommand: WorkHandler | undefined;

  constructor(
    private readonly host: Host,
    private readonly rooms: { readonly all: readonly Room[] },
  ) {
    this.#fairShare = new FairShare(host, rooms, () => this.announce());
    this.#capCheck = new Alarm(host.clock, () => this.checkCap());
  }

  add(handler: WorkHandler, { concurrency, commands }: EngineWorkOptions): Worker {
    const named = (commands?.length ?? 0) + (this.host.repositories?.names.length ?? 0);
    if (named > 0 && this.host.self.settings.capabilities.length + named >= LIMITS.capabilities) {
      const message = `A node must have fewer than ${LIMITS.capabilities} capabilities, named commands and repositories in all.`;
      throw new SocietyError('invalid_input', message);
    }
    if (commands) this.#runCommand = handler;
    const start = (attempt: RunningAttempt): void => {
      const chosen = attempt.node.spec.run === undefined ? handler : (this.#runCommand as WorkHandler);
      const run = this.#run(pool, attempt, chosen).catch(this.host.fail);
      const { budget } = (attempt.ledger.mission(attempt.doc.log) ?? attempt.doc).state.header;
      if (limitedMeasures(allowanceOf(budget)).length > 0) this.#budgetedRuns.set(attempt, run);
    };
    const pool = this.host.slots.addPool(concurrency, start, commands);
    for (const room of this.rooms.all) room.post('offer');
    return { stop: (cause?: 'lost') => this.#stop(pool, cause) };
  }

  async stopAll(): Promise<void> {
    await Promise.all([...this.host.slots.pools].map((pool) => this.#stop(pool)));
  }

  /** Tells every leader what this agent can take on. */
  announce(): void {
    this.host.slots.isFreeSlotAwaited = false;
    for (const room of this.rooms.all) room.post('offer');
  }

  /** Call after each start. It tells the owner and the leaders when the daily limit begins to bind, or lifts. */
  checkCap(): void {
    const { slots, events, clock, watch } = this.host;
    if (!slots.cap) return;
    const { refusal, resumesAt, left } = slots.cap;
    // The time is past already if the clock has just jumped, and is not yet believed.
    const leftMs = resumesAt === undefined ? undefined : resumesAt - clock.now();
    if (leftMs !== undefined) this.#capCheck.within(leftMs > 0 ? Math.min(CAP_CHECK_MS, leftMs) : CAP_CHECK_MS);
    if (this.#isCapped && refusal) return;
    if (refusal) events.notice('warning', refusal.message);
    else if (this.#isCapped) events.notice('info', 'This node is under its daily limit again, and takes steps.');
    if (this.#isCapped || refusal || left < slots.total) this.announce();
    this.#isCapped = refusal !== undefined;
    watch.changed(TOPICS.openSteps);
  }

  #handleOf(attempt: RunningAttempt): AttemptHandle | undefined {
    const room = this.rooms.all.find(({ ledger }) => ledger === attempt.ledger);
    return room && new AttemptHandle(room, attempt, this.host.secrets);
  }

  async #run(pool: SlotPool, attempt: RunningAttempt, handler: WorkHandler): Promise<void> {
    const { clock, slots } = this.host;
    const givenUp = new Promise<void>((resolve) =>
      attempt.signal.addEventListener('abort', () => {
        pool.leaveQueue(attempt);
        clock.after(ABORT_GRACE_MS, resolve);
      }),
    );
    onUntimedWait(attempt.signal, (isWaiting) => {
      if (isWaiting) slots.untimed.add(attempt);
      else slots.untimed.delete(attempt);
      this.announce();
    });
    this.checkCap();
    const handle = this.#handleOf(attempt);
    try {
      if (handle)
        await Promise.race([
          runHandler(this.host, handle, inWorkspace(this.host, handle, handler), this.#slotOf(pool, attempt)),
          givenUp,
        ]);
    } finally {
      attempt.isEnded = true;
      if (slots.free === 0 && slots.pools.has(pool)) this.#fairShare.consider();
      pool.remove(attempt);
      if (slots.isFreeSlotAwaited) this.announce();
    }
  }

  #slotOf(pool: SlotPool, attempt: RunningAttempt): Slot {
    return {
      isSuspended: () => pool.isSuspended(attempt),
      suspend: () => {
        pool.suspend(attempt);
        if (this.host.slots.isFreeSlotAwaited) this.announce();
      },
      resume: async () => {
        const resumed = pool.resume(attempt);
        if (!pool.isSuspended(attempt)) return;
        // Beats tell the leader when to stop the attempt's timeout, and when to start it again.
        this.announce();
        await resumed;
        this.announce();
      },
    };
  }

  /** A worker that was lost may have been killed by one of its steps, so each of them counts a lost lease. */
  async #stop(pool: SlotPool, cause?: 'lost'): Promise<void> {
    const { slots, clock } = this.host;
    if (!slots.pools.delete(pool)) return;
    // The beat goes first, so that the leaders do not grant the released steps straight back.
    const beats = this.rooms.all.map((room) => room.submit('offer'));
    const { attempts } = pool;
    const releases = attempts
      .filter(({ signal }) => !signal.aborted)
      .map((attempt) => this.#handleOf(attempt)?.release(`its worker was ${cause ?? 'stopped'}`, cause));
    const runs = attempts.map((attempt) => this.#budgetedRuns.get(attempt));
    await atMost(clock, RELEASE_WAIT_MS, Promise.allSettled([...beats, ...releases, ...runs]));
    slots.isFreeSlotAwaited ||= releases.length > 0;
  }
}
