/** Steps that a caller takes and answers itself, one call at a time. They are apart from those of `work` handlers. */

import pLimit from 'p-limit';
import QuickLRU from 'quick-lru';
import { messageOf, SocietyError } from '../../../errors.js';
import { type Did, shortDid } from '../../../identity/did.js';
import type { HeldStep, ListedStep, Receipt } from '../../../operations/shapes.js';
import type { Intent, Usage } from '../../../protocol/intents.js';
import { LIMITS } from '../../../protocol/limits.js';
import type { StepNode } from '../../../rules/chain/graph.js';
import type { ChainDoc } from '../../../state/doc.js';
import { type Context, isTrusted, randomShare } from '../../context.js';
import type { Room } from '../../room-loop.js';
import type { Patience } from '../../shared/watch.js';
import type { RunningAttempt } from '../../worker/attempt.js';
import type { AttemptTracker } from '../../worker/attempt-tracker.js';
import { countOnDisk } from '../../worker/daily-cap.js';
import { heldStepView } from '../views/held-step.js';
import { openSteps, type Place, unfinishedIn } from './open-steps.js';

/** The topic on which to hear that a step may have become claimable. */
export const OPEN_STEPS = 'open steps';

/** How long after asking for steps an agent is still counted on for reviews and revisions. */
const INTEREST_MS = 5 * 60_000;
/** Only the leader's clock knows when a backoff is over, so a refused claim is simply made again. */
const CLAIM_AGAIN_MS = 200;
/** Agents that wait for the same step spread their claims over this long for each of them, and the later ones see it go. */
const STAGGER_MS = 5;
const PASS_OVER_MS = 30_000;

