/** The two forms in which the package is handed to npm. Each is made in `shell.cwd`, from the files as they are now. */
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { run, type Shell } from './shell.js';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

async function tarball(shell: Shell): Promise<string> {
  await run({ ...shell, cwd: ROOT }, 'npm', 'pack', '--pack-destination', shell.cwd);
  const [name = ''] = await readdir(shell.cwd);
  return join(shell.cwd, name);
}

/** A new repository, because the checkout may be shallow, have uncommitted changes, or not be a repository at all. */
async function git(shell: Shell): Promise<string> {
  const identity = ['-c', 'user.name=check', '-c', 'user.email=check@example.invalid'];
  await run(shell, 'git', 'init');
  await run(shell, 'git', '--work-tree', ROOT, 'add', '--all');
  await run(shell, 'git', ...identity, 'commit', '--quiet', '--no-gpg-sign', '--no-verify', '--message', 'Snapshot');
  return `git+${pathToFileURL(shell.cwd)}`;
}

export const ORIGINS = { tarball, git };
