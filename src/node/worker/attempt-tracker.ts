/** Keeps what this agent is working on in step with what the leaders' docs say that it holds. */
import type { Did } from '../../identity/did.js';
import type { IntentOf } from '../../protocol/intents.js';
import type { GrantRef } from '../../protocol/messages.js';
import { type ChainChange, grantKey, parseGrantKey } from '../../rules/chain/records.js';
import { missingCapabilities } from '../../rules/swarm/eligibility.js';
import { BEAT_INTERVAL_MS } from '../../rules/swarm/health.js';
import type { ChainDoc } from '../../state/doc.js';
import { type Context, isTrusted } from '../context.js';
import type { Workload } from '../membership/heartbeat.js';
import type { Room } from '../room-loop.js';
import { hasPassedGate } from '../service/work/approvals.js';
import { OPEN_STEPS } from '../service/work/by-hand.js';
import type { Place } from '../service/work/open-steps.js';
import { MIN_LEASE_MS } from '../settings.js';
import { Alarm } from '../shared/timers.js';
import { holdingKey, RunningAttempt } from './attempt.js';
import { DailyCap } from './daily-cap.js';

const BEATS_PER_LEASE = 4;

export interface DeskListener {
  /** A grant under a standing claim. Returns whether a worker took it up, which it does by calling `hold`. */
  granted(place: Place, hold: () => RunningAttempt | undefined): boolean;
  ended(holding: RunningAttempt): void;
}

export class AttemptTracker {
  readonly cap: DailyCap | undefined;
  /** The rooms to tell when the daily limit is reached or lifts. */
  readonly #rooms = new Set<Room>();
  readonly #holdings = new Map<string, RunningAttempt>();
  /** Grants to look at, once the commits that came with them are all applied. */
  readonly #toCheck = new Map<string, { room: Room; ref: GrantRef }>();
  readonly #alarm: Alarm;

