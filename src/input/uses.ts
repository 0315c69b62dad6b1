/** Finds whether a call names plan files, without loading what reads them. */
import type { OperationName } from '../operations/table.js';
import { type Fields, MAX_DEPTH } from './data.js';
import { isFileName } from './file-name.js';

/** A result's steps are left out: an agent wrote them, and must not make its worker open a file. */
const TAKE_PLANS: readonly string[] = ['summon', 'createMission', 'updateMission'];

function usesFiles(steps: unknown, depth = 0): boolean {
  if (!Array.isArray(steps) || depth > MAX_DEPTH) return false;
  return steps.some((step: Fields | null) => isFileName(step?.uses) || usesFiles(step?.steps, depth + 1));
}

/** The input with its plan files read by this process, or nothing if it names none. */
export function readUsedFiles(name: OperationName, input: Fields): Promise<Fields> | undefined {
  if (!TAKE_PLANS.includes(name) || !usesFiles(input.steps)) return undefined;
  return import('./plan-file.js').then(({ withUsedFiles }) => withUsedFiles(input));
}
