import type { CallOptions, Engine } from './engine.js';
import type { StepOutput } from './output.js';

const WAIT_MS = 30_000;

export type FollowOptions = CallOptions & { chain_id?: string };

/** A page is asked for only once the one before has been taken, so nothing piles up behind a slow reader. */
export async function* followStep(
  engine: Pick<Engine, 'call'>,
  step_id: string,
  { signal, ...where }: FollowOptions = {},
): AsyncGenerator<StepOutput, void> {
  // The first call does not wait, so that the chain is settled before another gets a step of the same ID.
  let next: object = where;
  while (!signal?.aborted) {
    const page = await engine.call('readStepOutput', { ...next, step_id }, { signal }).catch((error: unknown) => {
      if (!signal?.aborted) throw error;
    });
    for (const piece of page?.output ?? []) if (!signal?.aborted) yield piece;
    if (!page || page.state === 'ended') return;
    next = { chain_id: page.chain_id, cursor: page.cursor, waitMs: WAIT_MS };
  }
}
