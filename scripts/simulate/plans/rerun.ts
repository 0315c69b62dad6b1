/** Runs an ended chain again, from a drawn step or with other arguments. */
import { faultPhase } from '../fault-phase.js';
import type { Hostile } from '../hostile.js';
import { Operator } from '../operator.js';
import { recoveryPhase } from '../recovery-phase.js';
import type { Run, Work } from '../run.js';
import { drawArgs } from './draw.js';

/** Returns the new chain, once that has ended too. */
export async function rerun(run: Run, { id, creator, voters }: Work, hostile: Hostile | undefined): Promise<Work> {
  const { scenario, world, random, recorder, checker } = run;
  const { client, did } = creator;
  const { steps } = await world.run(client.getChain(id));
  const options = {
    from: random.chance(0.6) ? random.pick(steps).step_id : undefined,
    args: random.chance(0.5) ? drawArgs(random) : undefined,
    deputies: voters.slice(1).map((host) => host.did),
  };
  const { chain_id } = await world.run(
    client.rerunChain(id, options).catch((error: Error) => {
      if (!error.message.startsWith('args: every result would be kept')) throw error;
      return client.rerunChain(id, { ...options, args: undefined });
    }),
  );
  checker.acknowledged.record({ call: 'summon', id: chain_id, by: did });
  recorder.count('reruns');
  recorder.trace(`${creator.name} reruns ${id} as ${chain_id}`);
  const work = { id: chain_id, isMission: false, creator, voters };
  const operators = [new Operator(run, work)];
  run.isRecovering = false;
  if (!scenario.first) await faultPhase(run, operators, hostile);
  await recoveryPhase(run, operators);
  return work;
}
