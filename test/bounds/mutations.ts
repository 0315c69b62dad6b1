import fc from 'fast-check';

/** Flips, inserts and drops bytes, and may cut the rest short. */
export function damaged(bytes: Uint8Array): fc.Arbitrary<Uint8Array> {
  const place = fc.noBias(fc.nat(bytes.length - 1));
  const edit = fc.tuple(place, fc.nat(1), fc.uint8Array({ maxLength: 2 }));
  return fc.tuple(fc.array(edit, { maxLength: 3 }), fc.option(place, { freq: 2 })).map(([edits, cut]) => {
    const result = [...bytes];
    for (const [at, dropped, inserted] of edits) result.splice(at, dropped, ...inserted);
    return Uint8Array.from(result.slice(0, cut ?? undefined));
  });
}

const NUMBERS = [0, 1, 2, 2 ** 32, 8.64e15 - 1, 8.64e15, Number.MAX_SAFE_INTEGER, -1, 1e308];
const TEXTS = [
  '',
  '0',
  '1',
  '-1',
  'NaN',
  '1e99',
  'ghost',
  '__proto__',
  'null',
  '{}',
  '[]',
  '9:t',
  'running',
  'completed',
  'failed',
  'claimed',
  'submitted',
  'pending',
  'approved',
  '1:u',
  'u',
  '\0',
];

function pathsIn(value: unknown, path: string[] = []): string[][] {
  if (typeof value !== 'object' || value === null || value instanceof Uint8Array) return [path];
  return [path, ...Object.entries(value).flatMap(([key, field]) => pathsIn(field, [...path, key]))];
}

function replaced(value: unknown, [key, ...rest]: string[], change: (old: unknown) => unknown): unknown {
  if (key === undefined) return change(value);
  if (Array.isArray(value))
    return value.map((item, at) => (String(at) === key ? (replaced(item, rest, change) ?? null) : item));
  if (typeof value !== 'object' || value === null || value instanceof Uint8Array) return value;
  return { ...value, [key]: replaced((value as Record<string, unknown>)[key], rest, change) };
}

/** Changes a few fields: mostly to an extreme of the same type, which gets past a schema, and at times to anything. */
export function warped<T>(value: T): fc.Arbitrary<T> {
  const edit = fc.record({
    path: fc.constantFrom(...pathsIn(value).slice(1)),
    number: fc.constantFrom(...NUMBERS),
    text: fc.constantFrom(...TEXTS),
    other: fc.constantFrom<unknown>(undefined, undefined, null, [], {}, true, new Uint8Array(3)),
    keepsType: fc.nat(4),
  });
  return fc.noBias(fc.array(edit, { minLength: 1, maxLength: 3 })).map(
    (edits) =>
      edits.reduce(
        (result: unknown, { path, number, text, other, keepsType }) =>
          replaced(result, path, (old) => {
            if (keepsType && typeof old === 'number') return number;
            if (keepsType && typeof old === 'boolean') return !old;
            return keepsType && typeof old === 'string' ? text : other;
          }),
        value,
      ) as T,
  );
}
