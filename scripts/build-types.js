/** Copies to `dist/types` the declarations that the package's entry point reaches, which are few of those in `dist`. */
import { execSync } from 'node:child_process';
import { cpSync, rmSync } from 'node:fs';
import { join, relative } from 'node:path';

const OUT = 'dist/types';

const reached = execSync('tsc --ignoreConfig --listFilesOnly --module nodenext dist/index.d.ts', { encoding: 'utf8' })
  .trim()
  .split(/\r?\n/)
  .map((path) => relative('dist', path))
  .filter((path) => !path.startsWith('..'));

rmSync(OUT, { recursive: true, force: true });
for (const path of reached) cpSync(join('dist', path), join(OUT, path));
