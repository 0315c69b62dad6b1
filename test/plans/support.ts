import type { Chain, HeldStep, WorkHandler } from '../../src/index.js';
import { lab } from '../support/sim.js';

export { outcomes, review, statuses, stepOf, task } from '../support/sim.js';

export const outputOf = (chain: Chain, id: string) => chain.steps.find(({ step_id }) => step_id === id)?.result?.output;

export const inputIds = (step: HeldStep) => step.inputs.map(({ step_id }) => step_id);

/** A leader and two workers, who note each step that they are given. By default they approve, and echo the item. */
export async function team(handler: WorkHandler = () => undefined, options = {}) {
  const room = await lab({ a: {}, b: {}, c: {} }, options);
  const given: HeldStep[] = [];
  for (const { client } of [room.b, room.c]) {
    client.work(
      async (step, context) => {
        given.push(step);
        const answer = await handler(step, context);
        return answer ?? (step.kind === 'review' ? { decision: 'approve' } : { memo: step.step_id, output: step.item });
      },
      { concurrency: 8 },
    );
  }
  return {
    ...room,
    given,
    ran: () => given.map(({ step_id }) => step_id),
    held: (id: string) => given.findLast(({ step_id }) => step_id === id) as HeldStep,
    finish: async (steps, more = {}) => room.ended(await room.summon(steps, more)) as Promise<Chain>,
  };
}

/** A handler that returns its `promise` holds its step until `resolve` is called. */
export function latch() {
  let resolve = () => {};
  const promise = new Promise<undefined>((done) => {
    resolve = () => done(undefined);
  });
  return { promise, resolve };
}
