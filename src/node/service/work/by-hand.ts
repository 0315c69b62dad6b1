/** Steps that a caller takes and answers itself, one call at a time. They are apart from those of `work` handlers. */

import pLimit from 'p-limit';
import QuickLRU from 'quick-lru';
import { messageOf, SocietyError } from '../../../errors.js';
import { type Did, shortDid } from '../../../identity/did.js';
import type { HeldStep, ListedStep, Receipt } from '../../../operations/shapes.js';
import type { Intent, Usage } from '../../../protocol/intents.js';
import { LIMITS } from '../../../protocol/limits.js';
import { isWithin, type Offer } from '../../../rules/chain/at-rest.js';
import type { StepNode } from '../../../rules/chain/graph.js';
import type { ChainDoc } from '../../../state/doc.js';
import { Groups } from '../../../state/groups.js';
import type { Room } from '../../room.js';
import type { Host } from '../../room-loop.js';
import { randomShare } from '../../shared/random.js';
import { TOPICS, type WaitOptions } from '../../shared/watch.js';
import type { StepChoice } from '../../worker/attempt-tracker.js';
import { AttemptHandle } from './attempt-handle.js';
import { stopOnBug } from './bugs.js';
import { readHeldStep } from './held-step.js';
import { catchUp, openSteps, type Place, placesFor } from './open-steps.js';
import type { Workers } from './workers.js';

/** Only the leader's clock knows when a backoff is over, so a refused claim is simply made again. */
const CLAIM_AGAIN_MS = 200;
/** A claim waits up to this long for each rival agent, so that most rivals see the step taken and send no claim. */
const STAGGER_MS = 5;
const PASS_OVER_MS = 30_000;

export class ByHand {
  /** By step ID, of which this agent never holds two. */
  readonly #held = new Map<string, AttemptHandle>();
  /** Claims are made one round at a time, or two calls could overshoot together. */
  readonly #inOrder = pLimit(1);
  /** The latest attempt to be aborted, under its step's ID alone and with its chain's. */
  readonly #aborted = new QuickLRU<string, AttemptHandle>({ maxSize: 2 * LIMITS.concurrency });
  /** Step IDs by chain. A parked chain has new nodes each time that it is loaded. */
  readonly #passedOver = new Groups<string, string>();

