/** Plans and missions from files. Each is checked whole, so that a fault has its line and comes before any daemon starts. */
import { z } from 'zod';
import { type ErrorCode, SocietyError } from '../errors.js';
import { parseInput } from '../operations/parse.js';
import { chainStepsSchema } from '../rules/chain/chain-step.js';
import { PlanFault } from '../rules/flow/plan-fault.js';
import { paramsSchema } from '../values/params.js';
import type { Fields } from './data.js';
import { DataFile } from './data-file.js';
import { checkWhole, type Plan, parsePlan, type WithSteps } from './plan.js';
import { readSavedText } from './read-text.js';
import { UsedFiles } from './used-files.js';

function faultOf(plan: WithSteps): SocietyError | undefined {
  try {
    checkWhole(plan);
  } catch (error) {
    if (error instanceof SocietyError) return error;
    throw error;
  }
  return undefined;
}

/** `parse` checks each field alone, and must not check the steps against one another: the files they use are unread. */
export async function readFileWithSteps<Read extends WithSteps>(
  path: string,
  code: ErrorCode,
  parse: (data: unknown) => Read,
): Promise<Read> {
  const file = await DataFile.parse(path, { text: await readSavedText(path) }, code);
  const written = file.check(parse);
  const used = new UsedFiles(written as Fields, file);
  const steps = written.steps && (await used.resolve(written.steps, path === '-' ? undefined : path));
  const read = steps ? { ...written, steps } : written;
  const fault = faultOf(read);
  if (fault) throw (fault instanceof PlanFault && used.blame(fault, steps ?? [])) || file.blame(fault);
  return read;
}

/** Reads a plan in YAML or JSON, with the files that it uses, into what `summon` takes. */
export function readPlanFile(path: string): Promise<Plan> {
  return readFileWithSteps(path, 'invalid_plan', parsePlan);
}

const givenSchema = z.object({ steps: chainStepsSchema, params: paramsSchema.optional() });

/** A call's input with the files of its steps read. A fault outside those files is left for the node, which knows more. */
export async function withUsedFiles(input: Fields): Promise<Fields> {
  const { params, steps: written } = parseInput(givenSchema, input);
  const used = new UsedFiles(input);
  const steps = await used.resolve(written);
  const fault = faultOf({ steps, params });
  const blamed = fault instanceof PlanFault && used.blame(fault, steps);
  if (blamed) throw blamed;
  return { ...input, steps };
}
