import { statSync } from 'node:fs';
import { SocietyError } from '../../errors.js';
import type { Plan } from './plan-file.js';

/** One word with a plan's extension is a file even if it is missing, so that a misspelt path is never taken for a goal. */
export function namesFile(argument: string): boolean {
  if (argument === '-' || /^(\S+|\.{0,2}\/.*)\.(jsonc?|ya?ml)$/i.test(argument)) return true;
  try {
    return !statSync(argument).isDirectory();
  } catch {
    return false;
  }
}

export async function planFrom(source: { file: string } | { goal: string }, template?: string): Promise<Plan> {
  if ('goal' in source) return { goal: source.goal, template };
  if (template !== undefined) {
    throw new SocietyError('invalid_input', '--template goes with a goal. A plan file says what its steps are.');
  }
  const { readPlanFile } = await import('./plan-file.js');
  return readPlanFile(source.file);
}

export function sourceOf(goal: string | undefined, file: string | undefined): { goal: string } | { file: string } {
  if (goal === undefined && file !== undefined) return { file };
  if (goal === undefined || file !== undefined) {
    throw new SocietyError('invalid_input', 'Give either a goal or --file FILE.');
  }
  if (/^\S+\.(jsonc?|ya?ml)$/i.test(goal)) {
    throw new SocietyError('invalid_input', `"${goal}" looks like a file, not a goal. Use --file ${goal}`);
  }
  return { goal };
}
