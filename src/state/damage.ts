import { SocietyError } from '../errors.js';

/** The store holds something other than what was written to it. `fault` completes "The store is damaged: …". */
export class DamagedStore extends SocietyError {
  constructor(
    readonly fault: string,
    remedy = 'The node rebuilds it if it can, and its log says how that went.',
    options?: ErrorOptions,
  ) {
    super('storage_failed', `The store is damaged: ${fault}. ${remedy}`, options);
  }
}

/** A damaged key can hold any character. */
export const recordNamed = (key: string): string => `the record ${JSON.stringify(key.slice(0, 200))}`;

/** Both ends are included, and one that is missing is open. */
export interface KeyRange {
  readonly from?: string;
  readonly to?: string;
}

export const EVERY_KEY: KeyRange = {};

/** Whether any key that starts with `prefix` is in the range. */
export function overlaps({ from = '', to }: KeyRange, prefix: string): boolean {
  return (from <= prefix || from.startsWith(prefix)) && (to === undefined || to >= prefix);
}
