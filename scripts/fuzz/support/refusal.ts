import { SocietyError } from '../../../src/errors.js';

/** What `read` gives, or its refusal. Anything else that it throws is a crash, and is thrown on. */
export function readOrRefusal<Value>(read: () => Value): Value | SocietyError {
  try {
    return read();
  } catch (error) {
    if (error instanceof SocietyError) return error;
    throw error;
  }
}
