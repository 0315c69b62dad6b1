import { SocietyError } from '../../errors.js';
import type { PlanStep } from '../chain/plan.js';

export type Path = readonly (string | number)[];

/** `path` leads to the field at fault in the plan as it was written, so that a file's reader can name the line. */
export class PlanFault extends SocietyError {
  constructor(
    message: string,
    readonly path: Path,
  ) {
    super('invalid_plan', message);
  }
}

/** One list of steps: a plan's own, or a group's. */
export class Level {
  readonly #positions = new Map<string, number>();

  /** `prefix` starts the ID of each of its steps in a chain, with the longest number that an item or round can have. */
  constructor(
    steps: readonly PlanStep[],
    readonly path: Path,
    readonly prefix: string,
  ) {
    for (const [at, { step_id }] of steps.entries()) this.#positions.set(step_id, at);
  }

  pathOf({ step_id }: PlanStep): Path {
    return [...this.path, this.#positions.get(step_id) ?? 0];
  }

  fault(step: PlanStep, field: string, message: string): PlanFault {
    const id = this.prefix.replace(/\[\d+\]/g, '') + step.step_id;
    return new PlanFault(`step "${id}": ${message}`, [...this.pathOf(step), ...field.split('.')]);
  }
}
