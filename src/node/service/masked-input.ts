import type { OperationName } from '../../operations/table.js';
import type { Secrets } from '../../secrets/secrets.js';

/** An answer to a step is masked where a handler's answer is, in `AttemptHandle`. */
const ANSWERS: readonly OperationName[] = ['submitStep', 'reviewStep'];

/** An operation's input as it may be signed, be it a plan, a card or a reason. A room may be named by its invite. */
export function maskedInput(secrets: Secrets, operation: OperationName, input: object): object {
  if (ANSWERS.includes(operation)) return input;
  return Object.fromEntries(
    Object.entries(input).map(([name, value]) => [name, /^(room|invite)$/.test(name) ? value : secrets.maskAll(value)]),
  );
}
