import { SocietyError } from '../errors.js';
import { formatBytes, VALUE_LIMITS } from '../protocol/limits.js';

/** A value as it is stored. Throws if that is over the limit. `field` names it in the error. */
export function valueText(field: string, value: unknown): string {
  const text = JSON.stringify(value);
  const bytes = Buffer.byteLength(text);
  if (bytes <= VALUE_LIMITS.bytes) return text;
  const limit = formatBytes(VALUE_LIMITS.bytes);
  throw new SocietyError('too_large', `${field}: is ${bytes} bytes of JSON, over the limit of ${limit}. Use a file.`);
}
