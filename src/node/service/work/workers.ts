/** The `work` handlers of this node, and the standing claims that bring them steps. */
import type { Did } from '../../../identity/did.js';
import type { Worker, WorkHandler } from '../../../operations/engine.js';
import type { DocId } from '../../../protocol/ids.js';
import type { GrantRef } from '../../../protocol/messages.js';
import { limitedMeasures } from '../../../rules/mission/budget.js';
import { missingCapabilities } from '../../../rules/swarm/eligibility.js';
import type { ChainDoc } from '../../../state/doc.js';
import { type Context, isTrusted } from '../../context.js';
import type { Room } from '../../room-loop.js';
import { atMost } from '../../shared/timers.js';
import type { RunningAttempt } from '../../worker/attempt.js';
import { countOnDisk } from '../../worker/daily-cap.js';
import { SlotPool } from '../../worker/slot-pool.js';
import type { Slot } from './approvals.js';
import { FairShare } from './fair-share.js';
import type { Place } from './open-steps.js';
import { reportLost, runHandler } from './run-handler.js';
import { onUntimedWait } from './untimed.js';

/** How long stopping waits to hear that its releases were taken. After that, leases do the same job. */
export const RELEASE_WAIT_MS = 2_000;
const CLAIM_AGAIN_MS = 5_000;
/** An aborted handler keeps its slot until it returns. One that ignores its signal is given up on after this long. */
const ABORT_GRACE_MS = 3_000;

export class Workers {
  readonly #lanes = new Set<SlotPool>();
  /** Chains in which a standing claim is on its way, or was refused by this run of the leader. */
  readonly #claiming = new Set<DocId>();
  /** A grant was handed back or released, so its leader is waiting to hear of a free slot. */
  #owesBeat = false;
  readonly #fairShare: FairShare;
  /** Attempts that keep their slots while they wait for a folder that another step is using. */
  readonly #waiting = new Set<RunningAttempt>();
  /** Stopping waits a little for these handlers to return, so that a node which closes still reports what they used. */
  readonly #budgetedRuns = new WeakMap<RunningAttempt, Promise<void>>();

  constructor(
    private readonly node: Context,
    private readonly rooms: () => readonly Room[],
  ) {
    this.#fairShare = new FairShare(node, rooms, () => this.#announce());
  }

