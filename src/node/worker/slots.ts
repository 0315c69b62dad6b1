import { SocietyError } from '../../errors.js';
import type { Did } from '../../identity/did.js';
import { capabilityOfRepo } from '../../protocol/workspace.js';
import { capabilityOfCommand, RUN_ONLY } from '../../rules/swarm/commands.js';
import type { Time } from '../ports/index.js';
import type { RunningAttempt } from './attempt.js';
import type { DailyCap } from './daily-cap.js';
import { SlotPool } from './slot-pool.js';

/** How long after asking for steps by hand an agent is still counted on for reviews and revisions. */
const INTEREST_MS = 5 * 60_000;

/** How many steps this agent can take, across all of its rooms. */
export class Slots {
  readonly pools = new Set<SlotPool>();
  /** Attempts that keep their slots while they wait for a folder that another step is using. */
  readonly untimed = new Set<RunningAttempt>();
  /** A slot that only this leader may fill. A leader counts slots in each of its rooms apart. */
  reservation: { readonly room: string; readonly leader: Did } | undefined;
  /** A grant was handed back or released, so its leader is waiting to hear of a free slot. */
  isFreeSlotAwaited = false;
  /** Calls that wait for a step to take by hand. */
  waitingCalls = 0;
  /** The node is about to stop, and starts no more steps. */
  isDraining = false;
  #askedAt = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly time: Time,
    readonly cap: DailyCap | undefined,
    private readonly repos: readonly string[] = [],
  ) {}

  /**
   * A leader counts an agent's slots as one number, so any slot must be able to run any step that it is granted. Named
   * commands therefore share the handlers' slots, and use their own only when there is no handler.
   */
  get #serving(): SlotPool[] {
    const handlers = [...this.pools].filter(({ commands }) => !commands);
    return handlers.length > 0 ? handlers : [...this.pools];
  }

  /** What the workers can do: the node's `own` capabilities, and those of its named commands and repositories. */
  capabilitiesWith(own: readonly string[]): string[] {
    const named = [...this.pools].flatMap(({ commands = [] }) => commands.map(capabilityOfCommand));
    const repos = this.pools.size > 0 ? this.repos.map(capabilityOfRepo) : [];
    return [...own, ...named, ...repos, ...(this.#serving[0]?.commands ? [RUN_ONLY] : [])];
  }

  get total(): number {
    return this.#serving.reduce((sum, { concurrency }) => sum + concurrency, 0);
  }

  get free(): number {
    return this.#serving.reduce((sum, { free }) => sum + free, 0);
  }

  get startsLeft(): number {
    return this.isDraining ? 0 : (this.cap?.left ?? Number.POSITIVE_INFINITY);
  }

  /** Why it can start no step, if it cannot. */
  get refusal(): SocietyError | undefined {
    if (!this.isDraining) return this.cap?.refusal;
    return new SocietyError('not_eligible', 'This node is draining, and takes no new steps until it is started again.');
  }

  get takesStepsByHand(): boolean {
    return this.waitingCalls > 0 || this.time.monotonic() - this.#askedAt < INTEREST_MS;
  }

  /** Those whose timeouts should stand still: they wait for a slot after their approval, or for a folder. */
  get queued(): RunningAttempt[] {
    return [...[...this.pools].flatMap(({ queued }) => queued), ...this.untimed];
  }

  addPool(concurrency: number, start: SlotPool['start'], commands?: readonly string[]): SlotPool {
    const pool = new SlotPool(concurrency, start, commands);
    this.pools.add(pool);
    return pool;
  }

  askedByHand(): void {
    this.#askedAt = this.time.monotonic();
  }

  /** Where a step that this leader has granted can run, if anywhere. */
  poolFor(room: string, leader: Did): SlotPool | undefined {
    if (this.reservation?.room === room && this.reservation.leader === leader) this.reservation = undefined;
    const pool = this.free > (this.reservation ? 1 : 0) ? this.#serving.find(({ free }) => free > 0) : undefined;
    this.isFreeSlotAwaited ||= !pool;
    return pool;
  }
}
