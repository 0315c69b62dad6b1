/** Fickle agents and random faults, for seeded runs of the real node. */
import { SocietyError } from '../../src/errors.js';
import type { WorkHandler } from '../../src/operations/engine.js';
import type { Chain } from '../../src/operations/shapes.js';
import type { Host, World } from '../sim/world.js';

const LEASE_MS = 3_000;

/** An operator may be too late, or find the node closed. Anything but a named refusal is a bug. */
export function unlessRefused(error: unknown): void {
  if (!(error instanceof SocietyError) || error.code === 'internal') throw error;
}

function fickleAgent(world: World, host: Host): WorkHandler {
  const random = world.random.fork(`agent ${host.name} ${world.elapsedMs}`);
  return async (step, { signal, requestApproval }) => {
    await host.delay(random.between([0, random.chance(0.2) ? 2 * LEASE_MS : 300]), signal);
    if (random.chance(0.1)) await requestApproval('send');
    if (random.chance(0.1)) throw new Error('It broke.');
    if (step.kind !== 'review') {
      const memo = random.chance(0.1) ? 'Long. '.repeat(1000) : `Done by ${host.name}`;
      return { memo, frontier: [`After ${step.step_id}`], cost: 0.1, tokens: 100 };
    }
    if (random.chance(0.7)) return { decision: 'approve' };
    const subjects = step.subjects && random.chance(0.5) ? [random.pick(step.subjects)] : undefined;
    return { decision: random.pick(['reject', 'request_revision'] as const), feedback: 'Not yet.', subjects };
  };
}

function employ(world: World, host: Host): void {
  host.client.work(fickleAgent(world, host), { concurrency: world.random.between([1, 2]) });
}

export async function strike(world: World): Promise<void> {
  const { random, hosts } = world;
  const victim = random.pick(hosts);
  const fault = random.pick(['crash', 'stop', 'freeze', 'partition', 'heal', 'heal', 'none', 'none'] as const);
  if (fault === 'heal') world.heal();
  if (fault === 'partition')
    world.partition(
      [victim],
      hosts.filter((host) => host !== victim),
      { oneWay: random.chance(0.3) },
    );
  if (fault === 'freeze') {
    victim.freeze();
    await world.advance(random.between([100, 2 * LEASE_MS]));
    victim.thaw();
  }
  if (fault === 'crash' || fault === 'stop') {
    await victim[fault]();
    await world.advance(random.between([0, 2 * LEASE_MS]));
    employ(world, await victim.restart());
  }
}

/** An agent cannot review what it wrote, so a tangled plan can run out of reviewers. Newcomers settle that. */
export async function hire(world: World): Promise<Host> {
  const host = await world.start(`agent${world.hosts.length}`, { capabilities: ['code'], leaseMs: LEASE_MS });
  employ(world, host);
  return host;
}

export const lacksReviewer = ({ steps }: Chain): boolean =>
  steps.some(({ kind, waiting }) => kind === 'review' && waiting?.reason === 'no_eligible_agent');

/** Why a step waits depends on who is looking. */
export const recorded = (chain: Chain) => ({ ...chain, steps: chain.steps.map(({ waiting, ...step }) => step) });
