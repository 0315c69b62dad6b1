/** What `mission update` sends: the fields that a file has, overridden by flags. */
import type { z } from 'zod';
import { SocietyError } from '../../errors.js';
import { type Fields, isFields, textOf } from '../../input/data.js';
import { readFileWithSteps } from '../../input/plan-file.js';
import { cadenceOf } from '../../input/schedule.js';
import type { MissionInfo } from '../../operations/missions.js';
import { parseInput } from '../../operations/parse.js';
import { OPERATIONS } from '../../operations/table.js';
import type { Params } from '../../values/params.js';
import { argsFrom } from '../plan/params.js';
import type { UpdateFlags } from './flags.js';
import { given, type MissionSpec, readSteps, specOf } from './spec.js';

const changesSchema = OPERATIONS.updateMission.input.omit({ id: true });

export interface Update {
  readonly changes: z.output<typeof changesSchema>;
  /** The file's fields that only a new mission takes. */
  readonly fixed: string[];
}

/** Without the defaults of a new mission, which would undo what the file does not mention. */
async function fieldsIn(file: string): Promise<Partial<MissionSpec>> {
  let written: string[] = [];
  const spec = await readFileWithSteps(file, 'invalid_input', (data) => {
    written = Object.keys(isFields(data) ? data : {}).filter((field) => textOf((data as Fields)[field]) !== undefined);
    return specOf(data);
  });
  return Object.fromEntries(Object.entries(spec).filter(([field]) => written.includes(field)));
}

function cadenceFor(
  { cadence, cron, timeZone }: UpdateFlags,
  ofFile: unknown,
  present: MissionInfo['cadence'],
): unknown {
  const timed = cadenceOf(cron === undefined ? (cadence ?? ofFile) : { cron });
  if (timeZone === undefined) return timed;
  const zoned = timed ?? present;
  if (isFields(zoned) && zoned.cron !== undefined) return { ...zoned, timeZone };
  throw new SocietyError('invalid_input', '--time-zone applies to a cron line. For the window, use "mission window".');
}

export async function missionUpdate(mission: MissionInfo, flags: UpdateFlags): Promise<Update> {
  const ofFile = flags.file === undefined ? {} : await fieldsIn(flags.file);
  const fixed = Object.keys(ofFile).filter((field) => !(field in changesSchema.shape));
  const base = Object.fromEntries(Object.entries(ofFile).filter(([field]) => !fixed.includes(field)));
  const { goal, policy, team, approver: approvers, template, maxCycles, maxSteps, maxCost, maxTokens } = flags;
  const cleared = (name: string): null | undefined => (flags.clear?.includes(name) ? null : undefined);

  const plan = flags.steps === undefined ? ofFile : await readSteps(flags.steps, mission.goal);
  // Steps come with their parameters, so those of the plan before go.
  const params = template === undefined ? (plan.params ?? (plan.steps || plan.template ? null : undefined)) : null;
  const schemas = params === undefined ? (mission.params as Params | undefined) : (params ?? undefined);
  const args = { ...(template === undefined && plan.args), ...(await argsFrom(schemas, flags.param)) };
  const budget = {
    ...ofFile.budget,
    ...given({ maxSteps: cleared('max-steps'), maxCost: cleared('max-cost'), maxTokens: cleared('max-tokens') }),
    ...given({ maxSteps, maxCost, maxTokens }),
  };
  const changes = given({
    ...base,
    ...given({ maxCycles: cleared('max-cycles'), team: cleared('team'), approvalGates: cleared('gates') }),
    ...given({ goal, policy, team, approvers, maxCycles, approvalGates: flags.gates ? flags.gate : [] }),
    ...given({ hypotheses: flags.hypothesis }),
    ...(template === undefined ? { steps: plan.steps, template: plan.template } : { steps: undefined, template }),
    workspace: flags.workspace === undefined ? (plan.workspace ?? ofFile.workspace) : { repo: flags.workspace },
    params,
    args: Object.keys(args).length > 0 ? args : undefined,
    budget: Object.keys(budget).length > 0 ? budget : undefined,
    cadence: cadenceFor(flags, ofFile.cadence, mission.cadence),
  });
  if (Object.keys(changes).length === 0)
    throw new SocietyError('invalid_input', 'Give something to change, such as --cadence 6h or --file mission.yaml.');
  const isSameName = (field: string): boolean => field === 'name' && ofFile.name === mission.name;
  return { changes: parseInput(changesSchema, changes), fixed: fixed.filter((field) => !isSameName(field)) };
}
