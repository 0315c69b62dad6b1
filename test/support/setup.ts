/** Vitest runs this afresh before each test file. */
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, vi } from 'vitest';
import { endFile } from './file-end.js';

// Daemons list their homes here, and no test may write to the real user's list.
const state = mkdtempSync(join(tmpdir(), 'society-state-'));
process.env.XDG_STATE_HOME = state;

afterAll(async () => {
  await endFile();
  vi.unstubAllEnvs();
  rmSync(state, { recursive: true, force: true });
});
