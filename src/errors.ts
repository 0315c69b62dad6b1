import { inspect } from 'node:util';

export const ERROR_CODES = [
  'invalid_input',
  'invalid_plan',
  'invalid_state',
  'not_found',
  'ambiguous_step',
  'ambiguous_room',
  'step_taken',
  'not_ready',
  'not_eligible',
  'not_holder',
  'not_authorized',
  'denied',
  'too_large',
  'home_locked',
  'damaged_key',
  'unsupported_format',
  'upgrade_needed',
  'address_in_use',
  'storage_failed',
  'no_daemon',
  'leader_offline',
  'unavailable',
  'timeout',
  'aborted',
  'closed',
  'internal',
] as const;

export type ErrorCode = (typeof ERROR_CODES)[number];

/** Programs branch on `code`, which is stable. The message names the cause and the remedy for people. */
export class SocietyError extends Error {
  override readonly name = 'SocietyError';

  constructor(
    readonly code: ErrorCode,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

/** Anything can be thrown, even a value that cannot be made a string. */
export function messageOf(thrown: unknown): string {
  const message = thrown instanceof Error ? thrown.message : thrown;
  return typeof message === 'string' ? message : inspect(message);
}
