import { resolve } from 'node:path';
import { defineConfig } from 'vitest/config';

/** For `npm run test:model`. The models stay in a cache of the tests' own, so only the first run downloads them. */
process.env.SOCIETY_TEST_CACHE ||= resolve('node_modules/.cache/real-models');

export default defineConfig({
  test: {
    include: ['test/real-models/**/*.test.ts'],
    globalSetup: ['test/real-models/pull-models.ts'],
    setupFiles: ['test/support/setup.ts', 'test/real-models/setup.ts'],
    reporters: ['verbose'],
    testTimeout: 300_000,
    hookTimeout: 300_000,
    // A model uses every core.
    fileParallelism: false,
  },
});
