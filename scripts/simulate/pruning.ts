/** Pruning. Until the end no leader or creator prunes, because a failed chain could then never be retried. */
import type { Host } from '../../test/sim/world.js';
import { FAILS_ONCE } from './agents.js';
import type { Operator } from './operator.js';
import { type Run, readers, runningHosts, type Work } from './run.js';
import { startChain } from './workload.js';

async function prune({ recorder, checker, pruning }: Run, host: Host): Promise<void> {
  recorder.trace(`${host.name} prunes`);
  checker.logs.allowPruning(host);
  pruning.add(host);
  const { removed, compacted } = await host.client.prune({ olderThanMs: 0 }).finally(() => pruning.delete(host));
  recorder.count('logs compacted', compacted.length);
  recorder.trace(`${host.name} has pruned ${removed.length} logs, and compacted ${compacted.length}`);
}

/** Starts a chain that fails, and has a follower prune it. Its operator will retry it while the faults happen. */
export async function retryPrunedChain(run: Run): Promise<Work> {
  const { world, random } = run;
  const steps = [
    { step_id: FAILS_ONCE, description: 'Fail at the first attempt', max_retries: 0 },
    { step_id: 'after', description: 'Go on', depends_on: [FAILS_ONCE] },
  ];
  const work = await world.run(startChain(run, { steps, on_max_retries: 'abort' }));
  const follower = random.pick(readers(run).filter((host) => host !== work.creator));
  await world.until(() => run.checker.logs.isStoredOn(follower, work.id));
  await world.run(follower.client.waitForChain(work.id));
  await world.run(prune(run, follower));
  return work;
}

export function pruneOnFollower(run: Run, operators: readonly Operator[]): void {
  const { random, recorder, checker } = run;
  const followers = runningHosts(run).filter((host) =>
    operators.every(
      ({ work, successors }) =>
        host !== work.creator && !successors.has(host) && checker.logs.headOn(host, work.id)?.leader !== host.did,
    ),
  );
  if (followers.length > 0) prune(run, random.pick(followers)).catch(recorder.unlessRefused);
}

export async function pruneEverywhere(run: Run): Promise<void> {
  await Promise.all(run.world.hosts.map((host) => prune(run, host)));
}
