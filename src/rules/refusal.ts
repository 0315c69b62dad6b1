import type { ErrorCode } from '../errors.js';
import type { Refusal } from '../protocol/act.js';

/** Thrown inside the rules to abandon a draft. It never leaves them: callers get a `Decision`. */
export class Refused implements Refusal {
  constructor(
    readonly code: ErrorCode,
    readonly message: string,
  ) {}
}

/** A refusal usually changes nothing. One that does is recorded in the commit beside its act. */
export interface Decision<Change> {
  readonly changes: Change[];
  readonly refusal?: Refusal;
}

export function orRefusal<Change>(rule: () => Decision<Change>): Decision<Change> {
  try {
    return rule();
  } catch (thrown) {
    if (!(thrown instanceof Refused)) throw thrown;
    return { changes: [], refusal: { code: thrown.code, message: thrown.message } };
  }
}
