import { SocietyError } from '../../errors.js';

/** What a mission's executors share. */
export type Session = Record<string, unknown>;

export function isPlainObject(value: unknown): value is Session {
  return typeof value === 'object' && value !== null && [Object.prototype, null].includes(Object.getPrototypeOf(value));
}

/** JSON turns a Map into `{}` and NaN into null without a word, and a resumed mission would go on with those. */
export function requireJson(value: unknown, path = 'session', within: readonly unknown[] = []): void {
  if (value === null || typeof value === 'string' || typeof value === 'boolean' || Number.isFinite(value)) return;
  const isList = Array.isArray(value);
  if (within.includes(value) || !(isList || isPlainObject(value))) {
    const remedy = 'Keep only text, finite numbers, booleans, null, lists and plain objects there, with no cycles.';
    throw new SocietyError('invalid_input', `${path}: it is not JSON data, so it cannot be copied. ${remedy}`);
  }
  const parents = [...within, value];
  for (const [key, item] of isList ? value.entries() : Object.entries(value)) {
    if (isList || item !== undefined) requireJson(item, `${path}.${key}`, parents);
  }
}
