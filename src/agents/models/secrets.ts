/** Keeps keys out of all that a model or its server says, since that goes on to logs and to other members. */

export type Redact = (text: string) => string;

/** Anything shorter is a placeholder such as "ollama", and hiding that word would spoil honest answers. */
const SHORTEST_KEY_CHARS = 8;
export const KEY_VARIABLE = /(^|_)(API_KEY|AUTH_TOKEN)$/;
const KEY_HEADER = /authorization|key|token/i;

const knownKeys = new WeakMap<object, (string | undefined)[]>();

export function rememberKeys(model: object, keys: (string | undefined)[]): void {
  knownKeys.set(model, keys);
}

/** No interface gives a model object's key, but the AI SDK's own providers all keep their headers in this place. */
async function keysInHeaders(model: object): Promise<string[]> {
  try {
    const { headers } = (model as { config: { headers: object | (() => object | Promise<object>) } }).config;
    return Object.entries(typeof headers === 'function' ? await headers() : headers)
      .filter(([name]) => KEY_HEADER.test(name))
      .map(([, value]) => String(value).replace(/^(Bearer|Basic) /, ''));
  } catch {
    return [];
  }
}

export async function redactorFor(model: object): Promise<Redact> {
  const inEnvironment = Object.entries(process.env).flatMap(([name, value]) => (KEY_VARIABLE.test(name) ? value : []));
  const keys = [...(knownKeys.get(model) ?? (await keysInHeaders(model))), ...inEnvironment]
    .map((key = '') => key.trim())
    .filter((key) => key.length >= SHORTEST_KEY_CHARS)
    .flatMap((key) => [key, encodeURIComponent(key), key.replaceAll('/', '\\/')])
    .sort((a, b) => b.length - a.length);
  return (text) => keys.reduce((rest, key) => rest.replaceAll(key, '[redacted]'), text);
}

/** For data that came from JSON. Anything else in it, such as a date that a tool's schema made, is left as it is. */
export function redactedDeep(value: unknown, redact: Redact): unknown {
  if (typeof value === 'string') return redact(value);
  if (Array.isArray(value)) return value.map((item) => redactedDeep(item, redact));
  if (typeof value !== 'object' || value === null || Object.getPrototypeOf(value) !== Object.prototype) return value;
  return Object.fromEntries(Object.entries(value).map(([name, item]) => [redact(name), redactedDeep(item, redact)]));
}
