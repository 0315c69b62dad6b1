import { SocietyError } from '../errors.js';

/** The store holds something other than what was written to it. `fault` completes "The store is damaged: …". */
export class DamagedStore extends SocietyError {
  constructor(
    readonly fault: string,
    remedy = 'Run "society-node doctor --scan" for the remedy.',
    options?: ErrorOptions,
  ) {
    super('storage_failed', `The store is damaged: ${fault}. ${remedy}`, options);
  }
}

/** A damaged key can hold any character. */
export const recordNamed = (key: string): string => `the record ${JSON.stringify(key.slice(0, 200))}`;
