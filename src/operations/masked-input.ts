import { isDeepStrictEqual } from 'node:util';
import { compiled } from '../protocol/codec.js';
import type { Secrets } from '../secrets/secrets.js';
import { parseInput } from './parse.js';
import { OPERATIONS, type OperationName } from './table.js';

/** An answer to a step is masked where a handler's answer is, in `AttemptHandle`. */
const ANSWERS: readonly OperationName[] = ['submitStep', 'reviewStep'];

/** A room may be named by its invite, which is left as it is. */
function masked(secrets: Secrets, input: object): object {
  return Object.fromEntries(
    Object.entries(input).map(([name, value]) => [name, /^(room|invite)$/.test(name) ? value : secrets.maskAll(value)]),
  );
}

/** An operation's input, checked and as it may be signed, be it a plan, a card or a reason. */
export function maskedInput(secrets: Secrets, operation: OperationName, input: unknown): object {
  const schema = compiled(OPERATIONS[operation].input);
  const parsed = parseInput(schema, input);
  if (ANSWERS.includes(operation) || isDeepStrictEqual(masked(secrets, parsed), parsed)) return parsed;
  // The mask is longer than a short secret, and may take a text past its limit.
  return parseInput(schema, masked(secrets, input as object));
}
