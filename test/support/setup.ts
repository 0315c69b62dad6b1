/** Vitest runs this afresh before each test file. */
import { afterAll, vi } from 'vitest';
import { endFile } from './file-end.js';

afterAll(async () => {
  await endFile();
  vi.unstubAllEnvs();
});
