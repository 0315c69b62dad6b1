import { defineConfig } from 'vitest/config';

/** For `npm run test:interop`: tests against other people's libraries and tools, which the first run downloads. */
export default defineConfig({
  test: {
    include: ['test/interop/**/*.test.ts'],
    setupFiles: ['test/support/setup.ts'],
    reporters: ['verbose'],
    testTimeout: 180_000,
    hookTimeout: 600_000,
    maxWorkers: 2,
  },
});
