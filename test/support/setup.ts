/** Vitest runs this afresh before each test file. */
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, vi } from 'vitest';
import { endFile } from './file-end.js';

// Daemons list their homes here, and no test may write to the real user's list.
const state = mkdtempSync(join(tmpdir(), 'society-state-'));
process.env.XDG_STATE_HOME = state;
// No test may depend on the models that the user has pulled, or leave indexes in the user's cache.
process.env.XDG_CACHE_HOME = join(state, 'cache');
// No test may send its chains to the user's own collector.
for (const name of Object.keys(process.env)) if (name.startsWith('OTEL_')) delete process.env[name];

afterAll(async () => {
  await endFile();
  vi.unstubAllEnvs();
  rmSync(state, { recursive: true, force: true });
});
