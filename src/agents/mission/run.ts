/** One `run()`: plan, follow a chain, and plan again if the policy says so, until the mission ends or stalls. */
import { messageOf, SocietyError } from '../../errors.js';
import type { Planner } from '../../node/ports/planner.js';
import type { Run } from './context.js';
import { type Ending, Follower } from './follower.js';
import { openLocalVenue } from './local-venue.js';
import { planMission, replanMission } from './planning.js';
import { openRoomVenue } from './room-venue.js';
import { bringToRest, isFinished } from './state.js';

const MAX_REPLANS = 3;
const REASONS_SHOWN = 5;

/** Resolves to why it failed, if it did. */
async function whilePlanning({ state, signal, journal }: Run, plan: () => Promise<void>): Promise<string | undefined> {
  state.status = 'planning';
  const fault = await plan().then(() => undefined, messageOf);
  signal.throwIfAborted();
  await journal.runHooks();
  return fault;
}

/** `replan` resolves to the ending that stands, or to nothing if there is a new plan to follow. */
async function followChain(run: Run, replan: (ending: Ending) => Promise<Ending | undefined>) {
  const { state, setup, signal } = run;
  signal.throwIfAborted();
  state.status = 'running';
  if (state.steps.every(isFinished)) return { status: 'succeeded' } as const;
  const venue = setup.client ? openRoomVenue(run, setup.client) : await openLocalVenue(run);
  // After an error the room's work is not thrown away, unless the caller asked for it to stop.
  let mayGoOn: boolean | undefined;
  try {
    const ending = await replan(await new Follower(run, venue).follow());
    mayGoOn = ending !== undefined && ending.status !== 'failed';
    return ending;
  } finally {
    await venue.leave(mayGoOn ?? !signal.aborted);
  }
}

async function reachEnding(run: Run, planner: Planner | undefined): Promise<Ending> {
  if (run.state.steps.length === 0) {
    const fault = await whilePlanning(run, () => planMission(run, planner));
    if (fault !== undefined) return { status: 'failed', reason: `It could not be planned: ${fault}` };
  }
  let replans = 0;
  const replan = async (ending: Ending): Promise<Ending | undefined> => {
    if (ending.status !== 'stalled' || !planner || !ending.halts.some(({ action }) => action === 'replan'))
      return ending;
    const fault =
      ++replans > MAX_REPLANS
        ? `it has been replanned ${MAX_REPLANS} times in this run`
        : await whilePlanning(run, () => replanMission(run, planner));
    if (fault === undefined) return undefined;
    const halts = ending.halts.map((halt) => ({ ...halt, reason: `${halt.reason} (not replanned: ${fault})` }));
    return { status: 'stalled', halts };
  };
  for (;;) {
    const ending = await followChain(run, replan);
    if (ending) return ending;
  }
}

function conclude({ state, journal }: Run, ending: Ending): void {
  state.status = ending.status;
  bringToRest(state);
  if (ending.status === 'stalled') {
    const reasons = ending.halts.map(({ reason }) => reason);
    const more = reasons.length > REASONS_SHOWN ? [`and ${reasons.length - REASONS_SHOWN} more`] : [];
    state.reason = [...reasons.slice(0, REASONS_SHOWN), ...more].join('; ');
    for (const { step, reason } of ending.halts) journal.ofStall(step, reason);
  } else {
    state.reason = ending.status === 'failed' ? ending.reason : undefined;
    journal.ofMission('mission_done', state.reason === undefined ? ending.status : `failed: ${state.reason}`);
  }
}

/** The hooks of its ending are left in the journal, for the caller to run once the mission is free again. */
export async function runMission(run: Run, planner: Planner | undefined): Promise<void> {
  const { state, journal, signal } = run;
  try {
    state.status = state.steps.length === 0 ? 'planning' : 'running';
    state.reason = undefined;
    journal.ofMission('mission_start');
    await journal.runHooks();
    signal.throwIfAborted();
    conclude(run, await reachEnding(run, planner));
  } catch (cause) {
    const error = signal.aborted ? abortedRun(cause) : cause;
    state.status = 'stalled';
    state.reason = messageOf(error);
    bringToRest(state);
    journal.note('mission_interrupted', state.reason);
    throw error;
  }
}

export function abortedRun(cause: unknown): SocietyError {
  return new SocietyError('aborted', 'The run was aborted. Run the mission again to go on.', { cause });
}