  constructor(
    private readonly host: Host,
    private readonly rooms: { readonly all: readonly Room[] },
    private readonly workers: Workers,
  ) {}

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
    const listed = [...this.#held.values()].map(({ doc, node }) => entry(doc, node, true));
    const now = this.host.clock.now();
    for (const place of this.#places(now))
      for (const node of this.#openIn(place, now)) listed.push(entry(place.doc, node, false));
    return listed;
  }

  async take(max: number, waitMs: number, signal?: AbortSignal): Promise<HeldStep[]> {
    const { clock, slots } = this.host;
    const deadline = clock.monotonic() + waitMs;
    this.#showInterest();
    slots.waitingCalls++;
    try {
      let wasRefused = await this.#claimUpTo(max);
      if (this.#held.size === 0) await catchUp(clock, this.rooms.all);
      while (this.#held.size === 0) {
        wasRefused = await this.#claimUpTo(max);
        const timeoutMs = deadline - clock.monotonic();
        if (this.#held.size > 0 || timeoutMs <= 0) break;
        await this.#untilWorthClaiming(wasRefused, { timeoutMs, signal });
      }
    } finally {
      slots.waitingCalls--;
      slots.askedByHand();
    }
    const views = [...this.#held.values()].map((handle) =>
      this.#viewOf(handle).catch((error) => this.#passOver(handle, error)),
    );
    return (await Promise.all(views)).flat();
  }

  /** What on this node, and not in the leader's rules, stands in the way of a claim. */
  objectionToClaim({ room, doc }: Place, step: string): SocietyError | undefined {
    const leader = room.ledger.leaderOf(doc.log) as Did;
    if (!room.self.trusts(leader)) {
      return new SocietyError(
        'not_eligible',
        `This node does not trust the chain's leader, ${shortDid(leader)}. Add ${leader} to trust.`,
      );
    }
    const held = this.#held.get(step);
    if (!held || held.doc.id === doc.id) return undefined;
    return new SocietyError(
      'ambiguous_step',
      `This agent holds a step "${step}" of ${held.doc.id}. Finish or release that first.`,
    );
  }

  async claim(place: Place, step: string): Promise<HeldStep> {
    const handle = await this.#inOrder(async () => {
      const objection = this.objectionToClaim(place, step);
      if (objection) throw objection;
      this.#showInterest();
      return this.#held.get(step) ?? this.#claim(place, { step });
    });
    return this.#viewOf(handle);
  }

  held(step: string, chain: string | undefined): AttemptHandle | undefined {
    const handle = this.#held.get(step);
    return chain === undefined || handle?.doc.id === chain ? handle : undefined;
  }

  /** For an answer that comes after its attempt was aborted. What it used still counts. */
  async answeredLate(step: string, chain: string | undefined, usage: Usage): Promise<void> {
    await this.#aborted.get(`${chain} ${step}`)?.reportUsage(usage);
  }

  /** The step stays held if the answer is refused for something that the caller can put right. */
  async answer(handle: AttemptHandle, intent: Intent): Promise<Receipt> {
    this.host.slots.askedByHand();
    this.#letGo(handle);
    try {
      const receipt = await handle.send(intent);
      handle.attempt.isEnded = true;
      return receipt;
    } catch (error) {
      const isOver = handle.attempt.signal.aborted || (error instanceof SocietyError && error.code === 'not_holder');
      if (isOver) handle.attempt.isEnded = true;
      else if (this.#held.has(handle.node.id)) await handle.release('it was released');
      else this.#held.set(handle.node.id, handle);
      throw error;
    }
  }

  /** So that a step whose inputs are out of reach does not stand in the way of the others. */
  #passOver({ doc, node }: AttemptHandle, error: unknown): [] {
    this.host.events.notice('warning', `Passing over "${node.id}" for now. ${messageOf(error)}`);
    this.#passedOver.add(doc.id, node.id);
    this.host.clock.after(PASS_OVER_MS, () => {
      this.#passedOver.delete(doc.id, node.id);
      this.host.watch.changed(TOPICS.openSteps);
    });
    return [];
  }

  #showInterest(): void {
    if (!this.host.slots.takesStepsByHand) this.workers.announce();
    this.host.slots.askedByHand();
  }

  /** With no `now`, the leader judges the backoffs that end soonest. If it refuses those, it would refuse the rest. */
  #places(now?: number): Iterable<Place> {
    const { self, clock, slots } = this.host;
    const soonest = new Map<Did, number>();
    const offer = ({ steps, backoff, demand: { leader } }: Offer): boolean => {
      if (steps.every((step) => this.#held.has(step))) return false;
      if (!backoff || !isWithin(backoff, clock.now())) return true;
      const isSoonest = now === undefined && backoff.until < (soonest.get(leader) ?? Number.POSITIVE_INFINITY);
      if (isSoonest) soonest.set(leader, backoff.until);
      return isSoonest;
    };
    return slots.startsLeft === 0
      ? []
      : placesFor(self, this.rooms.all, { capabilities: self.settings.capabilities, offer });
  }

  #hasOpenStep(): boolean {
    for (const place of this.#places()) if (!this.#openIn(place).next().done) return true;
    return false;
  }

  /** With no `now`, backoffs are left for the leader to judge. */
  *#openIn(place: Place, now = Number.POSITIVE_INFINITY): Generator<StepNode> {
    if (this.host.slots.startsLeft === 0) return;
    for (const node of openSteps(this.host.self, place, now))
      if (!this.#held.has(node.id) && !this.#passedOver.get(place.doc.id).has(node.id)) yield node;
  }

  async #untilWorthClaiming(
    wasRefused: boolean,
    { timeoutMs, signal }: Required<Pick<WaitOptions, 'timeoutMs'>> & WaitOptions,
  ): Promise<void> {
    const { watch, entropy } = this.host;
    if (wasRefused) await watch.next(TOPICS.openSteps, { timeoutMs: Math.min(timeoutMs, CLAIM_AGAIN_MS), signal });
    else {
      const isWorthIt = (): boolean => this.#held.size > 0 || this.#hasOpenStep();
      await watch.until(TOPICS.openSteps, () => isWorthIt() || undefined, { timeoutMs, signal });
    }
    const rivals = this.rooms.all.flatMap(({ presence }) =>
      [...presence.members()].filter(({ takesSteps, slots }) => takesSteps && slots === 0),
    );
    await watch.pause(randomShare(entropy) * STAGGER_MS * Math.max(0, rivals.length - 1), signal);
  }

  /** Returns whether any claim was refused. */
  #claimUpTo(max: number): Promise<boolean> {
    return this.#inOrder(async () => {
      let wasRefused = false;
      for (const place of this.#places()) {
        if (this.#held.size >= max || this.host.slots.startsLeft === 0) break;
        const heldElsewhere = [...this.#held.keys()].filter((step) => !this.held(step, place.doc.id));
        const { graph } = place.doc.state;
        const except = [...heldElsewhere.filter((step) => graph.has(step)), ...this.#passedOver.get(place.doc.id)];
        const claims: Promise<AttemptHandle>[] = [];
        for (const _ of this.#openIn(place)) {
          if (this.#held.size + claims.length >= max || claims.length >= this.host.slots.startsLeft) break;
          claims.push(this.#claim(place, { except }));
        }
        wasRefused = (await Promise.allSettled(claims)).some(({ status }) => status === 'rejected') || wasRefused;
      }
      return wasRefused;
    });
  }

  async #claim({ room, doc }: Place, choice: StepChoice): Promise<AttemptHandle> {
    const { slots, secrets, watch } = this.host;
    const refusal = slots.refusal;
    if (refusal) throw refusal;
    const attempt = await room.submit('claim', doc, choice);
    const { node, signal } = attempt;
    const handle = new AttemptHandle(room, attempt, secrets);
    const onAbort = (): void => {
      this.#letGo(handle);
      for (const chain of [undefined, doc.id]) this.#aborted.set(`${chain} ${node.id}`, handle);
    };
    this.#held.set(node.id, handle);
    if (signal.aborted) onAbort();
    else signal.addEventListener('abort', onAbort);
    this.workers.checkCap();
    watch.changed(TOPICS.openSteps);
    return handle;
  }

  #letGo(handle: AttemptHandle): void {
    if (this.#held.get(handle.node.id) === handle) this.#held.delete(handle.node.id);
  }

  async #viewOf(handle: AttemptHandle): Promise<HeldStep> {
    try {
      const view = readHeldStep(this.host, handle);
      return await view.catch(stopOnBug(this.host, handle.attempt.signal));
    } catch (error) {
      await handle.release('its inputs could not be fetched');
      throw error;
    }
  }
}
