/**
 * A standing claim names no log, so a worker may be granted a step in one that it does not follow: it is over a quota,
 * has quarantined the log or is catching up. Once it has missed a grant, it must confirm each log before it gets more.
 */
import QuickLRU from 'quick-lru';
import type { Did } from '../../identity/did.js';
import type { LogId } from '../../protocol/ids.js';
import { LOGS_PER_PULL } from '../../protocol/messages.js';
import type { LedgerView } from '../log/ledger.js';
import type { Ready, Timer } from '../shared/ready.js';

/** Counted from the last sign that a worker lacks a log. */
const DOUBTED_MS = 600_000;
const LOGS_KEPT = 4_096;
/** Long enough for the log's latest commit to arrive first, and for one request to name many logs. */
const ASK_AFTER_MS = 200;
/** After this long without its confirmation, no step is kept for a worker. */
const OVERDUE_MS = 5_000;

interface Doubt {
  until: number;
  /** For a log that is not confirmed: the commit that the worker must hold, and when it was first wanted. */
  readonly logs: QuickLRU<LogId, { readonly seq: number; readonly since: number } | 'confirmed'>;
}

export class DoubtedWorkers {
  readonly #doubts = new Map<Did, Doubt>();
  readonly #toAsk = new Map<Did, Map<LogId, number>>();
  readonly #ask: Timer;

  constructor(
    private readonly ready: Ready,
    private readonly leader: Did,
    private readonly ledger: LedgerView,
  ) {
    this.#ask = ready.timer();
  }

  missedGrant(agent: Did, log: LogId): void {
    const doubt = this.#doubtOf(agent) ?? { until: 0, logs: new QuickLRU({ maxSize: LOGS_KEPT }) };
    doubt.until = this.#now + DOUBTED_MS;
    doubt.logs.delete(log);
    this.#doubts.set(agent, doubt);
  }

  left(agent: Did): void {
    this.#doubts.delete(agent);
  }

  /** Whether the agent may be granted steps in this log. If not, it is asked to confirm the log. */
  admits(agent: Did, log: LogId): boolean {
    const doubt = this.#doubtOf(agent);
    const known = doubt?.logs.get(log);
    if (!doubt || known === 'confirmed') return true;
    const wanted = known ?? { seq: this.ledger.logs.head(log)?.seq ?? 0, since: this.#now };
    doubt.logs.set(log, wanted);
    if (this.isOverdue(agent, log)) doubt.until = this.#now + DOUBTED_MS;
    const logs = this.#toAsk.get(agent) ?? new Map<LogId, number>();
    if (logs.size < LOGS_PER_PULL) this.#toAsk.set(agent, logs.set(log, wanted.seq));
    this.#ask.within(ASK_AFTER_MS);
    return false;
  }

  isOverdue(agent: Did, log: LogId): boolean {
    const wanted = this.#doubtOf(agent)?.logs.peek(log);
    return typeof wanted === 'object' && this.#now - wanted.since >= OVERDUE_MS;
  }

  /** Returns whether any of them was awaited. */
  confirm(agent: Did, logs: readonly LogId[]): boolean {
    const known = this.#doubtOf(agent)?.logs;
    const awaited = logs.filter((log) => typeof known?.peek(log) === 'object');
    for (const log of awaited) known?.set(log, 'confirmed');
    return awaited.length > 0;
  }

  tick(): void {
    if (!this.#ask.fires()) return;
    for (const [agent, logs] of this.#toAsk)
      this.ready.send(agent, { type: 'followingWanted', leader: this.leader, logs: [...logs] });
    this.#toAsk.clear();
  }

  #doubtOf(agent: Did): Doubt | undefined {
    const doubt = this.#doubts.get(agent);
    if (!doubt || this.#now < doubt.until) return doubt;
    this.#doubts.delete(agent);
    return undefined;
  }

  get #now(): number {
    return this.ready.time.monotonic();
  }
}
