/**
 * Tracks which client holds each step that was claimed by hand. The node does not tell clients apart, but those that
 * share a daemon must not be given each other's steps, and a client's steps must be released when it goes.
 */
import { SocietyError } from '../errors.js';
import type { Engine } from '../operations/engine.js';
import { parseInput } from '../operations/parse.js';
import type { HeldStep, ListedStep, Receipt } from '../operations/shapes.js';
import { type InputOf, OPERATIONS, type OperationName } from '../operations/table.js';
import { LIMITS } from '../protocol/limits.js';
import { nextEvent } from './next-event.js';

/**
 * A session, known by the signal that aborts when it ends, with the reason `lost` if its client crashed. All callers with
 * no session are one holder, `undefined`.
 */
export type Holder = AbortSignal | undefined;

type Answer = 'submitStep' | 'reviewStep' | 'releaseStep';

interface Claim {
  readonly step_id: string;
  readonly chain_id: string;
  readonly holder: Holder;
  /** The number of answers in flight. Meanwhile the node does not list the step, but does again if it refuses them. */
  answers: number;
}

const answerSchema = OPERATIONS.releaseStep.input.loose();

export class Holders {
  /** Keyed by step ID, since the node never holds two steps with the same one. */
  readonly #claims = new Map<string, Claim>();
  #callsClaiming = 0;
  #mayHaveUnassigned = false;

  constructor(private readonly engine: Engine) {}

  /** Runs an operation on behalf of `holder`. `signal` aborts when the caller has gone. */
  call(holder: Holder, name: OperationName, input: unknown, signal: AbortSignal): Promise<object> {
    switch (name) {
      case 'getPendingSteps':
        return this.#take(holder, parseInput(OPERATIONS[name].input, input), signal);
      case 'claimStep':
        return this.#claim(holder, parseInput(OPERATIONS[name].input, input), signal);
      case 'submitStep':
      case 'reviewStep':
      case 'releaseStep':
        return this.#answer(holder, name, input, signal);
      default:
        return this.engine.call(name, input, { signal });
    }
  }

  async releaseAllOf(session: AbortSignal): Promise<void> {
    const held = [...this.#claims.values()].filter(({ holder, answers }) => holder === session && answers === 0);
    await Promise.all(held.map((claim) => this.#drop(claim)));
  }

  async #take(holder: Holder, { max, waitMs }: InputOf<'getPendingSteps'>, signal: AbortSignal): Promise<HeldStep[]> {
    const deadline = performance.now() + waitMs;
    const timeLeft = (): number => Math.max(0, deadline - performance.now());
    const isOthers = (step: ListedStep): boolean => step.held && this.#isAnothers(holder, step.step_id);
    do {
      const isShared = [...this.#claims.values()].some((claim) => claim.holder !== holder);
      const listed = isShared ? await this.#listAndForgetEnded() : [];
      const ofOthers = listed.filter(isOthers).length;
      // The node's call returns at once if it holds any step. So if all of those are other clients', wait here instead.
      if (ofOthers > 0 && ofOthers === listed.length) await nextEvent(this.engine, timeLeft(), signal);
      else {
        const asked = { max: Math.min(max + ofOthers, LIMITS.concurrency), waitMs: timeLeft() };
        const steps = await this.#claiming(async () =>
          this.#assign(holder, await this.engine.call('getPendingSteps', asked, { signal }), max, signal),
        );
        if (steps.length > 0) return steps;
        if (ofOthers > 0) await nextEvent(this.engine, timeLeft(), signal);
      }
    } while (timeLeft() > 0 && !signal.aborted);
    return [];
  }

  async #claim(holder: Holder, input: InputOf<'claimStep'>, signal: AbortSignal): Promise<HeldStep> {
    if (this.#isAnothers(holder, input.step_id)) await this.#listAndForgetEnded();
    const [step] = await this.#claiming(async () =>
      this.#assign(holder, [await this.engine.call('claimStep', input, { signal })], 1, signal),
    );
    if (!step) throw new SocietyError('step_taken', `Another client of this node holds "${input.step_id}".`);
    return step;
  }

  /** A caller with no session may answer any step, so that the operator can always release one. */
  async #answer(holder: Holder, name: Answer, input: unknown, signal?: AbortSignal): Promise<Receipt> {
    const { step_id } = parseInput(answerSchema, input);
    if (holder && this.#isAnothers(holder, step_id)) {
      await this.#listAndForgetEnded();
      if (this.#isAnothers(holder, step_id)) {
        throw new SocietyError('not_holder', `Another client of this node holds "${step_id}". Take a step first.`);
      }
    }
    const claim = this.#claims.get(step_id);
    if (!claim) return this.engine.call(name, input, { signal });
    claim.answers++;
    try {
      const receipt = await this.engine.call(name, input, { signal });
      this.#forget(claim);
      return receipt;
    } finally {
      if (--claim.answers === 0 && claim.holder?.aborted) void this.#drop(claim);
    }
  }

