/** `npm run lint:python`: ruff on all Python code, and mypy on the package's source, at their pinned versions. */
import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { cachedVenv, pinsIn, skipsWithoutPython } from '../../test/support/python.js';

const PROJECT = new URL('../../python/', import.meta.url);
const ALL_CODE = ['--config', 'pyproject.toml', '--no-cache', '.', '../examples/python'];
const CHECKS = [['ruff', 'check', ...ALL_CODE], ['ruff', 'format', '--check', ...ALL_CODE], ['mypy']];

if (!skipsWithoutPython('ruff and mypy')) {
  const { python } = await cachedVenv(pinsIn(new URL('requirements-dev.txt', PROJECT)));
  for (const check of CHECKS) {
    const { status } = spawnSync(python, ['-m', ...check], { cwd: fileURLToPath(PROJECT), stdio: 'inherit' });
    if (status !== 0) process.exitCode = 1;
  }
}
