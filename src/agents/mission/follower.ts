/** Follows one chain of a mission, applying the stall policy, until it has ended or nothing in it can move. */
import { SocietyError } from '../../errors.js';
import { systemClock } from '../../node/adapters/clock.js';
import type { Cancel } from '../../node/ports/index.js';
import type { Chain, EventOf, Step } from '../../operations/shapes.js';
import { hasEnded, isDone, isStuck } from '../../rules/chain/records.js';
import type { Run } from './context.js';
import { Gatekeeper } from './gatekeeper.js';
import { glance, readChain } from './sightings.js';
import { StallResponder } from './stall-policy.js';
import { byId, isFinished, type TrackedStep } from './state.js';
import { reportRetry, type Sighting, trackEndings, trackStart } from './tracker.js';
import type { Venue } from './venue.js';

/** No event says that a step's reason for waiting has changed, or that the client has closed. */
const LOOK_EVERY_MS = 2_000;

/** A step that holds the mission up. */
export interface Halt {
  readonly step: TrackedStep;
  readonly action: 'escalate' | 'replan';
  readonly reason: string;
}

export type Ending =
  { status: 'succeeded' } | { status: 'failed'; reason: string } | { status: 'stalled'; halts: Halt[] };

export class Follower {
  readonly #steps: Map<string, TrackedStep>;
  readonly #responder: StallResponder;
  readonly #gatekeeper: Gatekeeper;
  readonly #over = new AbortController();
  readonly #cancels: Cancel[] = [];
  /** The stuck steps that the policy has seen, and after which attempt. */
  readonly #answered = new Map<string, { attempts: number; halt?: Halt }>();
  readonly #news: EventOf<'step'>[] = [];
  readonly #awaitingNews: (() => void)[] = [];
  readonly #dueRetries: string[] = [];
  #chainId = '';
  #mustRead = true;
  #isHeldUp = false;
  #wake = (): void => {};

