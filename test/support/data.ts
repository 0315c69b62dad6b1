import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

/** The path of test data kept outside the repository. If it is absent this says so, and its tests should skip. */
export function findData(name: string): string | undefined {
  const path = fileURLToPath(new URL(`../../../shared/data/${name}`, import.meta.url));
  if (existsSync(path)) return path;
  console.warn(`Skipping the tests that need ${name}: it is not at ${path}.`);
  return undefined;
}