  get slots(): number {
    return [...this.#lanes].reduce((sum, { concurrency }) => sum + concurrency, 0);
  }

  get free(): number {
    return [...this.#lanes].reduce((sum, { free }) => sum + free, 0);
  }

  /** The attempts in a room that wait for a slot after their approval, or for a folder. */
  queuedIn(room: Room): GrantRef[] {
    const all = [...[...this.#lanes].flatMap(({ queued }) => queued), ...this.#waiting];
    return all.filter((holding) => holding.room === room).map(({ ref }) => ref);
  }

  add(handler: WorkHandler, concurrency: number): Worker {
    const lane = new SlotPool(handler, concurrency);
    this.#lanes.add(lane);
    for (const room of this.rooms()) {
      room.heartbeat.beat();
      this.claimIn(room);
    }
    return { stop: (cause?: 'lost') => this.#stop(lane, cause) };
  }

  async stopAll(): Promise<void> {
    await Promise.all([...this.#lanes].map((lane) => this.#stop(lane)));
  }

  /** Returns whether a handler had room for the grant. */
  granted(place: Place, hold: () => RunningAttempt | undefined): boolean {
    const lane = this.#fairShare.admits(place, this.free) ? [...this.#lanes].find(({ free }) => free > 0) : undefined;
    const holding = lane && hold();
    if (!lane) this.#owesBeat = true;
    if (!holding) return lane !== undefined;
    lane.running.add(holding);
    const run = this.#run(lane, holding).catch(this.node.events.report);
    const mission = holding.room.ledger.mission(holding.doc.log)?.state;
    if (mission && limitedMeasures(mission.header).length > 0) this.#budgetedRuns.set(holding, run);
    return true;
  }

  /** Claims in every chain of a room, or in those of one leader who has just come or restarted. */
  claimIn(room: Room, leader?: Did): void {
    for (const doc of room.ledger.unfinishedChains()) {
      if (leader && room.ledger.leaderOf(doc.log) !== leader) continue;
      if (leader) this.#claiming.delete(doc.id);
      this.claim(room, doc);
    }
  }

  /** One standing claim serves for the whole of a chain. Beats tell the leader how many steps to grant under it. */
  claim(room: Room, doc: ChainDoc): void {
    const { identity, settings, boot, clock } = this.node;
    const { capabilities } = settings;
    const chain = doc.state;
    if (chain.finished) this.#claiming.delete(doc.id);
    if (chain.finished || room.isLeaving || this.#lanes.size === 0 || this.#claiming.has(doc.id)) return;
    const claimed = chain.claims.get(identity.did)?.capabilities;
    if (claimed && capabilities.every((capability) => claimed.includes(capability))) return;

    const leader = room.ledger.leaderOf(doc.log) as Did;
    if (!room.presence.isLive(leader) || !isTrusted(this.node, leader)) return;
    this.#claiming.add(doc.id);
    if (![...chain.graph.values()].some((node) => missingCapabilities(node, capabilities).length === 0)) return;

    room.outbox.send(doc, { type: 'claim', capabilities, boot, standing: true }).receipt.then(
      () => this.#claiming.delete(doc.id),
      ({ code }) => {
        // The second is from a leader that has pruned the chain, whose end this node missed.
        if (code === 'not_eligible' || code === 'not_found') return;
        this.#claiming.delete(doc.id);
        if (code !== 'closed') clock.after(CLAIM_AGAIN_MS, () => this.rooms().includes(room) && this.claimIn(room));
      },
    );
  }

  async #run(lane: SlotPool, holding: RunningAttempt): Promise<void> {
    const { clock } = this.node;
    const givenUp = new Promise<void>((resolve) =>
      holding.signal.addEventListener('abort', () => clock.after(ABORT_GRACE_MS, resolve)),
    );
    holding.signal.addEventListener('abort', () => lane.leaveQueue(holding));
    onUntimedWait(holding.signal, (isWaiting) => {
      if (isWaiting) this.#waiting.add(holding);
      else this.#waiting.delete(holding);
      this.#announce();
    });
    try {
      await countOnDisk(this.node);
      await Promise.race([runHandler(this.node, holding, lane.handler, this.#slotOf(lane, holding)), givenUp]);
    } finally {
      holding.end();
      if (this.free === 0 && this.#lanes.has(lane))
        this.#fairShare.consider(() => [...this.#lanes].flatMap(({ running }) => [...running]));
      lane.remove(holding);
      if (this.#owesBeat) this.#announce();
    }
  }

  #slotOf(lane: SlotPool, holding: RunningAttempt): Slot {
    return {
      isSuspended: () => lane.isSuspended(holding),
      suspend: () => {
        lane.suspend(holding);
        if (this.#owesBeat) this.#announce();
      },
      resume: async () => {
        const resumed = lane.resume(holding);
        if (!lane.isSuspended(holding)) return;
        // Beats tell the leader when to stop the attempt's timeout, and when to start it again.
        this.#announce();
        await resumed;
        this.#announce();
      },
    };
  }

  #announce(): void {
    this.#owesBeat = false;
    for (const room of this.rooms()) room.heartbeat.beatWithin(0);
  }

  /** A worker that was lost may have been killed by one of its steps, so each of them counts a lost lease. */
  async #stop(lane: SlotPool, cause?: 'lost'): Promise<void> {
    if (!this.#lanes.delete(lane)) return;
    // The beat goes first, so that the leaders do not grant the released steps straight back.
    for (const room of this.rooms()) room.heartbeat.beat();
    const { holdings } = lane;
    const releases = holdings
      .filter(({ signal }) => !signal.aborted)
      .map((holding) => (cause === 'lost' ? reportLost(holding) : holding.release('its worker was stopped')));
    const runs = holdings.map((holding) => this.#budgetedRuns.get(holding));
    await atMost(this.node.clock, RELEASE_WAIT_MS, Promise.allSettled([...releases, ...runs]));
    this.#owesBeat ||= releases.length > 0;
  }
}
