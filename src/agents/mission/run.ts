/** One `run()`: plan, follow a chain, and plan again if the policy says so, until the mission ends or stalls. */
import { messageOf, SocietyError } from '../../errors.js';
import type { Planner } from '../../node/ports/planner.js';
import { runInRoom, runLocally } from './chains.js';
import { type Ending, ignoring, type Run } from './follower.js';
import { plan, replan } from './planning.js';
import { isFinished, markIdle } from './state.js';

const MAX_REPLANS = 3;
const REASONS_SHOWN = 5;

export const abortedRun = (cause: unknown): SocietyError =>
  new SocietyError('aborted', 'The run was aborted. Run the mission again to go on.', { cause });

/** Resolves to why the planning failed, if it did. */
async function tryPlanning({ state, signal, audit }: Run, makePlan: () => Promise<void>): Promise<string | undefined> {
  state.status = 'planning';
  const fault = await makePlan().then(() => undefined, messageOf);
  signal.throwIfAborted();
  await audit.runHooks();
  return fault;
}

async function cancel({ client, audit }: Run, chainId: string | undefined): Promise<void> {
  if (!client || chainId === undefined) return;
  const warn = (error: unknown) => audit.record('warning', `${chainId} could not be cancelled: ${messageOf(error)}`);
  await client.cancelChain(chainId, 'Its mission stopped it.').catch(ignoring('invalid_state')).catch(warn);
}

async function reachEnding(run: Run, planner: Planner | undefined): Promise<Ending> {
  const { state, client, signal } = run;
  const unplanned = state.steps.length === 0 ? await tryPlanning(run, () => plan(run, planner)) : undefined;
  if (unplanned !== undefined) return { status: 'failed', reason: `It could not be planned: ${unplanned}` };
  for (let replans = 0; !state.steps.every(isFinished); replans++) {
    signal.throwIfAborted();
    state.status = 'running';
    const ending = await (client ? runInRoom(run, client) : runLocally(run));
    const { chain_id } = state;
    if (!planner || !ending.stalls?.some(({ wantsReplan }) => wantsReplan)) return ending;
    const fault =
      replans === MAX_REPLANS
        ? `it has been replanned ${MAX_REPLANS} times in this run`
        : await tryPlanning(run, () => replan(run, planner).then(() => cancel(run, chain_id)));
    if (fault === undefined) continue;
    for (const stall of ending.stalls) stall.reason += ` (not replanned: ${fault})`;
    return ending;
  }
  return { status: 'succeeded' };
}

/** The hooks of the ending are left for the caller to run, once the mission is free to be run again. */
export async function runMission(run: Run, planner: Planner | undefined): Promise<void> {
  const { state, audit, signal } = run;
  try {
    Object.assign(state, { status: state.steps.length === 0 ? 'planning' : 'running', reason: undefined });
    audit.record('mission_start');
    await audit.runHooks();
    signal.throwIfAborted();
    const { status, reason, stalls = [] } = await reachEnding(run, planner);
    if (status === 'failed') await cancel(run, state.chain_id);
    const reasons = stalls.slice(0, REASONS_SHOWN).map((stall) => stall.reason);
    if (stalls.length > REASONS_SHOWN) reasons.push(`and ${stalls.length - REASONS_SHOWN} more`);
    markIdle(Object.assign(state, { status, reason: status === 'stalled' ? reasons.join('; ') : reason }));
    for (const stall of stalls) audit.record('mission_stall', stall.reason, stall.step);
    if (status !== 'stalled') audit.record('mission_done', reason === undefined ? status : `failed: ${reason}`);
  } catch (cause) {
    // After any other error the room's chain stays open, so that its work is not lost.
    if (signal.aborted) await cancel(run, state.chain_id);
    const error = signal.aborted ? abortedRun(cause) : cause;
    markIdle(Object.assign(state, { status: 'stalled', reason: messageOf(error) }));
    audit.record('mission_interrupted', state.reason);
    throw error;
  }
}