  constructor(
    private readonly node: Context,
    private readonly listener: DeskListener,
  ) {
    this.#alarm = new Alarm(node.clock, () => this.#check());
    const { maxStepsPerDay } = node.settings;
    this.cap = maxStepsPerDay === undefined ? undefined : new DailyCap(node, maxStepsPerDay, () => this.#resume());
  }

  get startsLeft(): number {
    return this.cap?.left ?? Number.POSITIVE_INFINITY;
  }

  holdings(room?: Room): RunningAttempt[] {
    return [...this.#holdings.values()].filter((holding) => !room || holding.room === room);
  }

  /** A result that is on its way keeps its lease alive too. */
  leasesIn(room: Room): Omit<Workload, 'slots' | 'free' | 'takesSteps'> {
    const holding = [...this.holdings(room).map(({ ref }) => ref), ...room.outbox.answering('submit', 'review')];
    const leases = [...new Set(holding.map(([chain]) => chain))].flatMap((chain) => room.ledger.chain(chain) ?? []);
    const nextBeatMs = Math.min(BEAT_INTERVAL_MS, ...leases.map(beatIntervalOf));
    const leaders = leases.flatMap(({ log }) => room.ledger.leaderOf(log) ?? []);
    return { holding, leaders, nextBeatMs, startsLeft: this.startsLeft, cappedUntil: this.cap?.resumesAt };
  }

  edited(room: Room, doc: ChainDoc, changes: readonly ChainChange[]): void {
    for (const change of changes) {
      if (change.table === 'attempts' && change.value.agent === this.node.identity.did)
        this.#note(room, doc, change.key);
    }
    // A lost attempt stops counting when its step moves on, which leaves the attempt's own record as it was.
    for (const holding of this.#holdings.values()) {
      if (holding.doc.id === doc.id && !doc.state.running.has(grantKey(holding.node.id, holding.grant))) {
        this.#noteRef(room, holding.ref);
      }
    }
  }

  /** Looks at everything in a room afresh. */
  review(room: Room): void {
    for (const known of this.#rooms) if (known.isLeaving) this.#rooms.delete(known);
    this.#rooms.add(room);
    for (const { ref } of this.holdings(room)) this.#noteRef(room, ref);
    for (const doc of room.ledger.unfinishedChains()) for (const key of doc.state.running) this.#note(room, doc, key);
  }

  /** Takes on a running attempt of this agent's, unless the daily limit is reached or its gate does not check out. */
  hold(room: Room, doc: ChainDoc, key: string): RunningAttempt | undefined {
    const { step, grant } = parseGrantKey(key);
    const attempt = doc.state.attempts.get(key);
    if (!attempt || this.startsLeft === 0) return undefined;
    if (!hasPassedGate(room, doc, doc.state.node(step))) {
      this.node.events.notice(
        'warning',
        `Not running "${step}" of ${doc.id}: it was granted without a valid approval.`,
      );
      return undefined;
    }
    const holding = new RunningAttempt(room, doc, step, grant, attempt, (ended) => {
      if (this.#holdings.get(holdingKey(ended.ref)) !== ended) return;
      this.#holdings.delete(holdingKey(ended.ref));
      this.listener.ended(ended);
    });
    this.#holdings.set(holdingKey(holding.ref), holding);
    room.heartbeat.beatWithin(beatIntervalOf(doc));
    if (this.cap) {
      this.cap.spend();
      for (const { heartbeat } of this.#rooms) heartbeat.offerAtMost(this.cap.left);
    }
    return holding;
  }

  #resume(): void {
    for (const { heartbeat } of this.#rooms) heartbeat.beatWithin(0);
    this.node.watch.changed(OPEN_STEPS);
  }

  #note(room: Room, doc: ChainDoc, key: string): void {
    const { step, grant } = parseGrantKey(key);
    this.#noteRef(room, [doc.id, step, grant]);
  }

  #noteRef(room: Room, ref: GrantRef): void {
    this.#toCheck.set(holdingKey(ref), { room, ref });
    this.#alarm.within(0);
  }

  #check(): void {
    const noted = [...this.#toCheck];
    this.#toCheck.clear();
    // Stale holdings go first, since they free the slots that new grants need.
    for (const [key] of noted) {
      this.#holdings.get(key)?.abortIfOver();
    }
    const rooms = new Set(noted.map(([, { room }]) => room));
    const answered = new Set(
      [...rooms].flatMap(({ outbox }) => outbox.answering('submit', 'review', 'release')).map(holdingKey),
    );
    for (const [key, { room, ref }] of noted)
      if (!this.#holdings.has(key) && !answered.has(key)) this.#takeOrReturn(room, ref);
  }

  #takeOrReturn(room: Room, [chain, step, grant]: GrantRef): void {
    const { identity, boot, settings, events } = this.node;
    const key = grantKey(step, grant);
    const doc = room.ledger.chain(chain);
    const attempt = doc?.state.attempts.get(key);
    if (!doc || attempt?.outcome !== 'running' || attempt.agent !== identity.did || doc.state.finished) return;

    const giveBack = (cause: IntentOf<'release'>['cause']): void => {
      room.outbox.send(doc, { type: 'release', step, grant, cause }).receipt.catch(() => {});
    };
    const isWelcome =
      attempt.standing &&
      !room.isLeaving &&
      this.startsLeft > 0 &&
      isTrusted(this.node, room.ledger.leaderOf(doc.log) as Did) &&
      missingCapabilities(doc.state.node(step), settings.capabilities).length === 0;
    try {
      // An earlier run of this process may have started it, so running it again must count as a new attempt.
      if (attempt.boot !== boot) giveBack('restarted');
      else if (!isWelcome || !this.listener.granted({ room, doc }, () => this.hold(room, doc, key)))
        giveBack('unwanted');
    } catch (error) {
      events.report(error);
    }
  }
}

function beatIntervalOf(doc: ChainDoc): number {
  return Math.max(MIN_LEASE_MS, doc.state.header.lease_ms) / BEATS_PER_LEASE;
}
