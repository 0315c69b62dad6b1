/** `JSON.stringify` turns `NaN` into `null` and a `Set` into `{}`, which a daemon would take for what the caller meant. */
import { SocietyError } from '../errors.js';

const KEPT_TYPES = ['String', 'Boolean', 'Null'];
/** No call takes anything this deep, so what lies below is refused anyway. */
const MAX_DEPTH = 256;

function check(value: unknown, path: (string | number)[], parents: unknown[]): void {
  const type = Object.prototype.toString.call(value).slice('[object '.length, -1);
  if (type === 'Object' || type === 'Array') {
    // A value that contains itself is refused when it is encoded.
    if (parents.length === MAX_DEPTH || parents.includes(value)) return;
    const around = [...parents, value];
    for (const [key, part] of Array.isArray(value) ? value.entries() : Object.entries(value as object))
      if (part !== undefined || type === 'Array') check(part, [...path, key], around);
    return;
  }
  const isNumeric = type === 'Number' || type === 'Date';
  if (isNumeric ? Number.isFinite(Number(value)) : KEPT_TYPES.includes(type)) return;
  const lost = isNumeric || value === undefined ? String(value) : type;
  throw new SocietyError('invalid_input', `${path.join('.')}: must be JSON, which has no ${lost}.`);
}

/** For a call's input or a handler's outcome. Whether that has the right shape is left to the daemon. */
export function requireLossless(fields: unknown): void {
  if (typeof fields !== 'object' || fields === null) return;
  for (const [name, value] of Object.entries(fields)) if (value !== undefined) check(value, [name], [fields]);
}
