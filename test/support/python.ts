/** Virtual environments for the tests that run Python. Each is made once and kept in the user's cache. */
import { execFile, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { lock } from 'proper-lockfile';

const run = promisify(execFile);

/** Set SOCIETY_TEST_PYTHON to test with another interpreter. */
export const PYTHON = process.env.SOCIETY_TEST_PYTHON || 'python3';
/** For a hook that calls `cachedVenv`, which downloads on the first run. */
export const INSTALL_MS = 600_000;

// Not under XDG_CACHE_HOME, which setup.ts points at an empty folder for each test file.
const CACHE = join(process.env.SOCIETY_TEST_CACHE || join(homedir(), '.cache', 'society-node-tests'), 'venvs');
// Debian's Python has no ensurepip, and so makes no environments, until python3-venv is installed.
const PROBE = 'import ensurepip, sys; assert sys.version_info >= (3, 10); print(sys.base_prefix, sys.version)';

export interface Venv {
  python: string;
  /** The path of a program that a package installed, such as `pytest`. */
  bin(program: string): string;
}

function describeInterpreter(): string | undefined {
  const { status, stdout } = spawnSync(PYTHON, ['-c', PROBE], { encoding: 'utf8' });
  return status === 0 ? stdout : undefined;
}

/** Says what is skipped where there is no Python, and returns whether it is. */
export function skipsWithoutPython(what: string): boolean {
  if (describeInterpreter()) return false;
  process.stderr.write(`Skipping ${what}, because ${PYTHON} is missing, is older than 3.10 or lacks venv.\n`);
  return true;
}

/** The lines of a requirements file, without its comments. */
export function pinsIn(file: string | URL): string[] {
  return readFileSync(file, 'utf8')
    .split('\n')
    .map((line) => line.replace(/(^|\s)#.*/, '').trim())
    .filter(Boolean);
}

function venvAt(folder: string): Venv {
  const bin = (program: string) => join(folder, process.platform === 'win32' ? 'Scripts' : 'bin', program);
  return { python: bin('python'), bin };
}

/** `requirements` are arguments of `pip install`. Whatever was in the folder is removed. */
export async function freshVenv(folder: string, requirements: readonly string[]): Promise<Venv> {
  const venv = venvAt(folder);
  await run(PYTHON, ['-m', 'venv', '--clear', folder]);
  if (requirements.length > 0) {
    await run(venv.python, ['-m', 'pip', 'install', '--quiet', '--disable-pip-version-check', ...requirements]);
  }
  return venv;
}

/** An environment with these packages, such as `httpx==0.28.1`. Other tests share it, so install nothing more in it. */
export async function cachedVenv(pins: readonly string[]): Promise<Venv> {
  const key = JSON.stringify([describeInterpreter(), pins.toSorted()]);
  const folder = join(CACHE, createHash('sha256').update(key).digest('hex').slice(0, 16));
  // An environment holds its own path, so it cannot be made elsewhere and renamed when it is whole.
  const finished = join(folder, 'finished');
  if (existsSync(finished)) return venvAt(folder);

  mkdirSync(folder, { recursive: true });
  const release = await lock(folder, {
    stale: 60_000,
    retries: { retries: INSTALL_MS / 500, factor: 1, minTimeout: 500 },
  });
  try {
    if (!existsSync(finished)) {
      await freshVenv(folder, pins);
      writeFileSync(finished, key);
    }
    return venvAt(folder);
  } finally {
    await release();
  }
}
