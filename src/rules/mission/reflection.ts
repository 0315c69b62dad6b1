/** Between the cycles of a planned mission, its leader's planner judges the goal and plans what comes next. */

import { plus } from '../budget/meter.js';
import type { PlanStep } from '../chain/plan.js';
import { brief } from '../chain/retries.js';
import type { Texts } from '../tables.js';
import { paramsOf } from './arguments.js';
import { vetProposal, withinRequirements } from './proposal.js';
import type { Course, MissionChange } from './records.js';
import type { MissionState } from './state.js';

export interface Usage {
  readonly cost?: number;
  readonly tokens?: number;
}

export interface Reflection extends Usage {
  readonly goalMet: boolean;
  readonly reason: string;
  readonly steps?: PlanStep[];
}

function follow(
  mission: MissionState,
  { goalMet, reason, steps }: Reflection,
  texts: Texts,
): { note: string } & Partial<Course> {
  if (goalMet) {
    return {
      note: 'The planner judged the goal met.',
      ending: { status: 'completed', reason: `the goal is met: ${brief(reason)}` },
    };
  }
  const own = JSON.parse(texts.text(mission.header.plan));
  const verdict = steps && withinRequirements(vetProposal(steps, own, paramsOf(mission.header, texts)), mission);
  if (!verdict) return { note: brief(reason) };
  if ('declined' in verdict) return { note: `The planner's plan was declined: ${verdict.declined}` };
  return {
    note: `The next cycle was planned afresh: ${brief(reason)}`,
    next_plan: texts.putText(JSON.stringify(verdict.plan)),
  };
}

export function afterReflection(mission: MissionState, reflection: Reflection, texts: Texts): MissionChange[] {
  const { cost, tokens } = reflection;
  const { note, ...course } = follow(mission, reflection, texts);
  const spent = plus(mission.course.spent, { steps: 0, cost, tokens });
  return [
    { table: 'notes', key: String(mission.course.cycle), value: note },
    mission.steer({ ...course, is_reflecting: undefined, spent }),
  ];
}

/** A planner that fails must not stop the mission, which goes on with the plan that it has. */
export function failedReflection(why: string): Reflection {
  return { goalMet: false, reason: `The next cycle could not be planned, and keeps the mission's plan: ${why}` };
}
