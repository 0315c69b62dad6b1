/** Cycles that are asked for. They go before any that the cadence calls for, so each has its number from the start. */
import type { IntentOf } from '../../protocol/intents.js';
import type { Proposal } from '../chain/decide.js';
import { Refused } from '../refusal.js';
import type { Texts } from '../tables.js';
import { bindArguments } from './arguments.js';
import type { MissionChange } from './records.js';
import type { MissionState } from './state.js';

export const MAX_WAITING_RUNS = 100;

export function keepRun(
  mission: MissionState,
  { id, by, intent: { key, args } }: Proposal<IntentOf<'run'>>,
  texts: Texts,
): MissionChange[] {
  const waiting = mission.waitingRuns.length;
  const cycle = mission.course.cycle + waiting + 1;
  const { max_cycles = cycle } = mission.header;
  if (cycle > max_cycles)
    throw new Refused('invalid_state', `${mission.id} has no cycle left of its ${max_cycles}. Raise its maxCycles.`);
  if (waiting >= MAX_WAITING_RUNS)
    throw new Refused('unavailable', `${mission.id} has ${waiting} runs waiting. Try again when one has started.`);
  const bound = bindArguments(mission.header, args, texts);
  if ('fault' in bound) throw new Refused('invalid_input', bound.fault);
  return [{ table: 'runs', key: String(cycle), value: { act: id, by, key, args } }];
}
