/** What a chain's steps have written since it was last asked. Nothing is read ahead, so a slow caller costs no memory. */
import { SocietyError } from '../../errors.js';
import type { Engine } from '../../operations/engine.js';
import type { StepOutput } from '../../operations/output.js';
import type { Chain, Step } from '../../operations/shapes.js';

export const isRunning = ({ history }: Step): boolean => history.at(-1)?.outcome === 'running';

export class OutputTail {
  readonly #cursors = new Map<string, string>();
  /** How many attempts of each step have been read to their end. */
  readonly #finished = new Map<string, number>();

  constructor(
    private readonly engine: Engine,
    private readonly signal: AbortSignal,
  ) {}

  /** Leaves out the steps that are not running now, unless they run again. */
  skipFinished({ steps }: Chain): void {
    for (const step of steps) if (!isRunning(step)) this.#finished.set(step.step_id, step.history.length);
  }

  /** Leaves out all that has been written so far. */
  async skipAll(chain: Chain): Promise<void> {
    this.skipFinished({ ...chain, steps: chain.steps.filter(({ status }) => status === 'completed') });
    for await (const _ of this.read(chain));
  }

  async *read({ chain_id, steps }: Chain): AsyncGenerator<StepOutput & { step: string }> {
    for (const step of steps) {
      const { step_id, history } = step;
      if (history.length === (this.#finished.get(step_id) ?? 0)) continue;
      for (let hasMore = true; hasMore; ) {
        const page = await this.#pageOf(chain_id, step_id);
        if (!page) break;
        this.#cursors.set(step_id, page.cursor);
        for (const piece of page.output) yield { ...piece, step: step_id };
        // One page at a time of a running step, or one that never stops writing would hold up all else.
        hasMore = page.state === 'more' && !isRunning(step);
      }
      if (!isRunning(step)) this.#finished.set(step_id, history.length);
    }
  }

  /** Output that is out of reach is no reason to keep the task's status from its caller. */
  async #pageOf(chain_id: string, step_id: string) {
    const input = { chain_id, step_id, cursor: this.#cursors.get(step_id) };
    return this.engine.call('readStepOutput', input, { signal: this.signal }).catch((error: unknown) => {
      if (!(error instanceof SocietyError) || this.signal.aborted) throw error;
    });
  }
}
