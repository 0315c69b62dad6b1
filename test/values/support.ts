import type { z } from 'zod';
import type { Bindings } from '../../src/values/evaluate.js';
import type { Json, JsonObject } from '../../src/values/json.js';

export const times = <T>(count: number, make: (at: number) => T): T[] =>
  Array.from({ length: count }, (_, at) => make(at));

export const nested = (depth: number): Json => JSON.parse('['.repeat(depth) + ']'.repeat(depth));

/** Each issue as `path: message`. */
export function refusalOf(schema: z.ZodType, value: unknown): string | undefined {
  return schema
    .safeParse(value)
    .error?.issues.map(({ path, message }) => `${path.join('.')}: ${message}`)
    .join('\n');
}

export const bindingsOf = (params: JsonObject, more: Partial<Bindings> = {}): Bindings => ({
  params: () => params,
  step: () => undefined,
  ...more,
});