  constructor(
    private readonly run: Run,
    private readonly venue: Venue,
  ) {
    this.#steps = byId(run.state.steps);
    this.#responder = new StallResponder(run.setup.stallPolicy);
    const link = { signal: this.#over.signal, lookAgain: this.#lookAgain };
    this.#gatekeeper = new Gatekeeper(run, venue.client, this.#steps, link);
  }

  async follow(): Promise<Ending> {
    const { signal } = this.run;
    this.#listen();
    try {
      this.#chainId = await this.venue.begin((spec) => this.#responder.forEngine(spec), this.#caughtUp);
      for (;;) {
        const woken = new Promise<void>((resolve) => {
          this.#wake = resolve;
        });
        const waiters = this.#awaitingNews.splice(0);
        const wasAborted = signal.aborted;
        const ending = await this.#look();
        if (ending) return ending;
        // Only after one more look, which keeps what finished just before the abort.
        if (wasAborted) throw signal.reason;
        if (!signal.aborted) for (const resolve of waiters) resolve();
        await woken;
      }
    } finally {
      this.#over.abort(new SocietyError('aborted', 'The run has ended.'));
      for (const cancel of this.#cancels) cancel();
    }
  }

  readonly #lookAgain = (): void => {
    this.#mustRead = true;
    this.#wake();
  };

  readonly #caughtUp = (): Promise<void> =>
    new Promise((resolve) => {
      this.#awaitingNews.push(resolve);
      this.#wake();
    });

  #listen(): void {
    const { client } = this.venue;
    const onOther = ({ chain_id }: { chain_id?: string }) => chain_id === this.#chainId && this.#lookAgain();
    const timer = setInterval(this.#lookAgain, LOOK_EVERY_MS);
    this.run.signal.addEventListener('abort', this.#lookAgain, { signal: this.#over.signal });
    this.#cancels.push(
      () => clearInterval(timer),
      client.on('chain', onOther),
      client.on('approval', onOther),
      client.on('step', (event) => {
        if (event.chain_id !== this.#chainId) return;
        this.#news.push(event);
        this.#wake();
      }),
    );
  }

  async #look(): Promise<Ending | undefined> {
    for (const stepId of this.#dueRetries.splice(0)) await this.#steer('retryStep', stepId);
    const news = this.#news.splice(0);
    const glances = news.flatMap((event) => glance(this.venue, event) ?? []);
    if (!this.#mustRead && !this.#isHeldUp && glances.length === news.length) return this.#track(glances);

    this.#mustRead = false;
    const chain = await readChain(this.venue.client, this.#chainId, this.#steps);
    // In the order in which things happened, which need not be the plan's.
    const seen = new Map(chain.steps.map((step) => [step.step_id, step]));
    await this.#track([...new Set([...news.flatMap(({ step_id }) => seen.get(step_id) ?? []), ...chain.steps])]);
    if (this.run.state.steps.every(isFinished)) return { status: 'succeeded' };
    if (hasEnded(chain.status)) return { status: 'failed', reason: `Its chain was ${chain.status}: ${chain.reason}` };
    return this.run.signal.aborted ? undefined : this.#respond(chain);
  }

  async #track(sightings: readonly Sighting[]): Promise<undefined> {
    const { journal, signal } = this.run;
    for (const seen of sightings) trackEndings(journal, this.#stepOf(seen), seen);
    await journal.runHooks();
    if (signal.aborted) return;
    for (const seen of sightings) trackStart(journal, this.#stepOf(seen), seen);
    await journal.runHooks();
  }

  async #respond(chain: Chain): Promise<Ending | undefined> {
    const halts = new Map<string, Halt>();
    for (const seen of chain.steps.filter(({ status }) => isStuck(status))) {
      const isNew = this.#answered.get(seen.step_id)?.attempts !== seen.attempts;
      const ending = isNew ? await this.#applyPolicy(seen) : undefined;
      if (ending) return ending;
      const halt = this.#answered.get(seen.step_id)?.halt;
      if (halt) halts.set(seen.step_id, halt);
    }
    for (const [step_id, why] of await this.#gatekeeper.attend(chain)) {
      halts.set(step_id, { step: this.#stepOf({ step_id }), action: 'escalate', reason: `Step "${step_id}" ${why}` });
    }
    this.#isHeldUp = halts.size > 0;
    const isStill = ({ step_id, status, waiting }: Step): boolean =>
      isDone(status) || halts.has(step_id) || waiting?.reason === 'dependencies' || waiting?.reason === 'review';
    return this.#isHeldUp && chain.steps.every(isStill) ? { status: 'stalled', halts: [...halts.values()] } : undefined;
  }

  async #applyPolicy(seen: Step): Promise<Ending | undefined> {
    const { step_id, attempts } = seen;
    const step = this.#stepOf(seen);
    const response = this.#responder.respondTo(step.spec, seen);
    const { action } = response;
    const reason = `Step "${step_id}" failed on attempt ${step.progress.attempts}: ${step.progress.error}`;
    const halt = action === 'escalate' || action === 'replan' ? { step, action, reason } : undefined;
    this.#answered.set(step_id, { attempts, halt });

    if (action === 'skip') await this.#steer('skipStep', step_id);
    if (response.action === 'retry') {
      reportRetry(this.run.journal, step);
      await this.run.journal.runHooks();
      const retry = (): void => {
        this.#dueRetries.push(step_id);
        this.#lookAgain();
      };
      this.#cancels.push(systemClock.after(response.delayMs, retry));
    }
    return action === 'abort' ? { status: 'failed', reason } : undefined;
  }

  async #steer(how: 'retryStep' | 'skipStep', stepId: string): Promise<void> {
    if (this.run.signal.aborted) return;
    await this.venue.client[how](stepId, { chain_id: this.#chainId }).catch((error) => {
      // Skipping a review takes other steps with it, and in a room a person may have got there first.
      if (!(error instanceof SocietyError && error.code === 'invalid_state')) throw error;
    });
    this.#lookAgain();
  }

  #stepOf({ step_id }: { step_id: string }): TrackedStep {
    return this.#steps.get(step_id) as TrackedStep;
  }
}
