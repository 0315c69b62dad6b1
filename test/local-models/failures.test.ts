import { expect, test } from 'vitest';
import { userCache } from '../../src/files/user-cache.js';
import { entailmentModel } from '../../src/research/meaning/entailment.js';
import { runModel } from '../../src/research/meaning/runtime.js';

test("the failure of a model that has been removed, which peers read, does not say where the user's cache is", async () => {
  const failure = await runModel(entailmentModel(userCache('models', 'gone')), [{ text: 'kelp' }]).catch(String);
  expect(failure).toMatch(/ENOENT.*models pull/);
  expect(failure).not.toContain(userCache());
});
