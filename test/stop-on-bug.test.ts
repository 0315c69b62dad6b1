/** Throws from each call that a node makes to its ports while one step is granted and completed. */
import { expect, test } from 'vitest';
import { INJECTED } from './sim/injection.js';
import type { Host } from './sim/world.js';
import { agreeable, lab, task } from './support/sim.js';

/** Long enough for a node that has stopped to show that it signs and writes nothing more. */
const WATCH_MS = 1_500;

/** Returns the method that threw, or nothing if the step was completed in fewer than `calls` calls. */
async function failAfter(calls: number, role: string, hasDeputies: boolean): Promise<string | undefined> {
  const { world, run, summon, ended } = await lab(
    { leader: { leaseMs: 1_000 }, worker: {}, ...(hasDeputies ? { deputy: {} } : {}) },
    { keys: 'stop-on-bug' },
  );
  const [leader, worker] = world.hosts as [Host, Host];
  const victim = world.hosts.find(({ name }) => name === role) as Host;
  const id = await summon([task('t')], { deputies: hasDeputies ? world.hosts.slice(1).map(({ did }) => did) : [] });
  await run(worker.client.getChain(id));

  const completed = new Set<Host>();
  for (const host of world.hosts) host.client.on('step', ({ status }) => status === 'completed' && completed.add(host));
  worker.client.work(agreeable);
  const injection = victim.injectException(calls);
  await world.until(() => injection.thrownIn || completed.size === world.hosts.length);
  if (!injection.thrownIn) return undefined;

  const where = `call ${calls}, ${injection.thrownIn}`;
  await world.advance(WATCH_MS);
  expect(injection.faults, where).toEqual([]);
  await expect(run(victim.client.getStatus()), where).rejects.toThrow(INJECTED);

  await victim.restart();
  if (victim === worker) worker.client.work(agreeable);
  for (const host of new Set([leader, victim])) {
    expect((await ended(id, host)).status, where).toBe('completed');
    expect((await run(host.client.getStatus())).problems, where).toEqual([]);
  }
  return injection.thrownIn;
}

test.each([
  ['leader', 'without'],
  ['worker', 'without'],
  ['leader', 'with'],
  ['deputy', 'with'],
])(
  'an exception at any call stops the %s of a chain %s deputies, and the step completes after a restart',
  async (role, deputies) => {
    const ports = new Set<string>();
    for (let calls = 0; ; calls++) {
      const method = await failAfter(calls, role, deputies === 'with');
      if (!method) break;
      ports.add(method.split('.')[0] as string);
    }
    expect([...ports].sort()).toEqual(['clock', 'disk', 'entropy', 'network']);
  },
  180_000,
);
