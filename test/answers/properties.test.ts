import fc from 'fast-check';
import { test } from 'vitest';
import { properties } from '../../scripts/fuzz/answers.js';

test.each(Object.entries(properties))('%s', (_name, property) =>
  fc.assert(property as fc.IProperty<unknown[]>, { seed: 1, numRuns: 2_000 }),
);
