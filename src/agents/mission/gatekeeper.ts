/** Puts a chain's requests for approval to the mission's `approve` callback. */
import { messageOf, SocietyError } from '../../errors.js';
import type { SocietyClient } from '../../operations/client.js';
import type { Approval, Chain } from '../../operations/shapes.js';
import type { Run } from './context.js';
import { inputsOf } from './plan.js';
import type { TrackedStep } from './state.js';

export class Gatekeeper {
  readonly #asked = new Set<string>();
  /** Why a request will get no answer in this run, by its ID. */
  readonly #unanswered = new Map<string, string>();

  constructor(
    private readonly run: Run,
    private readonly client: SocietyClient,
    private readonly steps: ReadonlyMap<string, TrackedStep>,
    private readonly follower: { signal: AbortSignal; lookAgain(): void },
  ) {}

  /** Asks about what is new, without waiting for answers. Returns why each step that will get none is held up. */
  async attend(chain: Chain): Promise<Map<string, string>> {
    const waiting = new Map(
      chain.steps.flatMap((step) => (step.waiting?.reason === 'approval' ? [[step.step_id, step]] : [])),
    );
    const heldUp = new Map<string, string>();
    for (const request of waiting.size > 0 ? await this.client.listApprovals() : []) {
      const seen = request.chain_id === chain.chain_id ? waiting.get(request.step_id ?? '') : undefined;
      const step = seen && this.steps.get(seen.step_id);
      if (!seen || !step) continue;
      if (!this.#asked.has(request.id)) {
        this.#asked.add(request.id);
        // Work from an earlier run is only handed in again for its review, so its action does not happen twice.
        if (seen.attempts === 0 && step.progress.result) await this.client.approve(request.id);
        else void this.#ask(request, step);
      }
      const why = this.#unanswered.get(request.id);
      if (why) heldUp.set(seen.step_id, `needs approval for its action, ${request.action}, and ${why}`);
    }
    return heldUp;
  }

  async #ask(request: Approval, step: TrackedStep): Promise<void> {
    const { journal, setup } = this.run;
    const { id, action } = request;
    const { signal } = this.follower;
    journal.note('approval_asked', action, step);
    try {
      if (!setup.approve) {
        const otherWay = setup.client ? `, or approve ${id} through the client,` : '';
        this.#unanswered.set(id, `there is no approve callback. Give one${otherWay} and run it again`);
        return;
      }
      const inputs = inputsOf(this.steps, step.spec.step_id, request.inputs);
      const answer: unknown = await setup.approve({ ...request, inputs }, { signal });
      if (signal.aborted) return;
      if (typeof answer !== 'boolean') throw new Error('it must return true or false');
      journal.note(answer ? 'approval_given' : 'approval_denied', action, step);
      await (answer ? this.client.approve(id) : this.client.deny(id)).catch((error) => {
        if (!(error instanceof SocietyError && error.code === 'invalid_state')) throw error;
        // It was withdrawn meanwhile, and may be opened again under the same ID.
        this.#asked.delete(id);
      });
    } catch (error) {
      this.#unanswered.set(id, `the approve callback failed: ${messageOf(error)}`);
    }
    this.follower.lookAgain();
  }
}