export class ByHand {
  /** By step ID, of which this agent never holds two. */
  readonly #held = new Map<string, RunningAttempt>();
  /** Claims are made one round at a time, or two calls could overshoot together. */
  readonly #inOrder = pLimit(1);
  /** The latest attempt to be aborted, under its step's ID alone and with its chain's. */
  readonly #aborted = new QuickLRU<string, Pick<RunningAttempt, 'room' | 'ref'>>({ maxSize: 2 * LIMITS.concurrency });
  readonly #passedOver = new Set<StepNode>();
  #waiting = 0;
  #lastAskedAt = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly node: Context,
    private readonly attempts: AttemptTracker,
    private readonly rooms: () => readonly Room[],
  ) {}

  get takesSteps(): boolean {
    return this.#held.size + this.#waiting > 0 || this.node.clock.monotonic() - this.#lastAskedAt < INTEREST_MS;
  }

  ended(holding: RunningAttempt): void {
    if (this.#held.get(holding.node.id) === holding) this.#held.delete(holding.node.id);
  }

  list(): ListedStep[] {
    const entry = ({ id, state }: ChainDoc, { spec }: StepNode, held: boolean): ListedStep => {
      return {
        chain_id: id,
        step_id: spec.step_id,
        kind: spec.kind,
        goal: state.header.goal,
        description: spec.description,
        held,
      };
    };
    const open = this.#places().flatMap((place) =>
      [...this.#openIn(place, this.node.clock.now())].map((node) => entry(place.doc, node, false)),
    );
    return [...[...this.#held.values()].map(({ doc, node }) => entry(doc, node, true)), ...open];
  }

  async take(max: number, waitMs: number, signal?: AbortSignal): Promise<HeldStep[]> {
    const { clock } = this.node;
    const deadline = clock.monotonic() + waitMs;
    this.#showInterest();
    this.#waiting++;
    try {
      let wasRefused = await this.#claimUpTo(max);
      if (this.#held.size === 0) await Promise.all(this.rooms().map(({ sync }) => sync.catchUp()));
      while (this.#held.size === 0) {
        wasRefused = await this.#claimUpTo(max);
        const timeoutMs = deadline - clock.monotonic();
        if (this.#held.size > 0 || timeoutMs <= 0) break;
        await this.#untilWorthClaiming(wasRefused, { timeoutMs, signal });
      }
    } finally {
      this.#waiting--;
      this.#lastAskedAt = clock.monotonic();
    }
    const views = [...this.#held.values()].map((holding) =>
      this.#viewOf(holding).catch((error) => this.#passOver(holding, error)),
    );
    return (await Promise.all(views)).flat();
  }

  async claim(place: Place, step: string): Promise<HeldStep> {
    const leader = place.room.ledger.leaderOf(place.doc.log) as Did;
    if (!isTrusted(this.node, leader)) {
      throw new SocietyError(
        'not_eligible',
        `This node does not trust the chain's leader, ${shortDid(leader)}. Add ${leader} to trust.`,
      );
    }
    this.#showInterest();
    const holding = await this.#inOrder(async () => {
      const held = this.#held.get(step);
      if (!held || held.doc.id === place.doc.id) return held ?? this.#claim(place, { step });
      throw new SocietyError(
        'ambiguous_step',
        `This agent holds a step "${step}" of ${held.doc.id}. Finish or release that first.`,
      );
    });
    return this.#viewOf(holding);
  }

  holding(step: string, chain: string | undefined): RunningAttempt | undefined {
    const holding = this.#held.get(step);
    return chain === undefined || holding?.doc.id === chain ? holding : undefined;
  }

  /** For an answer that comes after its attempt was aborted. What it used still counts. */
  async answeredLate(step: string, chain: string | undefined, usage: Usage): Promise<void> {
    const attempt = this.#aborted.get(`${chain} ${step}`);
    await attempt?.room.outbox.reportUsage(attempt.ref, usage);
  }

  /** The step stays held if the answer is refused for something that the caller can put right. */
  async answer(holding: RunningAttempt, intent: Intent): Promise<Receipt> {
    this.#lastAskedAt = this.node.clock.monotonic();
    this.ended(holding);
    try {
      const receipt = await holding.send(intent);
      holding.end();
      return receipt;
    } catch (error) {
      const isOver = holding.signal.aborted || (error instanceof SocietyError && error.code === 'not_holder');
      if (isOver) holding.end();
      else if (this.#held.has(holding.node.id)) await holding.release('it was released');
      else this.#held.set(holding.node.id, holding);
      throw error;
    }
  }

  /** So that a step whose inputs are out of reach does not stand in the way of the others. */
  #passOver({ node }: RunningAttempt, error: unknown): [] {
    this.node.events.notice('warning', `Passing over "${node.id}" for now. ${messageOf(error)}`);
    this.#passedOver.add(node);
    this.node.clock.after(PASS_OVER_MS, () => {
      this.#passedOver.delete(node);
      this.node.watch.changed(OPEN_STEPS);
    });
    return [];
  }

  #showInterest(): void {
    const wasKnown = this.takesSteps;
    this.#lastAskedAt = this.node.clock.monotonic();
    if (!wasKnown) for (const room of this.rooms()) room.heartbeat.beat();
  }

  #places(): Place[] {
    return unfinishedIn(this.rooms());
  }

  /** With no `now`, backoffs are left for the leader to judge. */
  *#openIn(place: Place, now = Number.POSITIVE_INFINITY): Generator<StepNode> {
    if (this.attempts.startsLeft === 0) return;
    for (const node of openSteps(this.node, place, now))
      if (!this.#held.has(node.id) && !this.#passedOver.has(node)) yield node;
  }

  async #untilWorthClaiming(
    wasRefused: boolean,
    { timeoutMs, signal }: Required<Pick<Patience, 'timeoutMs'>> & Patience,
  ): Promise<void> {
    const { watch, entropy } = this.node;
    if (wasRefused) await watch.next(OPEN_STEPS, { timeoutMs: Math.min(timeoutMs, CLAIM_AGAIN_MS), signal });
    else {
      const isWorthIt = (): boolean =>
        this.#held.size > 0 || this.#places().some((place) => !this.#openIn(place).next().done);
      await watch.until(OPEN_STEPS, () => isWorthIt() || undefined, { timeoutMs, signal });
    }
    const rivals = this.rooms().flatMap(({ presence }) =>
      [...presence.members()].filter(({ takesSteps, slots }) => takesSteps && slots === 0),
    );
    await watch.pause(randomShare(entropy) * STAGGER_MS * Math.max(0, rivals.length - 1), signal);
  }

  /** Returns whether any claim was refused. */
  #claimUpTo(max: number): Promise<boolean> {
    return this.#inOrder(async () => {
      let wasRefused = false;
      for (const place of this.#places()) {
        const heldElsewhere = [...this.#held.keys()].filter((step) => !this.holding(step, place.doc.id));
        const { graph } = place.doc.state;
        const passedOver = [...this.#passedOver].filter((node) => graph.get(node.id) === node).map(({ id }) => id);
        const except = [...heldElsewhere.filter((step) => graph.has(step)), ...passedOver];
        const claims: Promise<RunningAttempt>[] = [];
        for (const _ of this.#openIn(place)) {
          if (this.#held.size + claims.length >= max || claims.length >= this.attempts.startsLeft) break;
          claims.push(this.#claim(place, { except }));
        }
        wasRefused = (await Promise.allSettled(claims)).some(({ status }) => status === 'rejected') || wasRefused;
      }
      return wasRefused;
    });
  }

  async #claim({ room, doc }: Place, choice: { step: string } | { except: string[] }): Promise<RunningAttempt> {
    const { settings, boot } = this.node;
    this.attempts.cap?.requireRoom();
    const { id, receipt } = room.outbox.send(doc, {
      type: 'claim',
      capabilities: settings.capabilities,
      boot,
      standing: false,
      ...choice,
    });
    await receipt;
    const current = room.ledger.chain(doc.id) ?? doc;
    const key = [...current.state.running].findLast((running) => current.state.attempts.get(running)?.claim === id);
    const holding = key === undefined ? undefined : this.attempts.hold(room, current, key);
    if (!holding) {
      // A worker may have used the day's last start meanwhile. The attempts hands the grant back.
      this.attempts.cap?.requireRoom();
      throw new SocietyError('step_taken', 'The step was granted, and was gone again before this agent heard of it.');
    }
    this.#held.set(holding.node.id, holding);
    holding.signal.addEventListener('abort', () => {
      for (const chain of [undefined, doc.id])
        this.#aborted.set(`${chain} ${holding.node.id}`, { room, ref: holding.ref });
    });
    this.node.watch.changed(OPEN_STEPS);
    return holding;
  }

  async #viewOf(holding: RunningAttempt): Promise<HeldStep> {
    await countOnDisk(this.node);
    try {
      return await heldStepView(this.node, holding.room, holding.doc, holding.node);
    } catch (error) {
      await holding.release('its inputs could not be fetched');
      throw error;
    }
  }
}
