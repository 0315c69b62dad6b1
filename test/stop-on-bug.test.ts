/** Throws from each call that a node makes to its ports while one step is granted and completed. */
import { expect, test } from 'vitest';
import type { WorkHandler } from '../src/index.js';
import { INJECTED } from './sim/injection.js';
import type { Host } from './sim/world.js';
import { agreeable, lab, task } from './support/sim.js';

/** Long enough for a node that has stopped to show that it signs and writes nothing more. */
const WATCH_MS = 2_500;

/** Its step's input, its request and its result are all too long for a commit, so each is read or stored as a blob. */
const askingFirst: WorkHandler = async ({ step_id }, { requestApproval }) => {
  if (step_id === 't') await requestApproval('send', 'Details. '.repeat(500));
  return `${step_id} is done. `.repeat(500);
};

interface Case {
  readonly role: string;
  readonly hasDeputies?: boolean;
  readonly handler?: WorkHandler;
}

/** Returns the method that threw, or nothing if the step was completed in fewer than `calls` calls. */
async function failAfter(calls: number, { role, hasDeputies, handler = agreeable }: Case): Promise<string | undefined> {
  const { world, run, summon, ended } = await lab(
    { leader: { leaseMs: 1_000 }, worker: {}, ...(hasDeputies ? { deputy: {} } : {}) },
    { keys: 'stop-on-bug' },
  );
  const [leader, worker] = world.hosts as [Host, Host];
  const victim = world.hosts.find(({ name }) => name === role) as Host;
  leader.client.on('approval', async () => {
    for (const { id } of await leader.client.listApprovals()) leader.client.approve(id).catch(() => {});
  });
  const steps = handler === agreeable ? [task('t')] : [task('input'), task('t', ['input'])];
  const id = await summon(steps, { deputies: hasDeputies ? world.hosts.slice(1).map(({ did }) => did) : [] });
  await run(worker.client.getChain(id));

  const completed = new Set<Host>();
  for (const host of world.hosts)
    host.client.on('step', ({ step_id, status }) => step_id === 't' && status === 'completed' && completed.add(host));
  worker.client.work(handler);
  const injection = victim.injectException(calls);
  await world.until(() => injection.thrownIn || completed.size === world.hosts.length);
  if (!injection.thrownIn) return undefined;

  const where = `call ${calls}, ${injection.thrownIn}`;
  await world.advance(WATCH_MS);
  expect(injection.faults, where).toEqual([]);
  await expect(run(victim.client.getStatus()), where).rejects.toThrow(INJECTED);

  await victim.restart();
  if (victim === worker) worker.client.work(handler);
  for (const host of new Set([leader, victim])) {
    expect((await ended(id, host)).status, where).toBe('completed');
    expect((await run(host.client.getStatus())).problems, where).toEqual([]);
  }
  return injection.thrownIn;
}

test.each<[string, Case]>([
  ['a leader', { role: 'leader' }],
  ['a worker', { role: 'worker' }],
  ['a worker that asks for approval', { role: 'worker', handler: askingFirst }],
  ['a leader with deputies', { role: 'leader', hasDeputies: true }],
  ['a deputy', { role: 'deputy', hasDeputies: true }],
])(
  'an exception at any call stops %s, and the step completes after a restart',
  async (_, scenario) => {
    const ports = new Set<string>();
    for (let calls = 0; ; calls++) {
      const method = await failAfter(calls, scenario);
      if (!method) break;
      ports.add(method.split('.')[0] as string);
    }
    expect([...ports].sort()).toEqual(['clock', 'disk', 'entropy', 'network']);
  },
  180_000,
);
