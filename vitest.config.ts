import { configDefaults, defineConfig } from 'vitest/config';

/** These start no process and change no global, so they can share modules, and what V8 has learnt of them. */
const IN_MEMORY = [
  'test/{chains,knowledge,missions,rooms,sim,swarm}/*.test.ts',
  'test/compatibility/{files,protocol,wire}.test.ts',
  'test/leaders/{fail-over,handover}.test.ts',
  'test/notify/news.test.ts',
  'test/{prune,simulate*,templates,verify-*}.test.ts',
];

export default defineConfig({
  test: {
    // Generous, because many tests start real daemons and share the machine with each other.
    testTimeout: 60_000,
    hookTimeout: 60_000,
    // One more than two cores can keep busy, since a test that drives daemons spends much of its time waiting.
    maxWorkers: 3,
    projects: [
      { extends: true, test: { name: 'memory', include: IN_MEMORY, isolate: false } },
      {
        extends: true,
        test: {
          name: 'real',
          include: ['test/**/*.test.ts'],
          // The network tests need root, and start mDNS and the DHT. `npm run test:network` runs them.
          exclude: [...configDefaults.exclude, ...IN_MEMORY, 'test/network/**'],
        },
      },
    ],
  },
});
