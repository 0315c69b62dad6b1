import { configDefaults, defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    // These need root, and start mDNS and the DHT. `npm run test:network` runs them.
    exclude: [...configDefaults.exclude, 'test/network/**'],
    // Generous, because many tests start real daemons and share the machine with each other.
    testTimeout: 60_000,
    hookTimeout: 60_000,
    maxWorkers: 2,
  },
});
