import { SocietyError } from '../../src/errors.js';

/** An operator may be too late, or find the node closed. Anything but a named refusal is a bug. */
export function unlessRefused(error: unknown): void {
  if (!(error instanceof SocietyError) || error.code === 'internal') throw error;
}
