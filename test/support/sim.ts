import { expect } from 'vitest';
import type { Chain, PlanStepInput, WorkHandler } from '../../src/index.js';
import { type Host, type HostSettings, World } from '../sim/world.js';

export const task = (step_id: string, depends_on: string[] = [], more: Partial<PlanStepInput> = {}): PlanStepInput => ({
  step_id,
  description: `Do ${step_id}.`,
  depends_on,
  ...more,
});

export const review = (id: string, depends_on: string[], more = {}) =>
  task(id, depends_on, { kind: 'review', ...more });

/** Completes every task and approves every review. */
export const agreeable: WorkHandler = (step) =>
  step.kind === 'review' ? { decision: 'approve' } : `did ${step.step_id}`;

export const stepOf = (chain: Chain, id: string) =>
  chain.steps.find(({ step_id }) => step_id === id) as Chain['steps'][number];

export const statuses = (chain: Chain) =>
  Object.fromEntries(chain.steps.map(({ step_id, status }) => [step_id, status]));

export const outcomes = (chain: Chain, id: string) => stepOf(chain, id).history.map(({ outcome }) => outcome);

/** A room of hosts that have all met, with calls that drive virtual time. */
export async function lab(
  settings: Record<string, HostSettings>,
  options: ConstructorParameters<typeof World>[0] = {},
) {
  const world = new World(options);
  const hosts: Record<string, Host> = {};
  for (const [name, own] of Object.entries(settings)) hosts[name] = await world.start(name, own);
  for (const host of world.hosts) await world.run(host.client.waitForPeers(world.hosts.length - 1));
  const first = world.hosts[0] as Host;

  const get = (id: string, host = first) => world.run(host.client.getChain(id));
  return {
    ...hosts,
    world,
    run: world.run,
    get,
    async summon(steps: PlanStepInput[], more = {}, host = first) {
      return (await world.run(host.client.summon({ goal: 'A test', steps, ...more }))).chain_id;
    },
    /** The ended chain, once its history has been verified. */
    async ended(id: string, host = first) {
      const chain = await world.run(host.client.waitForChain(id));
      expect(await world.run(host.client.verify(id))).toEqual({ ok: true, problems: [] });
      return chain;
    },
    async when(id: string, holds: (chain: Chain) => unknown, host = first) {
      for (let waitedMs = 0; ; waitedMs += 10) {
        const chain = await get(id, host);
        if (holds(chain)) return chain;
        if (waitedMs > 120_000) throw new Error(`It never came to pass: ${JSON.stringify(chain.steps, undefined, 1)}`);
        await world.advance(10);
      }
    },
  };
}
