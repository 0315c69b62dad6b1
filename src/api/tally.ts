/** Counts of what has happened since the node started, kept from its events for `/metrics`. */
import type { EventOf, SocietyEvent } from '../operations/events.js';

const zeros = <Key extends string>(...keys: Key[]) =>
  Object.fromEntries(keys.map((key) => [key, 0])) as Record<Key, number>;

/** The keys are fixed, so that nothing a member sends can add a series. */
function count(counts: Record<string, number>, key: string): void {
  const before = counts[key];
  if (before !== undefined) counts[key] = before + 1;
}

export class Tally {
  readonly chains = zeros('completed', 'failed', 'cancelled');
  readonly steps = zeros('completed', 'failed', 'rejected', 'skipped');
  readonly attempts = zeros('delivered', 'undelivered');
  /** A fork is told of when it is found, and again when it is resolved. */
  readonly #forks = new Set<string>();
  warnings = 0;
  /** By chain and step, the number of each attempt that this node is making. */
  readonly #running = new Map<string, Map<string, number>>();

  constructor(private readonly self: string) {}

  readonly record = (event: SocietyEvent): void => {
    if (event.type === 'step') this.#recordStep(event);
    else if (event.type === 'fork') this.#forks.add(`${event.log} ${event.seq}`);
    else if (event.type === 'notice' && event.level === 'warning') this.warnings++;
    else if (event.type === 'chain' && event.ended_at !== undefined) {
      count(this.chains, event.status);
      this.#running.delete(event.chain_id);
    }
  };

  /** A failed attempt that is retried has no status of its own: the step only moves on to another attempt. */
  #recordStep({ chain_id, step_id, status, assigned_to, attempts }: EventOf<'step'>): void {
    count(this.steps, status);
    const running = this.#running.get(chain_id) ?? new Map<string, number>();
    const isOwn = assigned_to === this.self;
    const isRunning = isOwn && (status === 'claimed' || status === 'executing');
    const attempt = running.get(step_id);
    if (attempt !== undefined && !(isRunning && attempt === attempts)) {
      const isDelivered = isOwn && (status === 'submitted' || status === 'reviewed' || status === 'completed');
      this.attempts[isDelivered ? 'delivered' : 'undelivered']++;
    }
    if (isRunning) running.set(step_id, attempts);
    else running.delete(step_id);
    if (running.size > 0) this.#running.set(chain_id, running);
    else this.#running.delete(chain_id);
  }

  get forks(): number {
    return this.#forks.size;
  }
}
