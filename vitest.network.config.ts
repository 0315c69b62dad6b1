import { defineConfig } from 'vitest/config';

/** For `npm run test:network`, which checks that namespaces can be made and cleans up after an interruption. */
export default defineConfig({
  test: {
    include: ['test/network/**/*.test.ts'],
    setupFiles: ['test/support/setup.ts'],
    reporters: ['verbose'],
    testTimeout: 120_000,
    hookTimeout: 60_000,
    maxWorkers: 2,
  },
});
