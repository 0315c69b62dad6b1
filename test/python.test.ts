import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { beforeAll, describe, expect, test } from 'vitest';
import { generateModules, PACKAGE } from '../scripts/python/generate.js';
import { packageVersion } from '../src/api/version.js';
import { cachedVenv, INSTALL_MS, pinsIn, skipsWithoutPython, type Venv } from './support/python.js';

const PROJECT = new URL('../python/', import.meta.url);
const PYTEST_MS = 600_000;

test("the Python package's generated modules are those of today's API", () => {
  const stale = Object.entries(generateModules())
    .filter(([name, text]) => readFileSync(new URL(name, PACKAGE), 'utf8') !== text)
    .map(([name]) => name);
  expect(stale, 'Run: npm run generate:python').toEqual([]);
});

test("the Python package has the node's version", () => {
  expect(readFileSync(new URL('pyproject.toml', PROJECT), 'utf8')).toContain(`\nversion = "${packageVersion()}"\n`);
});

describe.skipIf(skipsWithoutPython("the Python package's tests"))('the Python package', () => {
  let venv: Venv;
  beforeAll(async () => {
    venv = await cachedVenv(pinsIn(new URL('requirements-dev.txt', PROJECT)));
  }, INSTALL_MS);

  test('passes pytest', { timeout: PYTEST_MS }, async ({ signal }) => {
    const options = {
      cwd: fileURLToPath(PROJECT),
      env: { ...process.env, SOCIETY_TEST_NODE: process.execPath },
      signal,
    };
    const failure = await new Promise((resolve) =>
      execFile(venv.python, ['-m', 'pytest', '-q', '-p', 'no:cacheprovider'], options, (error, stdout) =>
        resolve(error && `${stdout}\n${error.message}`),
      ),
    );
    if (failure) expect.fail(String(failure));
  });
});