  /** Assigns unassigned steps to the holder until it has `max`, and returns all of its own among `steps`. */
  #assign(holder: Holder, steps: HeldStep[], max: number, signal: AbortSignal): HeldStep[] {
    const claimOf = ({ step_id, chain_id }: HeldStep): Claim | undefined => {
      const claim = this.#claims.get(step_id);
      return claim?.chain_id === chain_id ? claim : undefined;
    };
    const own = steps.filter((step) => claimOf(step) && claimOf(step)?.holder === holder);
    const free = steps.filter((step) => !claimOf(step));
    const given = signal.aborted ? [] : free.slice(0, Math.max(0, max - own.length));
    for (const { step_id, chain_id } of given) this.#claims.set(step_id, { step_id, chain_id, holder, answers: 0 });
    this.#mayHaveUnassigned ||= given.length < free.length;
    return [...own, ...given];
  }

  /** Runs a claim, then releases any step that the node claimed but no client got, as when the caller has hung up. */
  async #claiming(task: () => Promise<HeldStep[]>): Promise<HeldStep[]> {
    this.#callsClaiming++;
    try {
      return await task();
    } catch (error) {
      this.#mayHaveUnassigned = true;
      throw error;
    } finally {
      // If this fails the node is closing, which releases everything.
      if (--this.#callsClaiming === 0 && this.#mayHaveUnassigned) this.#releaseUnassigned().catch(() => {});
    }
  }

  async #releaseUnassigned(): Promise<void> {
    const listed = await this.#listAndForgetEnded();
    if (this.#callsClaiming > 0) return;
    this.#mayHaveUnassigned = false;
    const unassigned = listed.filter(({ held, step_id }) => held && !this.#claims.has(step_id));
    await Promise.all(
      unassigned.map(({ step_id, chain_id }) => this.engine.call('releaseStep', { step_id, chain_id })),
    );
  }

  /** Also forgets steps that ended without an answer from their holder, by a timeout or a cancelled chain. */
  async #listAndForgetEnded(): Promise<ListedStep[]> {
    const known = [...this.#claims.values()].filter(({ answers }) => answers === 0);
    const listed = await this.engine.call('listSteps', {});
    const chains = new Map(listed.filter(({ held }) => held).map(({ step_id, chain_id }) => [step_id, chain_id]));
    for (const claim of known) if (chains.get(claim.step_id) !== claim.chain_id) this.#forget(claim);
    return listed;
  }

  #isAnothers(holder: Holder, step_id: string): boolean {
    const claim = this.#claims.get(step_id);
    return claim !== undefined && claim.holder !== holder;
  }

  #forget(claim: Claim): boolean {
    return this.#claims.get(claim.step_id) === claim && this.#claims.delete(claim.step_id);
  }

  async #drop(claim: Claim): Promise<void> {
    const { step_id, chain_id, holder } = claim;
    const lost = holder?.reason === 'lost';
    // A refusal means that the attempt is over already.
    if (this.#forget(claim)) await this.engine.call('releaseStep', { step_id, chain_id, lost }).catch(() => {});
  }
}
