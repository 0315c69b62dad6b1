import fc from 'fast-check';

/** One of the samples after a few edits, each of which deletes a stretch, repeats it, or puts a token in its place. */
export function damaged(samples: fc.Arbitrary<string>, tokens: readonly string[]): fc.Arbitrary<string> {
  const edit = fc.record({
    at: fc.noBias(fc.nat()),
    length: fc.oneof(fc.constant(0), fc.nat(3), fc.nat(80)),
    replacement: fc.oneof(
      { weight: 4, arbitrary: fc.constantFrom(...tokens) },
      fc.string({ unit: 'binary', maxLength: 3 }),
      fc.nat(4),
    ),
  });
  return fc.tuple(samples, fc.array(edit, { minLength: 1, maxLength: 6 })).map(([sample, edits]) =>
    edits.reduce((text, { at, length, replacement }) => {
      const start = at % (text.length + 1);
      const stretch = text.slice(start, start + length);
      const middle = typeof replacement === 'number' ? stretch.repeat(replacement) : replacement;
      return text.slice(0, start) + middle + text.slice(start + length);
    }, sample),
  );
}
