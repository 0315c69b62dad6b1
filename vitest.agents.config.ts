import { defineConfig } from 'vitest/config';

/** For `npm run test:agents`, which installs the programs and runs this in a network namespace. */
export default defineConfig({
  test: {
    include: ['test/real-agents/**/*.test.ts'],
    setupFiles: ['test/support/setup.ts'],
    reporters: ['verbose'],
    testTimeout: 300_000,
    hookTimeout: 60_000,
    maxWorkers: 2,
  },
});
