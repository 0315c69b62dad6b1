import { configDefaults, defineConfig } from 'vitest/config';

/** These replace a module, a global or the clock, or depend on what a module remembers. Each gets a process of its own. */
const APART = [
  'test/agents/exec.test.ts',
  'test/bounds/floods.test.ts',
  'test/cli/deployment.test.ts',
  'test/ports/{clock,libp2p}.test.ts',
  'test/research/{citations-checker,sources-services}.test.ts',
  'test/swarm/turns.test.ts',
  // It measures processor time, to which collecting the garbage of other files would add.
  'test/values/hostile.test.ts',
  // It counts the operations of every node in its process.
  'test/step-budget.test.ts',
];

export default defineConfig({
  test: {
    // Generous, because many tests start real daemons and share the machine with each other.
    testTimeout: 60_000,
    hookTimeout: 60_000,
    // One more than two cores can keep busy, since a test that drives daemons spends much of its time waiting.
    maxWorkers: 3,
    setupFiles: ['test/support/setup.ts'],
    projects: [
      { extends: true, test: { name: 'apart', include: APART } },
      {
        extends: true,
        test: {
          // Loading the node for each file would take a fifth of the run.
          name: 'shared',
          isolate: false,
          include: ['test/**/*.test.ts'],
          // These need root or a download, and each folder has an `npm run test:…` of its own.
          exclude: [...configDefaults.exclude, ...APART, 'test/{interop,network}/**', 'test/real-{agents,models}/**'],
        },
      },
    ],
  },
});
